# For the programs that would reach the kernel, the disks or the power of the machine that runs the cases.

# stand_in SCRIPT NAME...: puts SCRIPT in the place of these programs, and ends the case unless PATH then finds it.
stand_in() {
  local name
  for name in "${@:2}"; do
    ln -sf "$1" "/usr/local/sbin/$name"
    hash -r
    [[ -x $1 && $(realpath "$(type -P "$name")") == "$1" ]] || exit 1
  done
  mkdir -p /srv/machine
  touch /srv/machine/calls
}

# Prints the changes that stand-ins have noted since it was last asked.
calls() {
  cat /srv/machine/calls
  : >/srv/machine/calls
}

# settles SLS: a dry run, which must write nothing; a real one; and another, which must have nothing to do.
# The first two print a line a state, without its id.
settles() {
  local before
  before=$(find /etc /srv -printf '%p %y %m %u %g %s %C@\n')
  apply "$@" test=True | jq -c '.[1:]'
  diff <(echo "$before") <(find /etc /srv -printf '%p %y %m %u %g %s %C@\n')
  apply "$@" | jq -c '.[1:]'
  apply "$@" | jq -c 'select(.[1] != true or .[3] != {}) | ["is restless"] + .'
}

# value_of FUNCTION [ARG...]: what a masterless call returns, on one line.
value_of() {
  salt-call --local --out=json "$@" | jq -cS .local
}
