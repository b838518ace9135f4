#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh BUILD_DIR [LIBFUZZER_OPTION]...
# Runs each fuzz target. Inputs that it finds stay in BUILD_DIR/corpus, and those that fail in BUILD_DIR/crashes.
set -euo pipefail
build=$(realpath "$1")
shift
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
read -ra targets <<<"${TOPOTOP_FUZZ_TARGETS:-expression config event request frame recording}"
corpus=$build/corpus
mkdir -p "$corpus"/{expression,config,event,request,frame,recording} "$build/crashes"

# The machine is that of fuzz_simulation(), so that the frames fit its epoch.
rm -f "$corpus/seed.topotop"
"$build/bin/topotop-simulate" --topology 'pack:2 [numa] l3:1 core:2 pu:2' --threads 16 --cgroups 6 \
    -i 20ms -d 40ms --trace -o "$corpus/seed.topotop" 2>/dev/null
"$build/bin/fuzz-seeds" "$corpus/seed.topotop" "$corpus"
awk -v to="$corpus/config/seed-" '{ sub(/^#/, "") } /^\[/ { n++ } /^\[|^ *[a-z_]+ = |^    / { print >(to n) }' config/*.conf
sed -nE 's/^(value|when|lost) = (.*[^\\])$/\2/p' config/*.conf | split -l 1 - "$corpus/expression/seed-"
printf '%s\n' cycles:uk r01c2 'msr/tsc/,cpu/event=0x3c,umask=1/u' sched:sched_switch skx::INST_RETIRED.ANY_P:c=1 \
    'a = LLC-loads + page-faults*2' | split -l 1 - "$corpus/event/seed-"

for target in "${targets[@]}"; do
    log=$build/crashes/$target.log
    if ! "$build/bin/fuzz_$target" -timeout=60 -close_fd_mask=2 "-artifact_prefix=$build/crashes/$target-" "$@" \
        "$corpus/$target" &>"$log"; then
        tail -n 60 "$log"
        exit 1
    fi
    echo "$target: $(tail -n 1 "$log")"
done
