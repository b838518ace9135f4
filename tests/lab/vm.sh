#!/usr/bin/env bash
set -euo pipefail
PATH=$PATH:/usr/sbin
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

usage() {
    cat >&2 <<'TEXT'
Usage: [SETTING=VALUE]... vm.sh x86|arm64 COMMAND

Runs a shell command as root in an emulated machine without a network, prints its output and returns its
exit status (124: timed out, 125: the guest gave no result). It starts in the current directory. This
machine's files are at /host, and on x86 also at /; what the guest writes to them stays in its memory.

  KERNEL      6.1 (default) or 6.12
  SOCKETS, CORES, THREADS
              the CPUs: 2, 2, 2 on x86 and 1, 1, 1 on arm64
  NODES       each NUMA node as CPUS:MEGABYTES, such as "0-3:512 4-7:0 :256"; by default one a socket
  PLUGGED     how many CPUs are there at first; QEMU's monitor, to add the rest, is the guest's /dev/ttyS1
  CPU         QEMU's CPU model
  ICOUNT      an instruction takes 2^ICOUNT ns of the guest's time; off for this machine's clock
  SYSTEMD     1 for this machine's systemd as the first process, on x86
  APPEND      more for the kernel's command line
  QEMU_ARGS   more for QEMU's
  SHARE       a directory that the guest can write to, as /share
  CONSOLE     a file for the kernel's console
  TIMEOUT     in seconds (300)
  TOPOTOP_LAB the directory that prepare.sh filled (~/.cache/topotop/lab)
TEXT
    exit 125
}

(($# == 2)) || usage
lab=$(realpath -m "${TOPOTOP_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/topotop/lab}")
case $1 in
x86)
    # The model "max" loses SMT.
    qemu=(qemu-system-x86_64 -M q35 -cpu "${CPU:-Nehalem}")
    : "${SOCKETS:=2}" "${CORES:=2}" "${THREADS:=2}" "${ICOUNT:=off}"
    terminal=ttyS0 userland=
    # On a busy host the guest can misjudge its clock twentyfold, so it is told the rate.
    megahertz=$(sed -n '/^cpu MHz/ { s/.*: \([0-9]*\).*/\1/p; q }' /proc/cpuinfo)
    [[ $ICOUNT != off || -z $megahertz ]] || APPEND="tsc_early_khz=${megahertz}000 ${APPEND:-}"
    ;;
arm64)
    # libpfm4 knows this model. Instructions are only counted with ICOUNT, and only exactly on one CPU.
    qemu=(qemu-system-aarch64 -M "virt,gic-version=3" -cpu "${CPU:-cortex-a57}")
    : "${SOCKETS:=1}" "${CORES:=1}" "${THREADS:=1}" "${ICOUNT:=0}"
    terminal=ttyAMA0 userland=$lab/sysroot
    ;;
*) usage ;;
esac
kernel=$lab/k/$1-${KERNEL:-6.1}
[[ -d $kernel ]] || { echo "There is no $kernel. Run: $here/prepare.sh $lab" >&2 && exit 125; }
release=$(ls "$kernel/lib/modules")

work=$(mktemp -d)
pid=
trap '[[ -z $pid ]] || kill "$pid" 2>/dev/null; rm -rf "$work"' EXIT

add_nodes() {
    local size=$((CORES * THREADS)) nodes node number=0 megabytes=0 option
    read -ra nodes <<<"${NODES:-}"
    for ((node = ${#nodes[@]} ? SOCKETS : 0; node < SOCKETS; node++)); do
        nodes+=("$((node * size))-$(((node + 1) * size - 1)):768")
    done
    for node in "${nodes[@]}"; do
        option=node,nodeid=$number
        [[ -z ${node%:*} ]] || option+=,cpus=${node%:*}
        if ((${node#*:} > 0)); then
            qemu+=(-object "memory-backend-ram,id=memory$number,size=${node#*:}M")
            option+=,memdev=memory$number
        fi
        qemu+=(-numa "$option")
        number=$((number + 1)) megabytes=$((megabytes + ${node#*:}))
    done
    qemu+=(-m "${megabytes}M" -smp "${PLUGGED:-$((SOCKETS * size))},sockets=$SOCKETS,cores=$CORES,threads=$THREADS")
    qemu[-1]+=,maxcpus=$((SOCKETS * size))
}

make_initrd() {
    local tree=$work/initrd module number=10
    mkdir -p "$tree"/{bin,modules}
    cp "$userland/bin/busybox" "$tree/bin"
    cp "$here/guest/init.sh" "$tree/init"
    cp "$here/guest/systemd.sh" "$tree"
    printf 'userland=%q modules=%q directory=%q systemd=%q\n' "$userland" "$kernel/lib/modules" "$PWD" \
        "${SYSTEMD:-0}" >"$tree/settings"
    while read -r module; do
        xz -dcf "$module" >"$tree/modules/$number.ko"
        number=$((number + 1))
    done < <(modprobe -d "$kernel" -S "$release" -a --show-depends virtio_pci 9pnet_virtio 9p overlay |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
    (cd "$tree" && find . | cpio -o -H newc --quiet) >"$work/initrd.cpio"
}

add_nodes
make_initrd
mkdir "$work/io" "$work/share"
printf '%s\n' "$2" >"$work/io/command"
touch "$work/io/output" "${CONSOLE:=$work/console}"
[[ $ICOUNT == off ]] || qemu+=(-icount "shift=$ICOUNT,sleep=off")
[[ -z ${PLUGGED:-} ]] || qemu+=(-chardev "socket,id=monitor,path=$work/monitor,server=on,wait=off" -mon monitor
    -chardev "socket,id=port,path=$work/monitor" -device "isa-serial,chardev=port,index=1")
read -ra extra <<<"${QEMU_ARGS:-}"

timeout --foreground -k 5 "${TIMEOUT:-300}" "${qemu[@]}" -accel tcg,thread=single \
    -nodefaults -nic none -display none -no-reboot -serial "file:$CONSOLE" \
    -kernel "$kernel/boot/vmlinuz-$release" -initrd "$work/initrd.cpio" \
    -append "console=$terminal quiet panic=-1 mitigations=off cryptomgr.notests tsc=reliable ${APPEND:-}" \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
    -virtfs "local,path=$work/io,mount_tag=io,security_model=none" \
    -virtfs "local,path=${SHARE:-$work/share},mount_tag=share,security_model=none" \
    "${extra[@]}" </dev/null 2>"$work/qemu.err" &
pid=$!
tail -c +1 -s 0.1 --pid="$pid" -f "$work/io/output"
status=0
wait "$pid" || status=$?
pid=

[[ ! -s $work/io/status ]] || exit "$(<"$work/io/status")"
echo "The guest gave no result; QEMU's status is $status." >&2
tail -q -n 40 "$work/qemu.err" "$CONSOLE" >&2
((status == 124 || status == 137)) && exit 124 || exit 125
