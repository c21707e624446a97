# Completion for rkv in bash. rkv itself finds the candidates, and quotes them.

_rkv_ask() (
  local line=${COMP_LINE:0:COMP_POINT} first='^[[:space:]]*([^[:space:]]+)(.*)'
  # An alias may hold options, -f FILE among them.
  if [[ $line =~ $first ]] && alias -- "${BASH_REMATCH[1]}" >/dev/null; then
    line=${BASH_ALIASES[${BASH_REMATCH[1]}]:-rkv}${BASH_REMATCH[2]}
  fi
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
      files) compopt -o default -o bashdefault 2>/dev/null || true ;;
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

# bash does not look through aliases. For one that is defined later: complete -F _rkv NAME
for _rkv_alias in "${!BASH_ALIASES[@]}"; do
  case ${BASH_ALIASES[$_rkv_alias]%% *} in
    rkv | */rkv) complete -o default -o bashdefault -F _rkv -- "$_rkv_alias" ;;
  esac
done
unset _rkv_alias
