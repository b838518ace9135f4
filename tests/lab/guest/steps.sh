# shellcheck shell=dash
# What every scenario can call. Scenarios run in BusyBox's shell, with set -e.

# await COMMAND...: until it succeeds.
await() {
    local -
    set +x
    local tries=0
    until "$@"; do
        [ $((tries += 1)) -lt 1200 ] || { echo "gave up waiting for: $*" && return 1; }
        sleep 0.05
    done
}

# in_cgroup NAME COMMAND...: replaces the shell, so use it with & or in parentheses.
in_cgroup() {
    mkdir -p "/sys/fs/cgroup/$1"
    echo 0 >"/sys/fs/cgroup/$1/cgroup.procs"
    shift
    exec "$@"
}

# start_daemon [OPTION]...: the topotopd that topotop uses from here on. Its pid is $daemon.
start_daemon() {
    export TOPOTOP_SOCKET="$PWD/socket"
    topotopd --collector bpf --socket "$TOPOTOP_SOCKET" --state-dir "$(mktemp -d /run/state.XXXXXX)" "$@" &
    daemon=$!
    await daemon_listens
}

daemon_listens() {
    kill -0 "$daemon" || exit
    [ -S "$TOPOTOP_SOCKET" ]
}

# watch NAME OPTION...: `topotop stat` into NAME.json, until stop_watches. Give it -i.
# Returns once it is measuring.
watch() {
    local name="$1"
    shift
    topotop stat --format json -d 1h "$@" >"$name.json" &
    watches="${watches:-} $!"
    await test -s "$name.json"
}

# Without the short last report that SIGTERM would bring.
stop_watches() {
    # shellcheck disable=SC2086 # a list of pids
    kill -KILL $watches
    watches=
}

has_lines() {
    [ "$(wc -l <"$1")" -ge "$2" ]
}

# await_reports NAME COUNT: until the watch has printed that many more.
await_reports() {
    await has_lines "$1.json" $(($(wc -l <"$1.json") + $2))
}

# catch_up NAME...: until these watches cover all that has happened.
catch_up() {
    local name
    for name; do await_reports "$name" 2; done
}

# set_online 0|1 CPU...
set_online() {
    local state="$1" cpu
    shift
    for cpu; do echo "$state" >"/sys/devices/system/cpu/cpu$cpu/online"; done
}

# tell_qemu COMMAND...: on a machine with PLUGGED. The empty line ends what the terminal had echoed.
tell_qemu() {
    exec 5<>/dev/ttyS1
    stty raw -echo <&5
    printf '\n%s\n' "$*" >&5
}

# await_gate PID: until a workload with --gate stands still, before or after its work.
await_gate() {
    await grep -q '^State:.T' "/proc/$1/status"
}

# count_moves NAME COUNT FROM TO: a thread goes back and forth, and NAME.json has its migrations.
count_moves() {
    taskset -c "$3" topotop stat --format json -o "$1.json" -m migrations,migrations_llc,migrations_numa \
        -- workload hop "$2" "$4" "$3"
}
