# undo ARG...: a masterless state.undo, printed as `apply` prints a run, with its exit status.
undo() {
  salt-call --local state.undo "$@" --out=json | results | sed -E 's/ of [0-9-]{10} [0-9:]{8}/ of THEN/'
  return "${PIPESTATUS[0]}"
}

# stored_journal NAME: gives the minion the undo journals that tests/fixtures/NAME holds.
stored_journal() {
  install -d -m 700 /var/cache/salt/minion/undo
  cp -r "$(dirname "${BASH_SOURCE[0]}")/../../fixtures/$1/." /var/cache/salt/minion/undo
}
