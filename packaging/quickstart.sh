#!/usr/bin/env bash
# Usage: packaging/quickstart.sh [TOPOTOP_ARGUMENT]...
# Installs what the build needs, builds, and runs topotop with the caller's own privileges.
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

need_packages build
build "$build_dir" -DBUILD_TESTING=OFF
exec "$build_dir/bin/topotop" "$@"
