# shellcheck shell=dash
# What the steps of test_service.py can call, beside ../lab/guest/steps.sh.

# shellcheck disable=SC2034 # for the steps
built=$(cat /run/bin/built)

# BusyBox has a dpkg and a setpriv of its own, and maintainer scripts should get Debian's tools.
debian() {
    /usr/bin/env PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"
}

# Emulated, dpkg would take a minute to read the host's lists of files and run its triggers. It still
# knows the host's packages, for the dependencies.
forget_host_files() {
    mkdir -p /run/dpkg/info /run/dpkg/updates
    cp /var/lib/dpkg/status /run/dpkg
    mount --bind /run/dpkg /var/lib/dpkg
    echo 1 >/var/lib/dpkg/info/format
    dpkg-query --show --showformat '/var/lib/dpkg/info/${binary:Package}.list\n' | xargs touch
}

# as USER COMMAND...
as() {
    local user="$1"
    shift
    debian setpriv --reuid "$user" --regid "$user" --init-groups env HOME=/ LANG=C.UTF-8 "$@"
}

show() {
    systemctl show --value --property "$1" topotopd.service
}

is_running() {
    [ "$(show SubState)" = running ]
}

journal() {
    journalctl --unit topotopd --output json --all "$@"
}

has_logged() {
    journalctl --unit topotopd --output cat | grep -q "$1"
}

screen_has() {
    sleep 0.5
    as "$1" tmux -L test capture-pane -p >"$1.screen" || exit
    grep -q "$2" "$1.screen"
}

# dashboard USER TEXT: USER.screen is that user's list of processes, once it has the text.
dashboard() {
    as "$1" tmux -L test new-session -d -x 140 -y 50 /usr/bin/topotop
    await screen_has "$1" "$2"
    as "$1" tmux -L test kill-server
}

# fetch PORT PATH
fetch() {
    wget -q -O - "http://127.0.0.1:$1$2"
}
