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
    topotopd --collector bpf --socket "$TOPOTOP_SOCKET" "$@" &
    daemon=$!
    await daemon_listens
}

daemon_listens() {
    kill -0 "$daemon" || exit
    [ -S "$TOPOTOP_SOCKET" ]
}

# watch NAME OPTION...: `topotop stat` into NAME.json, for the rest of the scenario. Give it -i.
# Returns once it is measuring.
watch() {
    local name="$1"
    shift
    topotop stat --format json -d 1h "$@" >"$name.json" &
    await test -s "$name.json"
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
