#!/bin/busybox sh
# shellcheck shell=dash disable=SC2154 # vm.sh writes the settings
# A guest's first process: builds the root file system, runs the command and powers off.
set -e
/bin/busybox --install -s /bin
# shellcheck source=/dev/null
. /settings
for module in /modules/*.ko; do insmod "$module"; done

mount_9p() {
    mkdir -p "$2"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000$3" "$1" "$2"
}

mount_new() {
    mkdir -p "/new$2"
    mount -t "$1" "$1" "/new$2"
}

# overlay NAME LOWER TARGET
overlay() {
    mkdir -p "/memory/$1/upper" "/memory/$1/work" "$3"
    mount -t overlay -o "lowerdir=$2,upperdir=/memory/$1/upper,workdir=/memory/$1/work" "$1" "$3"
}

mount_9p host /host ,ro,cache=loose
mkdir /memory
mount -t tmpfs -o mode=755 memory /memory
overlay root "/host$userland" /new
overlay host /host /new/host
mount_9p io /new/.io
mount_9p share /new/share
mkdir -p /new/lib/modules /new/tmp
mount --bind "/host$modules" /new/lib/modules
mount_new devtmpfs /dev
mount_new devpts /dev/pts
mount_new proc /proc
mount_new sysfs /sys
mount_new cgroup2 /sys/fs/cgroup
mount_new tracefs /sys/kernel/tracing
mount_new tmpfs /run
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr
ip link set lo up

mkdir /new/run/bin
cp /bin/busybox /new/run/bin
chroot /new /run/bin/busybox --install -s /run/bin
cat >/new/run/job <<'TEXT'
export HOME=/root PATH=/run/bin:/usr/sbin:/usr/bin:/sbin:/bin
cd "/host$(cat /run/directory)" && sh /.io/command </dev/null >>/.io/output 2>&1
echo $? >/.io/status
poweroff -f
TEXT
echo "$directory" >/new/run/directory
# shellcheck source=tests/lab/guest/systemd.sh
[ "$systemd" != 1 ] || . /systemd.sh
exec switch_root /new /run/bin/sh /run/job
