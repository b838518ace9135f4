#!/usr/bin/env bash
# Usage: unpack_servers.sh DIR
# Unpacks the servers that system tests start into DIR/servers. Installing them would start them as services.
set -euo pipefail
# shellcheck source=tests/private_apt.sh
source "$(dirname "${BASH_SOURCE[0]}")/private_apt.sh"

enter_cache "${1:?Usage: unpack_servers.sh DIR}"
mapfile -t packages < <(listed_packages unpacked)
unpack_tree servers "$(dpkg --print-architecture)" "${packages[@]}"
