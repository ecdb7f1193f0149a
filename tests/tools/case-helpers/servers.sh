# Real servers on their local sockets or on loopback, and packages for the languages' real package managers.

start_postgres() {
  local bin
  bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | tail -n 1)
  install -d -o postgres /run/postgresql /srv/pg
  runuser -u postgres -- sh -c "cd /; $bin/initdb -N --auth-local=trust --auth-host=md5 /srv/pg &&
    $bin/pg_ctl -w -D /srv/pg -o '-c fsync=off -c shared_buffers=8MB' -l /srv/pg/log start" >/dev/null
}

start_mariadb() {
  install -d -o mysql /run/mysqld
  mariadbd --user=mysql --bind-address=127.0.0.1 --innodb-buffer-pool-size=16M >/var/log/mariadbd.log 2>&1 &
  wait_for "mariadb -e 'SELECT 1'"
}

start_rabbitmq() {
  printf '%s\n' NODE_IP_ADDRESS=127.0.0.1 >/etc/rabbitmq/rabbitmq-env.conf
  runuser -u rabbitmq -- rabbitmq-server &
  wait_for "grep -q 'startup complete' /var/log/rabbitmq/rabbit@box.log"
}

# wheel NAME VERSION [DEPENDENCY]: adds a Python package to the index at file:///srv/index.
wheel() {
  local module=${1//-/_} tree
  local info=$module-$2.dist-info file=$module-$2-py3-none-any.whl
  tree=$(mktemp -d)
  mkdir -p "$tree/$info" "$tree/$module" "/srv/index/$1"
  echo "version = '$2'" >"$tree/$module/__init__.py"
  printf '%s\n' 'Metadata-Version: 2.1' "Name: $1" "Version: $2" ${3:+"Requires-Dist: $3"} >"$tree/$info/METADATA"
  printf '%s\n' 'Wheel-Version: 1.0' 'Root-Is-Purelib: true' 'Tag: py3-none-any' >"$tree/$info/WHEEL"
  printf '%s,,\n' "$module/__init__.py" "$info"/{METADATA,WHEEL,RECORD} >"$tree/$info/RECORD"
  (cd "$tree" && zip -qr "/srv/index/$1/$file" .)
  echo "<a href=\"$file\">$file</a>" >>"/srv/index/$1/index.html"
  printf '%s\n' '[global]' 'index-url = file:///srv/index' >/etc/pip.conf
  rm -rf /root/.config/pip /root/.pip
}

# outcomes ARG...: like apply, with each state's ID in place of its whole key.
outcomes() { apply "$@" | jq -c 'if type == "array" then .[0] |= split("_|-")[1] else . end'; }

# converge SLS: a dry run, which must leave the real one the same work; the real one; and one more, of which only what
# failed or changed is printed.
converge() {
  outcomes "$@" test=True
  outcomes "$@"
  outcomes "$@" | jq -c 'select(.[1] != true or .[3] != {})'
}

# value FUNCTION ARG...: what an execution function returns, on one line.
value() { salt-call --local --out=json "$@" | jq -cS .local; }

# count_starts PROGRAM: from now on, each start of it adds a line with its arguments to /tmp/PROGRAM.starts.
count_starts() {
  install -m 666 /dev/null "/tmp/$1.starts"
  printf '#!/bin/sh\necho "$*" >>/tmp/%s.starts\nexec %s "$@"\n' "$1" "$(command -v "$1")" >"/usr/local/sbin/$1"
  chmod 755 "/usr/local/sbin/$1"
}
