#!/usr/bin/env bash
# Usage: packaging/build-deb.sh
# Installs what the build needs, builds the Debian package in build/deb, and prints its path.
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

need_packages build deb
# dpkg wants debian/ at the top of the tree, and writes beside the tree, so it gets a copy.
tree=$build_dir/deb/topotop
rm -rf "$build_dir/deb"
as_owner mkdir -p "$tree"
as_owner cp -a "$source_dir"/{CMakeLists.txt,LICENSE,README.md,bpf,config,daemon,docs,examples,lib,packaging,tui} \
    "$source_dir/packaging/debian" "$tree"
cd "$tree"
as_owner dpkg-buildpackage --build=binary --no-sign >&2
ls "$build_dir"/deb/topotop_*.deb
