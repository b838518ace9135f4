# shellcheck shell=dash
# What the scripts of plans.py call, here or in a guest. They run with set -e in an empty directory, after the
# lab's guest/steps.sh. $top is a cgroup of their own, which may not exist yet.

cgroups=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)
loads=

# plant ROLE CGROUP COMMAND...: a workload with --gate, which then stands in that cgroup below $top.
plant() {
    local role="$1" group="$cgroups${top:?}/$2"
    shift 2
    mkdir -p "$group"
    "$@" >/dev/null &
    await_gate $!
    echo $! >"$group/cgroup.procs"
    echo $! >>"$role.pids"
    loads="$loads $!"
}

# limit CGROUP QUOTA_US PERIOD_US
limit() {
    echo +cpu >"$cgroups$top/cgroup.subtree_control"
    echo "$2 $3" >"$cgroups$top/$1/cpu.max"
    throttled="$cgroups$top/$1/cpu.stat"
}

has_stopped() {
    ! grep -q '^State:.[RS]' /proc/"$1"/task/*/status
}

# run_for SECONDS: lets the loads go, and stops them again. The kernel's books are exact while they stand.
# shellcheck disable=SC2086 # a list of pids
run_for() {
    local pid
    [ -z "$loads" ] || kill -CONT $loads
    sleep "$1"
    [ -z "$loads" ] || kill -STOP $loads
    for pid in $loads; do await has_stopped "$pid"; done
}

# note_books NAME
note_books() {
    local pid
    for pid in $loads; do grep -H . /proc/"$pid"/task/*/schedstat; done >"$1.schedstat"
    [ -z "${throttled:-}" ] || cat "$throttled" >"$1.cpu.stat"
}

# measure NAME SECONDS INTERVAL: leaves NAME.tt, and the kernel's books from before and after.
measure() {
    note_books "$1-start"
    topotop record -o "$1.tt" -i "$3" -m page-faults &
    local recorder=$!
    await test -s "$1.tt"
    run_for "$2"
    kill -TERM $recorder
    wait $recorder
    note_books "$1-end"
}

# follow_advice NAME [OPTION]...: pastes the command that the top finding's advice ends with into a shell.
follow_advice() {
    local name="$1"
    shift
    topotop explain --replay "$name.tt" --format json "$@" >advised.json
    jq -r '.findings[0].advice // "" | capture(": (?<command>(taskset|systemctl|xargs) .*)$").command' \
        advised.json >advice.sh
    bash -e advice.sh >advice.log 2>&1 || echo $? >advice.failed
}
