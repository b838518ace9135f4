#compdef topotop topotopd
# Commands and options come from --help, so they are those of the program that will run.

_topotop_listed() {
    local -a names=(${(f)"$(${program%d} list $1 --format csv 2>/dev/null)"})
    _sequence compadd - ${${${names[2,-1]}%%,*}:#\"*}
}

_topotop_units() {
    local -a names=(${(f)"$(systemctl list-units --plain --no-legend -t service,scope,slice 2>/dev/null)"})
    _sequence compadd - ${names%% *}
}

_topotop_cgroups() {
    compset -P /
    _path_files -/ -W "$(findmnt -nfo TARGET -t cgroup2)"
}

_topotop() {
    local program=${(Q)words[1]/#\~\//$HOME/} line short long argument text action
    local -a command commands specs match mbegin mend
    local -a dimensions=(pu core l1 l2 l3 l4 l5 group numa die package machine kind cgroup process thread
        command user region rank host function culprit-cgroup culprit-process
        waker-pu waker-cgroup waker-process waker-thread)
    local -A actions=(
        --by "_sequence compadd - $dimensions"
        --format '(table json csv)'
        --to '(svg perfetto paje)'
        --collector '(auto bpf proc)'
        --budget '(none)'
        --undisturbed '(auto none)'
        --metrics '{_topotop_listed metrics}'
        --event '{_topotop_listed events}'
        --cgroup _topotop_cgroups
        --unit _topotop_units
        --host _hosts
        --pid '_sequence _pids'
        --user '_sequence _users'
        DIR '_files -/'
        FILE _files
        PATH _files
    )

    local dashes=${words[(i)--]}
    if ((dashes < CURRENT)); then
        shift dashes words
        ((CURRENT -= dashes))
        _normal
        return
    fi
    if [[ $service == topotop && $CURRENT -gt 2 && $words[2] != -* ]]; then
        command=($words[2])
        shift words
        ((CURRENT--))
    fi

    for line in ${(f)"$($program $command --help 2>/dev/null)"}; do
        if [[ $line == (#b)'  '(-?,|'   ')' '(--[a-z-]##)(' '[^ ]##|)(' '*|) ]]; then
            short=${match[1]//[ ,]} long=$match[2] argument=${match[3]# }
            text="[${${match[4]## #}//(#m)[\[\]:]/\\$MATCH}]"
            action=${argument:+":${argument//:/\\:}:${actions[$long]:-${actions[$argument]:- }}"}
            specs+=("*$long${argument:+=}$text$action")
            [[ -z $short ]] || specs+=("*$short${argument:++}$text$action")
        elif [[ $line == (#b)'  '([a-z]##)' '##(*) ]]; then
            commands+=("$match[1]:$match[2]")
        fi
    done

    case $command in
    list) specs+=('1:what:(events metrics rules)' '2::pattern: ') ;;
    export | runs | diff) specs+=('*:recording:_files') ;;
    '') ((CURRENT > 2 || !$#commands)) || specs+=('1::command:{_describe command commands}') ;;
    esac
    _arguments -s : $specs
}

_topotop "$@"
