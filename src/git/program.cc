#include "git/program.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>

#include "base/error.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/events.h"
#include "os/files.h"
#include "os/memory_file.h"
#include "os/path.h"
#include "os/spawn.h"
#include "os/write.h"

namespace brine::git {
namespace {

constexpr double longest_seconds = 3600;
constexpr double glance_seconds = 0.1;
constexpr std::size_t kept_diagnostics = 8192;

/// What a hook or another git leaves in the environment would lead this one to the wrong repository.
constexpr std::string_view repository_variables =
    "GIT_DIR GIT_WORK_TREE GIT_COMMON_DIR GIT_INDEX_FILE GIT_NAMESPACE GIT_OBJECT_DIRECTORY GIT_QUARANTINE_PATH "
    "GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_SHALLOW_FILE GIT_PREFIX";

/// `printf` is the shell's own, so its arguments are no process's.
constexpr std::string_view credential_helper =
    R"(!answer() { printf 'username=%s\npassword=%s\n' "$BRINE_GIT_USER" "$BRINE_GIT_PASSWORD"; }; answer)";
/// ssh also asks this program whether to trust an unknown host, which must not get a yes.
constexpr std::string_view passphrase_script =
    "#!/bin/sh\ncase $1 in *passphrase*) printf '%s\\n' \"$BRINE_GIT_PASSPHRASE\" ;; *) exit 1 ;; esac\n";

void configure(os::Command& command, std::string_view name, std::string_view value) {
  command.argv.insert(command.argv.end(), {"-c", fmt::format("{}={}", name, value)});
}

os::Command command_for(const Repository& repository) {
  // With a timeout it leads a process group, which takes ssh and the helpers with it when it is killed.
  os::Command command{.argv = {"git", "--git-dir=" + repository.folder, "--no-replace-objects"},
                      .env = os::environment(),
                      .clean_env = true,
                      .cwd = "/",
                      .user = repository.user,
                      .timeout_seconds = longest_seconds};
  const Strings unwanted = split_words(repository_variables);
  std::erase_if(command.env, [&](const auto& variable) { return contains(unwanted, variable.first); });
  command.env.insert(command.env.end(), {{"LC_ALL", "C"}, {"GIT_TERMINAL_PROMPT", "0"}});
  if (!repository.user.empty()) command.env.emplace_back("HOME", "/nonexistent");
  configure(command, "core.hooksPath", "/dev/null");
  configure(command, "core.fsync", "committed");
  configure(command, "gc.autoDetach", "false");
  return command;
}

/// What git said, on one line and without its reports of progress.
std::string complaint_in(const std::string& diagnostics) {
  Strings lines;
  for (const std::string& written : split_lines(diagnostics)) {
    const std::string line = split(written, "\r").back();
    const bool is_progress = contains(line, "% (") || contains(line, ", done.") || line.starts_with("remote: Total") ||
                             line.starts_with("From ") || (line.starts_with(' ') && !line.starts_with(" !"));
    if (line.starts_with("Please make sure")) break;
    if (!is_progress && !strip(line).empty()) lines.emplace_back(strip(line));
  }
  return to_valid_utf8(join(lines, " "));
}

bool has_ended(int pid) {
  siginfo_t info{};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/// One run of git. Unlike os::run(), it keeps no output, and tells a slow remote from a silent one.
class Child {
 public:
  Child(const os::Command& command, const std::string& input) {
    const os::MemoryFile given(input);
    std::array<os::Descriptor, 2> writers;
    for (std::size_t stream = 0; stream < writers.size(); ++stream) {
      int ends[2];
      if (pipe2(ends, O_CLOEXEC) != 0) os::throw_errno("create", "a pipe");
      readers_[stream] = os::Descriptor(ends[0]);
      writers[stream] = os::Descriptor(ends[1]);
    }
    pid_ = os::spawn(command, {given.descriptor(), writers[0].get(), writers[1].get()});
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (pid_ == 0) return;
    kill(-pid_, SIGKILL);
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  void finish(double silence, const std::atomic<bool>* stopping, const std::function<void(std::string_view)>& consume) {
    const double start = os::monotonic_time();
    for (double heard = start; readers_[0] || readers_[1];) {
      const bool had_ended = has_ended(pid_);
      const std::vector<bool> ready = os::wait_readable({readers_[0].get(), readers_[1].get()}, glance_seconds);
      if (ready[0]) consume(take(readers_[0]));
      if (ready[1]) diagnostics_ += take(readers_[1]);
      if (diagnostics_.size() > 2 * kept_diagnostics) diagnostics_.erase(0, diagnostics_.size() - kept_diagnostics);
      const double now = os::monotonic_time();
      if (ready[0] || ready[1]) {
        heard = now;
      } else if (had_ended) {
        break;  // a connection that ssh keeps for later holds the pipe
      }
      if (stopping != nullptr && *stopping) throw Error("it was stopped");
      if (now - heard > silence) throw Error("it timed out: nothing came for {} seconds", silence);
      if (now - start > longest_seconds) throw Error("it timed out: it took more than {} seconds", longest_seconds);
    }
    if (const int status = os::wait_for(std::exchange(pid_, 0)); status != 0) {
      const std::string complaint = complaint_in(diagnostics_);
      throw Error("{}", complaint.empty() ? fmt::format("git ended with status {}", status) : complaint);
    }
  }

 private:
  static std::string take(os::Descriptor& pipe) {
    char buffer[65536];
    const std::size_t count = os::read_some(pipe.get(), buffer, sizeof buffer, "the output of git");
    if (count == 0) pipe.close();
    return {buffer, count};
  }

  std::array<os::Descriptor, 2> readers_;  // of its output, and of its errors
  std::string diagnostics_;
  int pid_ = 0;
};

void add_http_options(os::Command& command, const Source& source, const std::string& seconds) {
  // So that it also ends when whoever would kill it has been killed.
  configure(command, "http.lowSpeedLimit", "1");
  configure(command, "http.lowSpeedTime", seconds);
  if (!source.verifies_certificate) command.env.emplace_back("GIT_SSL_NO_VERIFY", "1");
  if (!source.proxy.empty())
    command.env.insert(command.env.end(), {{"http_proxy", source.proxy}, {"https_proxy", source.proxy}});
  if (source.user.empty() && source.password.empty()) return;
  // The empty one drops the user's own helpers, which might store the password. The other answers for this host alone.
  const std::string origin = source.url.substr(0, source.url.find('/', source.url.find("://") + 3));
  configure(command, "credential.helper", "");
  configure(command, fmt::format("credential.{}.helper", origin), credential_helper);
  command.env.insert(command.env.end(), {{"BRINE_GIT_USER", source.user}, {"BRINE_GIT_PASSWORD", source.password}});
}

void add_ssh_options(os::Command& command, const Source& source, const std::string& seconds,
                     const std::string& script) {
  if (source.private_key.empty()) return;  // ssh's own configuration says how to log in
  Strings words = {"ssh", "-i", shell_quote(source.private_key)};
  for (const std::string& option :
       Strings{"IdentitiesOnly=yes", "PreferredAuthentications=publickey", "ConnectTimeout=" + seconds,
               "ServerAliveInterval=" + seconds, source.passphrase.empty() ? "BatchMode=yes" : "BatchMode=no"}) {
    words.insert(words.end(), {"-o", option});
  }
  command.env.emplace_back("GIT_SSH_COMMAND", join(words, " "));
  if (source.passphrase.empty()) return;
  if (!os::exists(script)) os::write_file(script, passphrase_script, {.mode = 0700});
  // An ssh before 8.4 asks the program only when it believes that there is a display.
  command.env.insert(command.env.end(), {{"SSH_ASKPASS", script},
                                         {"SSH_ASKPASS_REQUIRE", "force"},
                                         {"DISPLAY", "none"},
                                         {"BRINE_GIT_PASSPHRASE", source.passphrase}});
}

std::string without_secrets(std::string text, const Source& source) {
  const std::string token = source.password.empty() ? source.user : "";
  const std::string proxy = contains(source.proxy, "@") ? source.proxy : "";
  for (const std::string& secret : {proxy, source.password, source.passphrase, token}) {
    if (!secret.empty()) text = replace_all(text, secret, "***");
  }
  return text;
}

}  // namespace

std::string Repository::run(const Strings& arguments, const std::string& input) const {
  std::string output;
  run(arguments, input, [&](std::string_view piece) { output += piece; });
  return output;
}

void Repository::run(const Strings& arguments, const std::string& input,
                     const std::function<void(std::string_view)>& consume) const {
  os::Command command = command_for(*this);
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  Child(command, input).finish(longest_seconds, stopping, consume);
}

void Repository::fetch(const Source& source, double timeout) const {
  os::Command command = command_for(*this);
  configure(command, "gc.auto", "0");
  configure(command, "maintenance.auto", "false");
  configure(command, "protocol.ext.allow", "never");
  configure(command, "fetch.unpackLimit", "1");  // only what keeps a pack whole reports progress to a pipe
  const std::string seconds = fmt::format("{:.0f}", std::ceil(timeout) + 1);
  if (source.url.starts_with("http://") || source.url.starts_with("https://")) {
    add_http_options(command, source, seconds);
  } else {
    add_ssh_options(command, source, seconds, os::join_path(folder, "ask-passphrase"));
  }
  command.argv.insert(command.argv.end(), {"fetch", "--progress", "--force", "--prune", "--no-tags",
                                           "--no-recurse-submodules", "--update-head-ok", "--update-shallow", "--"});
  command.argv.push_back(source.url);
  command.argv.insert(command.argv.end(), source.refspecs.begin(), source.refspecs.end());
  try {
    Child(command, "").finish(timeout, stopping, [](std::string_view) {});
  } catch (const Error& error) {
    throw Error("{}", without_secrets(error.message(), source));
  }
}

}  // namespace brine::git
