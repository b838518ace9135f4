# shellcheck shell=bash
# Installing packages and building, shared by quickstart.sh, tests/run.sh and .ci/run. Source it.

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # for the scripts that source this one
build_dir=$(realpath -m "${TOPOTOP_BUILD:-$source_dir/build}")
export TOPOTOP_LAB=${TOPOTOP_LAB:-${XDG_CACHE_HOME:-$HOME/.cache}/topotop/lab}
# Debian keeps bpftool and runqlat where an ordinary user's PATH does not reach.
PATH=$PATH:/usr/sbin

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Under sudo, the build's files should still belong to the user whose tree this is.
as_owner() {
    if ((EUID == 0)) && [[ ${SUDO_USER:-} == "$(stat -c %U "$source_dir")" ]]; then
        runuser -u "$SUDO_USER" -- "$@"
    else
        "$@"
    fi
}

can_be_root() {
    ((EUID == 0)) || { command -v sudo >/dev/null && { sudo -n true 2>/dev/null || sudo -v; }; }
}

is_debian_12() {
    grep -qsx 'ID=debian' /etc/os-release && grep -qx 'VERSION_ID="12"' /etc/os-release
}

# missing_packages GROUP...: without dpkg there is no telling, so all of them are listed.
missing_packages() {
    local group package packages
    for group; do
        packages=$(sed -n "s/^$group://p" "$source_dir/packaging/packages.txt")
        for package in $packages; do
            [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
                echo "$package"
        done
    done
}

# need_packages GROUP...: installs on Debian 12. Elsewhere it names them and lets the build try.
need_packages() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    if ((${#missing[@]} == 0)); then
        return
    elif ! is_debian_12; then
        echo "This is not Debian 12, so nothing is installed for you. If the next step fails," \
            "install your system's equivalents of: ${missing[*]}" >&2
    elif can_be_root; then
        echo "Installing ${missing[*]}" >&2
        # One unreachable source should not stop an installation that the others can serve.
        as_root apt-get update -qq >&2 || true
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
    else
        echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
        return 1
    fi
}

# build DIR [CMAKE_OPTION]...: speaks on stderr, to leave stdout to the program that runs next.
build() {
    local dir=$1
    shift
    as_owner cmake -S "$source_dir" -B "$dir" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
        -DCMAKE_TARGET_MESSAGES=OFF "$@" >&2
    echo "Building in $dir" >&2
    as_owner cmake --build "$dir" --parallel "$(nproc)" >&2
}
