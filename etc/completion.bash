# shellcheck shell=bash
# Completion for pmflamegraph. Commands, options, keys and their values all come from its --help.

_pmflamegraph_jobs() {
    pmflamegraph jobs --json 2>/dev/null | grep -oE '"(id|name)": *"[[:alnum:]._-]+"' | cut -d '"' -f 4
    echo latest
}

# _pmflamegraph_values KEY HELP
_pmflamegraph_values() {
    case $1 in
    pid) _pmflamegraph_processes pid ;;
    comm) _pmflamegraph_processes comm ;;
    from) _pmflamegraph_jobs ;;
    *) grep -oE "\\b$1=[a-z0-9|-]+" <<<"$2" | cut -d = -f 2 | tr '|' '\n' ;;
    esac
}

# compgen expands its list of words, and other users choose their processes' names.
_pmflamegraph_processes() {
    ps -e -o "$1=" 2>/dev/null | tr -d ' ' | grep -E '^[[:alnum:]._-]+$'
}

_pmflamegraph() {
    # Bash splits words at "=", so take them from the line itself.
    local line=${COMP_LINE:0:COMP_POINT} command=${COMP_WORDS[1]} help offers
    local word=${line##* } previous=${line% *}
    previous=${previous##* }
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        offers=$(pmflamegraph --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
    elif [[ $line == *" -- "* ]] || ! help=$(pmflamegraph "$command" --help 2>/dev/null); then
        return
    elif [[ $previous == --job ]]; then
        offers=$(_pmflamegraph_jobs)
    elif [[ $previous =~ ^-(h|-host)$ ]]; then
        offers=$(compgen -A hostname)
    elif [[ $word == -* ]]; then
        offers=$(grep -oE -- '--[a-z][a-z-]*' <<<"$help")
    elif [[ $previous =~ ^-[a-z-]+$ ]] && grep -qE -- "^  (-.*, )?$previous(, --[a-z-]+)? [A-Z]" <<<"$help"; then
        return # an option's value: files
    elif [[ $word =~ ^([a-z_]+)=(.*) ]]; then
        word=${BASH_REMATCH[2]}
        offers=$(_pmflamegraph_values "${BASH_REMATCH[1]}" "$help")
    elif [[ $command =~ ^(get|stop)$ ]]; then
        offers=$(_pmflamegraph_jobs)
    elif [[ $help == *KEY=VALUE* ]]; then
        offers=$(grep -oE '\b[a-z_]+=' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$(sort -u <<<"${offers:-}")" -- "$word")
    [[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace 2>/dev/null || true
}

complete -o default -F _pmflamegraph pmflamegraph
