"""A server's 100 states: packages, accounts, keys, cron jobs, files, commands and services."""

import subprocess
import sys
from pathlib import Path

HELPERS = Path(__file__).resolve().parents[1] / "tests/tools/case-helpers"
STATES = 100
SLS = """{% for i in range(30) %}
tool{{ i }}:
  pkg.installed: []
{% endfor %}
{% for i in range(10) %}
dev{{ i }}:
  group.present: []
  user.present:
    - gid: dev{{ i }}
    - shell: /bin/bash
    - groups: [adm]
  ssh_auth.present:
    - user: dev{{ i }}
    - enc: ssh-ed25519
    - name: AAAAC3NzaC1lZDI1NTE5AAAAIAbcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOP{{ i }}
  cron.present:
    - name: /usr/bin/true report{{ i }}
    - user: dev{{ i }}
    - hour: {{ i }}
/etc/svc{{ i }}.conf:
  file.managed:
    - source: salt://app.conf.jinja
    - template: jinja
    - context: {app: {host: svc, port: {{ i }}, tags: [a]}, workers: 4}
prepare{{ i }}:
  cmd.run:
    - name: mkdir /var/lib/svc{{ i }}
    - unless: test -d /var/lib/svc{{ i }}
svc{{ i }}:
  service.running:
    - enable: True
    - watch:
      - file: /etc/svc{{ i }}.conf
{% endfor %}
"""
SETUP = """sysv_service svc{0..9}
rm -rf /etc/apt/sources.list.d/* /etc/apt/apt.conf.d/*
deb_publish /srv/repo tool{0..29}=1.0
echo 'deb [trusted=yes] copy:/srv/repo ./' >/etc/apt/sources.list
"""

# The floors: only the commands that no implementation can do without, from a shell script.
FIRST_FLOOR = """apt-get -q update
apt-get -q -y install $(seq -f tool%g 0 29)
for i in 0 1 2 3 4 5 6 7 8 9; do
  groupadd dev$i
  useradd --create-home --gid dev$i --groups adm --shell /bin/bash dev$i
  echo "* $i * * * /usr/bin/true report$i" | crontab -u dev$i -
  sh -c "test -d /var/lib/svc$i" || sh -c "mkdir /var/lib/svc$i"
  /etc/init.d/svc$i status || /etc/init.d/svc$i start
  update-rc.d svc$i defaults
  /etc/init.d/svc$i status
done
"""
CONVERGED_FLOOR = """for i in 0 1 2 3 4 5 6 7 8 9; do
  sh -c "test -d /var/lib/svc$i"
  /etc/init.d/svc$i status
done
"""


def prepare() -> None:
    """Gives this machine, with its real package database, a repository and init scripts."""
    Path("/srv/salt/server.sls").write_text(SLS)
    subprocess.run(["bash", "-ec", f". {HELPERS}/packages.sh; {SETUP}"], check=True, stdout=sys.stderr)
