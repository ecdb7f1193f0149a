# shellcheck shell=sh
# removing ROLE: what each package manager runs before a daemon's files go for good.
removing() {
  command -v systemctl >/dev/null || return 0
  units=salt-$1.service
  [ "$1" != master ] || units="salt-api.service $units"
  for unit in $units; do
    [ ! -d /run/systemd/system ] || systemctl stop "$unit" || echo "Stop $unit by hand." >&2
    systemctl --quiet disable "$unit" || echo "Disable $unit by hand." >&2
  done
}
