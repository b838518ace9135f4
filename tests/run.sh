#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them. See docs/testing.md.
set -euo pipefail
# shellcheck source=packaging/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../packaging/setup.sh"

usage() {
    cat <<'TEXT'
Usage: tests/run.sh [SUITE]...

  unit      the unit tests
  sanitize  the unit tests under AddressSanitizer and UndefinedBehaviorSanitizer
  fuzz      the fuzz targets, briefly; or for TOPOTOP_FUZZ_SECONDS each
  system    the programs on this machine's kernel; uses sudo
  lab       the programs in emulated machines, on other kernels; downloads them once
  package   the last commit's Debian package and service, in an emulated machine with systemd
  soak      20 minutes of storms and rude clients, or TOPOTOP_SOAK_SECONDS; uses sudo
  scenarios 150 runs of real loads for `topotop explain`, on a quiet machine; uses sudo
  bench     costs and speeds, beside other tools; uses sudo

The default is: unit sanitize fuzz system lab package
TOPOTOP_BUILD names the build directory (build), TOPOTOP_WERROR=ON makes warnings errors,
TOPOTOP_LAB names the tests' downloads (~/.cache/topotop/lab), and PYTEST_ADDOPTS passes
options to the system, lab and package suites.
TEXT
}

build_tests() {
    need_packages build test
    build "$@" -DBUILD_TESTING=ON ${TOPOTOP_WERROR:+"-DTOPOTOP_WERROR=$TOPOTOP_WERROR"}
}

run_ctest() {
    (cd "$1" && as_owner ctest --output-on-failure --no-tests=error)
}

suite_unit() {
    build_tests "$build_dir"
    run_ctest "$build_dir"
}

# With clang, so that one build serves the fuzz targets too.
build_sanitized() {
    build_tests "$build_dir/sanitize" -DCMAKE_C_COMPILER=clang -DTOPOTOP_SANITIZE=ON -DTOPOTOP_FUZZ=ON \
        "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 -g1"
}

suite_sanitize() {
    build_sanitized
    run_ctest "$build_dir/sanitize"
}

suite_fuzz() {
    local length=(-seed=1 -runs=150)
    [[ -z ${TOPOTOP_FUZZ_SECONDS:-} ]] || length=("-max_total_time=$TOPOTOP_FUZZ_SECONDS")
    build_sanitized
    as_owner "$source_dir/tests/fuzz/run.sh" "$build_dir/sanitize" "${length[@]}"
}

suite_system() {
    build_tests "$build_dir"
    if is_debian_12; then
        "$source_dir/tests/unpack_servers.sh" "$TOPOTOP_LAB"
    fi
    # No caches, which would leave root's files in the user's tree.
    local pytest=(env "TOPOTOP_BUILD=$build_dir" "TOPOTOP_LAB=$TOPOTOP_LAB" "PYTEST_ADDOPTS=${PYTEST_ADDOPTS:-}"
        /usr/bin/python3 -B -m pytest -p no:cacheprovider -ra "$source_dir/tests/system")
    if can_be_root; then
        as_root "${pytest[@]}"
    else
        echo "Without root, the tests that need it are skipped." >&2
        "${pytest[@]}"
    fi
}

suite_soak() {
    build_tests "$build_dir"
    as_root env "TOPOTOP_BUILD=$build_dir" "TOPOTOP_SOAK_SECONDS=${TOPOTOP_SOAK_SECONDS:-1200}" \
        /usr/bin/python3 -B -m pytest -p no:cacheprovider -ra -s "$source_dir/tests/system/test_faults.py"
}

has_lab() {
    is_debian_12 && return
    echo "The lab is made of Debian 12's packages, so it is skipped here." >&2
    return 1
}

prepare_lab() {
    need_packages lab
    build_tests "$build_dir"
    "$source_dir/tests/lab/prepare.sh" "$TOPOTOP_LAB"
}

suite_lab() {
    has_lab || return 0
    prepare_lab
    as_owner cmake -S "$source_dir" -B "$build_dir/arm64" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
        -DCMAKE_C_FLAGS_RELWITHDEBINFO=-O1 --toolchain "$source_dir/tests/lab/arm64.cmake" "-DCMAKE_SYSROOT=$(realpath "$TOPOTOP_LAB/sysroot")"
    as_owner cmake --build "$build_dir/arm64" --parallel "$(nproc)" --target topotop topotopd workload
    TOPOTOP_BUILD=$build_dir /usr/bin/python3 -B -m pytest -p no:cacheprovider -ra "$source_dir/tests/lab"
}

suite_package() {
    has_lab || return 0
    need_packages deb package
    prepare_lab
    TOPOTOP_BUILD=$build_dir /usr/bin/python3 -B -m pytest -p no:cacheprovider -ra "$source_dir/tests/package"
}

suite_scenarios() {
    has_lab || return 0
    prepare_lab
    as_root rm -rf "$build_dir/scenarios"
    as_root env "TOPOTOP_LAB=$TOPOTOP_LAB" /usr/bin/python3 -B "$source_dir/tests/scenarios/suite.py" \
        "$build_dir" "$build_dir/scenarios"
}

suite_bench() {
    need_packages bench
    build_tests "$build_dir"
    local name status=0
    for name in switch_cost crowd_cost idle_cost marker_cost sample_cost recording_cost runs_search dashboard_speed; do
        echo "-- $name"
        as_root /usr/bin/python3 -B "$source_dir/tests/bench/$name.py" "$build_dir" || status=$?
    done
    for name in frame-cost monitor-cost; do
        echo "-- $name"
        "$build_dir/bin/$name" || status=$?
    done
    return "$status"
}

(($#)) || set -- unit sanitize fuzz system lab package
for suite; do
    if [[ $suite == -h || $suite == --help ]]; then
        usage
        exit
    elif ! declare -F "suite_$suite" >/dev/null; then
        echo "There is no suite '$suite'." >&2
        usage >&2
        exit 2
    fi
done
for suite; do
    echo "== $suite"
    "suite_$suite"
done
