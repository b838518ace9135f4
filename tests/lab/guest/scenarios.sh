# shellcheck shell=dash
# Usage: scenarios.sh BIN_DIR
# Runs each /share/N.sh in an empty directory, and hands that back as /share/N/.
[ -d /.io ] || { echo "This removes every cgroup, so it only runs in a guest." >&2 && exit 2; }
here=$(dirname "$0")
cp "$1"/* "$here/steps.sh" /run/bin
# Where systemd runs, the cgroups are its own.
[ -d /run/systemd/system ] || echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
uname -r >/share/release

remove_cgroups() {
    find /sys/fs/cgroup -mindepth 1 -depth -type d | while read -r group; do
        echo 1 >"$group/cgroup.kill"
        until rmdir "$group" 2>/dev/null; do sleep 0.1; done
    done
}

for script in /share/*.sh; do
    name=$(basename "$script" .sh)
    mkdir "/run/$name"
    cd "/run/$name" || exit
    dmesg -c >/dev/null
    setsid sh -ec ". /run/bin/steps.sh; set -x; . $script" >log 2>&1 &
    wait $!
    echo $? >status
    kill -KILL -$! 2>/dev/null
    [ -d /run/systemd/system ] || remove_cgroups
    echo "$name: $(cut -d " " -f 1 /proc/uptime) s after boot"
    dmesg >kernel.log
    mkdir "/share/$name.part"
    find . -maxdepth 1 -type f -exec cp {} "/share/$name.part" \;
    mv "/share/$name.part" "/share/$name"
done
