#include "ssh/scripts.h"

#include "base/text.h"
#include "ssh/channel.h"
#include "ssh/guest.h"

namespace brine::ssh {
namespace {

/// The user's number follows.
constexpr std::string_view usual_folder = "/var/tmp/.brine-ssh-";

/// enter_private succeeds only in a folder whose content nobody else can change: it is this user's, and each one above
/// it is this user's, root's or that of whoever called sudo. Only a sticky one above may be writable for others.
///
/// A squatter on the usual folder cannot stop the work, which then happens in a new one. A run that wipes has a folder
/// of its own, so that it takes nothing from under another that wipes.
constexpr std::string_view choose_folder = R"sh(
say() { echo "$mark $*"; };
refuse() { say refused "$*"; exit 1; };
enter_private() {
  [ -L "$1" ] && return 1;
  cd -P "$1" 2>/dev/null || return 1;
  above=$PWD; set -- "$above";
  while [ -n "$above" ]; do above=${above%/*}; set -- "$@" "${above:-/}"; done;
  facts=$(stat -c %u:%A "$@") || return 1;
  set -- $facts;
  case $1 in "$me":d????-??-?) ;; *) return 1 ;; esac;
  for fact in "$@"; do
    case ${fact%:*} in 0 | "$me" | "$SUDO_UID") ;; *) return 1 ;; esac;
    case $fact in *:d????-??-? | *[tT]) ;; *) return 1 ;; esac;
  done;
};
clean_up() {
  cd "$folder" || return;
  [ -z "$incoming" ] || rm -rf "$incoming";
  [ -z "$wipe" ] || { rm -rf "$once" brine-cache brine-program-*; rmdir "$folder" 2>/dev/null; };
};
me=$(id -u); home=$PWD; mask=$(umask); umask 077; incoming=; once=;
folder=${thin_dir:-$usual$me};
if [ -z "$random" ] && { [ -e "$folder" ] || mkdir -p "$folder"; } && enter_private "$folder"; then :;
elif [ -z "$random" ] && [ -n "$thin_dir" ]; then
  refuse "The thin_dir $folder is not a folder that only $(id -un) can change, so nothing was run";
else
  wipe=yes;
  folder=$(mktemp -d "${usual}XXXXXXXXXX") && enter_private "$folder" ||
    refuse "No private folder can be made in ${usual%/*}. Set thin_dir in the roster";
fi;
folder=$PWD; work=$folder;
trap clean_up EXIT; trap exit HUP INT PIPE TERM;
[ -z "$wipe" ] || { once=$(mktemp -d "$folder/brine-once.XXXXXX") || exit; work=$once; };
)sh";

/// The digest is checked after copying, and again whenever a file's inode, size or time of change is another than it
/// was then. No call can set that time back.
constexpr std::string_view start_program = R"sh(
stamp() { stat -c "%i %s %z" $names 2>/dev/null; };
has_digest() { sum=$(sha256sum $names | sha256sum) && [ "${sum%% *}" = "$digest" ]; };
is_true_copy() {
  cd "$program" 2>/dev/null && now=$(stamp) || return 1;
  [ "$now" = "$(cat checked 2>/dev/null)" ] || { has_digest && echo "$now" >checked; };
};
copy() {
  say platform "$(uname -sm)";
  incoming=$(mktemp -d "$work/brine-incoming.XXXXXX") && cd "$incoming" || exit;
  for file in $files; do
    name=${file%:*};
    mkdir -p "${name%/*}" "$program/${name%/*}" && say send "$name" &&
      head -c "${file#*:}" >"$name" && chmod 700 "$name" || exit;
  done;
  has_digest || refuse "The copy of the program does not have the right digest, so it was not run";
  for name in $names; do mv -f "$name" "$program/$name" || exit; done;
  cd "$program" && stamp >checked;
  for other in "$work"/brine-program-*; do [ "$other" = "$program" ] || rm -rf "$other"; done;
};
say digest; read -r digest || exit;
program=$work/brine-program-$digest;
is_true_copy || copy;
umask "$mask"; cd "$home" 2>/dev/null || cd /;
say starting;
"$program/${names%% *}" "$guest_flag" "$work/brine-cache";
)sh";

constexpr std::string_view run_input = R"sh(
script=$(mktemp) || exit;
cat >"$script" && /bin/sh "$script" "$@" </dev/null; status=$?;
rm -f "$script"; exit "$status";
)sh";

constexpr std::string_view add_key = R"sh(
umask 077; cd && read -r kind key comment && mkdir -p .ssh || exit;
file=.ssh/authorized_keys;
grep -qsF "$kind $key" $file && exit;
[ -z "$(tail -c 1 $file 2>/dev/null)" ] || echo >>$file;
echo "$kind $key $comment" >>$file || exit;
restorecon -F .ssh $file 2>/dev/null; exit 0;
)sh";

std::string one_line(std::string_view script) { return join(split_words(script), " "); }

std::string assignment(std::string_view name, std::string_view value) {
  return fmt::format("{}={}; ", name, shell_quote(value));
}

}  // namespace

std::string launch_line(const Host& host, const Program& program, bool random_folder) {
  Strings names;
  Strings files;
  for (const Program::File& file : program.files()) {
    names.push_back(file.name);
    files.push_back(fmt::format("{}:{}", file.name, file.size));
  }
  // A terminal must pass every byte as it is. sudo may put a second one behind it.
  const std::string prepare = host.tty ? "stty raw -echo -iexten; " : "";
  // The mark lacks its space here, so that a sudo which quotes the command does not seem to say it.
  const std::string script = prepare + assignment("mark", strip(line_mark)) + assignment("usual", usual_folder) +
                             assignment("thin_dir", host.thin_dir) + assignment("wipe", host.wipe ? "yes" : "") +
                             assignment("random", random_folder ? "yes" : "") + assignment("names", join(names, " ")) +
                             assignment("files", join(files, " ")) + assignment("guest_flag", guest_flag) +
                             one_line(choose_folder) + " " + one_line(start_program);
  std::string sudo;
  if (!host.sudo_user.empty()) {
    // The space keeps the shell from dropping the end of the line.
    const std::string asking = fmt::format(R"sh(-S -p "$(echo {}password; echo " ")")sh", line_mark);
    sudo = fmt::format("sudo {} -H -u {} ", host.password.empty() ? "-n" : asking, shell_quote(host.sudo_user));
  }
  const std::string become = fmt::format(R"(exec 2>&1; {}exec {}/bin/sh -c "$0")", prepare, sudo);
  return fmt::format("/bin/sh -c {} {}", shell_quote(become), shell_quote(script));
}

std::string pre_flight_script(const Host& host, bool always) {
  std::string script = "set --";
  for (const std::string& argument : host.pre_flight_arguments) script += " " + shell_quote(argument);
  script += "; ";
  if (!always) {
    const std::string user = host.sudo_user.empty() ? "" : shell_quote(host.sudo_user);
    const std::string usual = fmt::format("{}$(id -u {} 2>/dev/null)", usual_folder, user);
    script += fmt::format("[ -d {} ] && exit; ", host.thin_dir.empty() ? usual : shell_quote(host.thin_dir));
  }
  return script + one_line(run_input);
}

std::string key_deploy_script() { return one_line(add_key); }

}  // namespace brine::ssh
