# shellcheck shell=bash
# Completes flags, functions and minion ids. Each list comes from the programs themselves.

_brine_flags() { "$@" --help 2>/dev/null | grep -oE -- '(^ +|,)--[a-z][a-z_-]*' | tr -d ' ,'; }
_brine_functions() { brine functions 2>/dev/null; }
_brine_minions() { salt-key --list "$1" --out=newline_values_only 2>/dev/null; }

# How many words before the current one are neither flags nor their values.
_brine_position() {
  local help word skip='' count=0
  help=$("$1" --help 2>/dev/null)
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $word == = || -n $skip ]]; then
      [[ $word == = ]] && skip=yes || skip=''
    elif [[ $word == -* ]]; then
      if grep -qE -- "^ +([^ ]*,)?$word(,[^ ]*)? [A-Z]" <<<"$help"; then skip=yes; fi
    else
      count=$((count + 1))
    fi
  done
  [[ -n $skip ]] && echo value || echo "$count"
}

_brine_complete() {
  local program=${1##*/} current=$2 previous=$3 words=''
  if [[ $current == -* ]]; then
    if [[ $program == brine ]] && ((COMP_CWORD > 1)); then
      words=$(_brine_flags "$1" "${COMP_WORDS[1]}")
    else
      words=$(_brine_flags "$1")
    fi
  else
    case $program:$(_brine_position "$1") in
      salt:0 | salt-cp:0) words=$(_brine_minions accepted) ;;
      salt:1 | salt-ssh:1 | salt-call:0) words=$(_brine_functions) ;;
      salt-run:0) words=$(brine functions --runners 2>/dev/null) ;;
      salt-key:*) [[ $previous == -[ar] ]] && words=$(_brine_minions unaccepted) || words=$(_brine_minions all) ;;
      brine:0) words=$("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p') ;;
      brine:1) [[ ${COMP_WORDS[1]} =~ ^(drift|history)$ && $previous != -* ]] && words=$(_brine_minions accepted) ;;
    esac
  fi
  # A minion chooses its own id, so the words are matched and quoted as text; compgen -W would expand them.
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    [[ -z $word || $word != "$current"* ]] || COMPREPLY+=("$(printf %q "$word")")
  done <<<"$words"
}

complete -o default -F _brine_complete salt salt-call salt-cp salt-key salt-run salt-ssh salt-master salt-minion brine
