# shellcheck shell=bash
_jitctl() {
	mapfile -t COMPREPLY < <(jitctl complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
	[[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace 2>/dev/null || true
}
complete -o default -F _jitctl jitctl
