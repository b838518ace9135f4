#!/usr/bin/env bash
# Usage: prepare.sh DIR
# Unpacks Debian 12's 6.1 and 6.12 kernels for x86-64 and arm64, and an arm64 sysroot, into DIR.
# Installs nothing, needs no root, and leaves alone what DIR already has.
set -euo pipefail
PATH=$PATH:/usr/sbin
# shellcheck source=tests/private_apt.sh
source "$(dirname "${BASH_SOURCE[0]}")/../private_apt.sh"
enter_cache "${1:?Usage: prepare.sh DIR}"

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

unpack_kernel x86-6.1 amd64 linux-image-amd64
unpack_kernel x86-6.12 amd64 linux-image-6.12-amd64
unpack_kernel arm64-6.1 arm64 linux-image-arm64
unpack_kernel arm64-6.12 arm64 linux-image-6.12-arm64
mapfile -t libraries < <(listed_packages 'build|test' | grep -e '-dev$')
unpack_tree sysroot arm64 "${libraries[@]}" busybox-static libgcc-12-dev
