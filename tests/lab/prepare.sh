#!/usr/bin/env bash
# Usage: prepare.sh DIR
# Unpacks Debian 12's 6.1 and 6.12 kernels for x86-64 and arm64, and an arm64 sysroot, into DIR.
# Installs nothing, needs no root, and leaves alone what DIR already has.
set -euo pipefail
PATH=$PATH:/usr/sbin
packages_txt=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../packaging/packages.txt")
mkdir -p "${1:?Usage: prepare.sh DIR}"
cd "$1"
exec 9>prepare.lock
flock 9

scratch=$PWD/scratch
trap 'rm -rf "$scratch"' EXIT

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

# unpack_kernel NAME ARCHITECTURE METAPACKAGE
unpack_kernel() {
    local tree=$scratch/kernel package
    [[ ! -d k/$1 ]] || return 0
    package=$(private_apt "$2" apt-cache depends "$3" | awk '/Depends: linux-image/ { print $2 }')
    echo "Downloading $package" >&2
    (cd "$scratch" && private_apt "$2" apt-get -qq download "$package")
    dpkg -x "$scratch/$package"_*.deb "$tree"
    rm -rf "$tree"/lib/modules/*/kernel/{sound,drivers/{gpu,infiniband,media,net,scsi,staging,usb}}
    depmod -b "$tree" "$(ls "$tree/lib/modules")"
    mkdir -p k
    mv "$tree" "k/$1"
}

unpack_sysroot() {
    local tree=$scratch/sysroot packages deb link
    mapfile -t packages < <(grep -E '^(build|test):' "$packages_txt" | grep -oE '[^ ]+-dev\b' | sort -u)
    packages+=(busybox-static libgcc-12-dev)
    [[ $(cat sysroot/.packages 2>/dev/null) != "${packages[*]}" ]] || return 0
    echo "Downloading the arm64 libraries" >&2
    private_apt arm64 apt-get -qq -y --download-only --no-install-recommends install "${packages[@]}"
    for deb in "$scratch"/arm64/archives/*.deb; do dpkg -x "$deb" "$tree"; done
    # A cross linker would follow absolute links out of the sysroot.
    find "$tree" -type l -lname '/*' | while read -r link; do
        ln -sfrn "$tree$(readlink "$link")" "$link"
    done
    echo "${packages[*]}" >"$tree/.packages"
    rm -rf sysroot
    mv "$tree" sysroot
}

rm -rf "$scratch"
unpack_kernel x86-6.1 amd64 linux-image-amd64
unpack_kernel x86-6.12 amd64 linux-image-6.12-amd64
unpack_kernel arm64-6.1 arm64 linux-image-arm64
unpack_kernel arm64-6.12 arm64 linux-image-6.12-arm64
unpack_sysroot
