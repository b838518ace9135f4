#!/usr/bin/env bash
# Draws the README's picture: the dashboard in tmux, replaying a simulated machine of 256 CPUs.
set -euo pipefail

if (($# < 2)); then
    echo "Usage: tests/pictures/capture.sh BUILD_DIR OUT.svg|OUT.png [--light]" >&2
    exit 2
fi
bin=$(realpath "$1/bin")
shift
scratch=$(mktemp -d)
tmux=(tmux -u -f /dev/null -S "$scratch/tmux")
trap '"${tmux[@]}" kill-server 2>/dev/null; rm -r "$scratch"' EXIT

# Until the text shows and the past has been read, which is when the screen stands still.
wait_for() {
    local before="" now
    for _ in {1..120}; do
        now=$("${tmux[@]}" capture-pane -p)
        [[ $now == *"$1"* && $now == "$before" ]] && return
        before=$now
        sleep 0.5
    done
    echo "The dashboard never showed '$1'." >&2
    exit 1
}

"$bin/topotop-simulate" --topology 'pack:2 numa:2 l3:4 core:8 pu:2' -d 3min -o "$scratch/simulated.tt"
"${tmux[@]}" new-session -d -x 120 -y 36 env -u NO_COLOR LC_ALL=C.UTF-8 TZ=UTC TERM=tmux-256color \
    "TOPOTOP_CONFIG_DIR=$scratch" "XDG_CONFIG_HOME=$scratch" "$bin/topotop" --replay "$scratch/simulated.tt"
wait_for SIMULATED
"${tmux[@]}" send-keys n
wait_for "the end"
"${tmux[@]}" capture-pane -e -N -p | /usr/bin/python3 -B "$(dirname "${BASH_SOURCE[0]}")/render.py" "$@"
