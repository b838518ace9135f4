# shellcheck shell=bash
# For the scripts that unpack Debian's packages: apt without root, and without changing this machine.
packages_txt=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../packaging/packages.txt")

# enter_cache DIR: waits for its turn in DIR, and names a $scratch directory that is removed at exit.
enter_cache() {
    mkdir -p "$1"
    cd "$1" || exit
    exec 9>prepare.lock
    flock 9
    scratch=$PWD/scratch
    trap 'rm -rf "$scratch"' EXIT
    rm -rf "$scratch"
}

# listed_packages GROUP_PATTERN: one a line.
listed_packages() {
    sed -nE "s/^($1): *//p" "$packages_txt" | tr ' ' '\n' | sort -u
}

# private_apt ARCHITECTURE PROGRAM ARGUMENT...: this machine's sources, with package lists of our own.
private_apt() {
    local state=$scratch/$1
    local options=("-oAPT::Architecture=$1" "-oAPT::Architectures=$1" "-oDir::State::Lists=$state/lists"
        "-oDir::State::status=$state/status" "-oDir::Cache=$state" "-oAPT::Sandbox::User=$(id -un)"
        -oDebug::NoLocking=1 -oAcquire::Retries=3)
    if [[ ! -d $state ]]; then
        mkdir -p "$state/lists/partial" "$state/archives/partial"
        touch "$state/status"
        apt-get -qq "${options[@]}" update >&2
    fi
    "$2" "${options[@]}" "${@:3}"
}

# unpack_tree NAME ARCHITECTURE PACKAGE...: with all they depend on, into ./NAME, unless it has just those.
unpack_tree() {
    local tree=$scratch/$1 deb link
    [[ $(cat "$1/.packages" 2>/dev/null) != "${*:3}" ]] || return 0
    echo "Downloading the packages of $PWD/$1" >&2
    private_apt "$2" apt-get -qq -y --download-only --no-install-recommends install "${@:3}" >&2
    for deb in "$scratch/$2"/archives/*.deb; do dpkg -x "$deb" "$tree"; done
    # A cross linker would follow absolute links out of the tree.
    find "$tree" -type l -lname '/*' | while read -r link; do
        ln -sfrn "$tree$(readlink "$link")" "$link"
    done
    echo "${*:3}" >"$tree/.packages"
    rm -rf "$1"
    mv "$tree" "$1"
}
