# shellcheck shell=sh
# installed ROLE first|upgrade: what each package manager runs once a daemon's files are in place.
installed() {
  settings=/etc/salt/$1
  unit=salt-$1.service
  # The settings belong to no package: they may be Salt's, and they must outlive Brine, like the keys beside them.
  # rpm and pacman set them aside when they remove Salt's package.
  mkdir -p "$settings.d"
  for saved in "$settings.rpmsave" "$settings.pacsave"; do
    if [ ! -e "$settings" ] && [ -e "$saved" ]; then mv "$saved" "$settings"; fi
  done
  [ -e "$settings" ] || cp "/usr/share/brine/config/$1" "$settings"

  command -v systemctl >/dev/null || return 0
  [ "$2" = upgrade ] || systemctl --quiet enable "$unit" || echo "Enable $unit by hand." >&2
  [ -d /run/systemd/system ] || return 0
  systemctl daemon-reload
  # Salt's daemon may still be running when Brine is first installed.
  if [ "$2" = upgrade ]; then action=try-restart; else action=restart; fi
  # Debian's wrapper asks the site's policy-rc.d first.
  control=$(command -v deb-systemd-invoke || echo systemctl)
  "$control" "$action" "$unit" || echo "See 'journalctl -u $unit' for why it did not start." >&2
  [ "$1" != master ] || "$control" try-restart salt-api.service || echo "Restart salt-api.service by hand." >&2
}
