# shellcheck shell=bash
# Completion for topotop and topotopd. Commands and options come from --help, so they are those of the
# program that will run.

# Names may be untrusted bytes, which compgen -W would expand.
_topotop_offer() {
    local prefix=$1 word
    shift
    for word; do
        [[ $prefix$word != "$cur"* ]] || COMPREPLY+=("$prefix$word")
    done
}

# The last item of a list with commas.
_topotop_offer_item() {
    _topotop_offer "${cur%"${cur##*,}"}" "$@"
}

_topotop_offer_listed() {
    local names
    mapfile -t names < <("$program" list "$1" --format csv 2>/dev/null | sed -n '2,$s/^\([[:alnum:]_.:/-]*\),.*/\1/p')
    _topotop_offer_item "${names[@]}"
}

_topotop_offer_cgroups() {
    local mount found
    mount=$(findmnt -nfo TARGET -t cgroup2) || return
    mapfile -t found < <(compgen -d -S / -- "$mount/${cur#/}")
    COMPREPLY=("${found[@]#"$mount"}")
    compopt -o nospace -o filenames
}

# _topotop_argument OPTION ARGUMENT, the latter as --help names it.
_topotop_argument() {
    local names
    case $1:$2 in
    --by:*)
        _topotop_offer_item pu core l1 l2 l3 l4 l5 group numa die package machine kind cgroup process thread \
            command user region rank host function culprit-cgroup culprit-process \
            waker-pu waker-cgroup waker-process waker-thread
        ;;
    --format:*) _topotop_offer "" table json csv ;;
    --to:*) _topotop_offer "" svg perfetto paje ;;
    --collector:*) _topotop_offer "" auto bpf proc ;;
    --budget:*) _topotop_offer "" none ;;
    --undisturbed:*) _topotop_offer "" auto none ;;
    --metrics:*) _topotop_offer_listed metrics ;;
    --event:*) program=${program%d} _topotop_offer_listed events ;;
    --cgroup:*) _topotop_offer_cgroups ;;
    --host:*) _known_hosts_real -a -- "$cur" ;;
    --pid:*)
        names=(/proc/[0-9]*)
        _topotop_offer_item "${names[@]#/proc/}"
        ;;
    --user:*)
        mapfile -t names < <(compgen -u)
        _topotop_offer_item "${names[@]}"
        ;;
    --unit:*)
        mapfile -t names < <(systemctl list-units --plain --no-legend -t service,scope,slice 2>/dev/null)
        _topotop_offer_item "${names[@]%% *}"
        ;;
    *:DIR) _filedir -d ;;
    *:FILE | *:PATH) _filedir ;;
    esac
}

_topotop() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s || return

    local program=${words[0]/#\~\//$HOME/} command=() index line options=() commands=()
    for ((index = 1; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            _command_offset $((index + 1))
            return
        fi
    done
    [[ $program == *d || $cword -eq 1 || ${words[1]} == -* ]] || command=("${words[1]}")

    local option_line='^  (-[[:alpha:]],|   ) (--[a-z-]+)( ([^ ]+))?' command_line='^  ([a-z]+) '
    while IFS= read -r line; do
        if [[ $line =~ $option_line ]]; then
            options+=("${BASH_REMATCH[2]}")
            if [[ ${BASH_REMATCH[4]} && ($prev == "${BASH_REMATCH[2]}" || $prev, == "${BASH_REMATCH[1]}") ]]; then
                _topotop_argument "${BASH_REMATCH[2]}" "${BASH_REMATCH[4]}"
                return
            fi
        elif [[ $line =~ $command_line ]]; then
            commands+=("${BASH_REMATCH[1]}")
        fi
    done < <("$program" "${command[@]}" --help 2>/dev/null)

    if [[ $cur == -* ]]; then
        _topotop_offer "" "${options[@]}"
    elif [[ $cword -eq 1 && ${#commands[@]} -gt 0 ]]; then
        _topotop_offer "" "${commands[@]}"
    elif [[ ${command[*]} == list && $cword -eq 2 ]]; then
        _topotop_offer "" events metrics rules
    elif [[ ${command[*]} == @(export|runs|diff) ]]; then
        _filedir
    else
        _topotop_offer "" "${options[@]}"
    fi
}

complete -F _topotop topotop topotopd
