#include "ssh/login.h"

#include <unistd.h>

#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::ssh {
namespace {

/// Names the file in memory that holds the passwords, which so reach no command line, environment or disk.
constexpr const char* secrets_variable = "BRINE_SSH_SECRETS";

/// Whether an option says StrictHostKeyChecking=no, or the like.
bool accepts_unknown_keys(const std::string& option) {
  const Strings words = split_words(replace_all(to_lower(option), "=", " "));
  return words.size() == 2 && words[0] == "stricthostkeychecking" &&
         contains(Strings{"no", "off", "false", "accept-new"}, words[1]);
}

/// Of each option ssh keeps the first value, and any of these wins over its configuration files.
Strings options_for(const Host& host, HostKeys host_keys) {
  bool accepts_unknown = host_keys != HostKeys::known_only;
  for (const std::string& option : host.ssh_options) accepts_unknown = accepts_unknown || accepts_unknown_keys(option);
  Strings options{accepts_unknown ? "StrictHostKeyChecking=accept-new" : "StrictHostKeyChecking=yes"};
  if (host_keys == HostKeys::unchecked)
    options.insert(options.end(), {"UserKnownHostsFile=/dev/null", "GlobalKnownHostsFile=/dev/null"});
  options.insert(options.end(), host.ssh_options.begin(), host.ssh_options.end());
  options.push_back(fmt::format("ConnectTimeout={:.0f}", std::ceil(host.timeout)));
  options.insert(options.end(), {"RemoteCommand=none", "NumberOfPasswordPrompts=1"});
  if (host.password.empty()) {
    options.insert(options.end(), {"PasswordAuthentication=no", "KbdInteractiveAuthentication=no"});
  }
  if (host.identities_only) options.emplace_back("IdentitiesOnly=yes");
  return options;
}

}  // namespace

Login::Login(const Host& host, HostKeys host_keys)
    : host_(host),
      host_keys_(host_keys),
      secrets_(formats::write_msgpack(Dict{{"password", host.password}, {"passphrase", host.key_passphrase}})) {}

os::Command Login::command(const std::string& line, bool with_tty) const {
  Strings words{"ssh", with_tty ? "-tt" : "-T", "-e", "none"};
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {flag, value});
  };
  for (const std::string& option : options_for(host_, host_keys_)) add("-o", option);
  for (const std::string& forward : host_.port_forwards) add("-R", forward);
  add("-F", host_.ssh_config_file);
  add("-l", host_.user);
  add("-p", host_.port);
  add("-i", host_.key_file);
  words.insert(words.end(), {"--", host_.address, line});
  return {.argv = std::move(words),
          .env = {{"SSH_ASKPASS", os::executable_path()},
                  {"SSH_ASKPASS_REQUIRE", "force"},
                  {secrets_variable, fmt::format("/proc/{}/fd/{}", os::process_id(), secrets_.descriptor())}}};
}

os::CommandResult Login::run_script(const std::string& script, const std::string& input) const {
  os::Command ssh = command("/bin/sh -c " + shell_quote(script), false);
  ssh.input = input;
  return os::run(ssh);
}

std::string explain_failure(const std::string& said) {
  std::string text = replace_all(to_valid_utf8(said), "\r\n", "\n");
  if (contains(text, "IDENTIFICATION HAS CHANGED")) {
    text += "The host key has changed, so nothing was run. If you know why, remove the old one with ssh-keygen -R.\n";
  } else if (contains(text, "host key is known for")) {
    text += "The host key needs to be accepted, so nothing was run. To accept it, run salt-ssh with -i.\n";
  } else if (contains(text, "Permission denied (")) {
    text += "To put the key on the host, run salt-ssh with --key-deploy and --askpass.\n";
  }
  return text;
}

std::optional<int> answer_prompt(const Strings& arguments) {
  const auto file = os::get_env(secrets_variable);
  if (!file || arguments.size() != 1) return std::nullopt;
  const std::string prompt = to_lower(arguments.front());
  // Any other question, such as whether to trust a jump host's key, is declined.
  if (contains(prompt, "(yes/no")) return 1;
  const Value secrets = formats::parse_msgpack(os::read_file(*file));
  const Value secret = prompt.starts_with("enter passphrase") ? secrets["passphrase"]
                       : contains(prompt, "password")         ? secrets["password"]
                                                              : Value();
  if (!secret.truthy()) return 1;
  os::write_all(STDOUT_FILENO, secret.as_string() + "\n", "standard output");
  return 0;
}

std::string public_key(const std::string& key_file) {
  const auto keygen = [](Strings words) {
    words.insert(words.begin(), "ssh-keygen");
    const os::CommandResult result = os::run({.argv = std::move(words)});
    if (result.status != 0) throw Error("ssh-keygen failed: {}", strip(result.err));
    return result.out;
  };
  if (!os::exists(key_file)) {
    if (contains(key_file, "/")) os::make_directories(os::dir_name(key_file), {.mode = 0700});
    keygen({"-q", "-t", "rsa", "-N", "", "-C", "salt-ssh", "-f", key_file});
  }
  const auto written = os::read_file_if_exists(key_file + ".pub");
  return std::string(strip(written ? *written : keygen({"-y", "-P", "", "-f", key_file})));
}

}  // namespace brine::ssh
