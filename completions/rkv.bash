# Completion for rkv in bash. rkv itself finds the candidates, and quotes them.

_rkv_ask() (
  local line=${COMP_LINE:0:COMP_POINT}
  # FILE is often a variable, and rkv sees only exported ones.
  local rest=$line variable='\$\{?([A-Za-z_][A-Za-z0-9_]*)(.*)'
  while [[ $rest =~ $variable ]]; do
    rest=${BASH_REMATCH[2]}
    export "${BASH_REMATCH[1]}"
  done
  command rkv __complete -- bash "$line" "$1"
) 2>/dev/null

_rkv() {
  local entry
  COMPREPLY=()
  while IFS= read -r entry; do
    case $entry in
      words) compopt +o default +o bashdefault 2>/dev/null || true ;;
      word?*) COMPREPLY+=("${entry:5}") ;;
      stem?*)
        COMPREPLY+=("${entry:5}")
        compopt -o nospace 2>/dev/null || true
        ;;
    esac
  done < <(_rkv_ask "$2")
  return 0
}

complete -o default -o bashdefault -F _rkv rkv
