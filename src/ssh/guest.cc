#include "ssh/guest.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "function/job.h"
#include "function/sources.h"
#include "minion/session/remote_files.h"
#include "minion/session/remote_pillar.h"
#include "modules/catalog.h"
#include "modules/grains/load.h"
#include "os/events.h"
#include "os/files.h"
#include "os/forked_task.h"
#include "os/memory_file.h"
#include "os/path.h"
#include "os/process.h"
#include "os/sockets.h"
#include "os/write.h"
#include "python/attachment.h"
#include "ssh/channel.h"

/// The job runs in a child. Its requests, and those of its `parallel` states, come through a socket to the first
/// process, which alone holds the connection: so they take turns, and nothing that a job prints or starts can disturb
/// it.
namespace brine::ssh {
namespace {

constexpr auto dialect = formats::MsgpackDialect::typed;

Channel blocking_channel(const os::Descriptor& socket) {
  fcntl(socket.get(), F_SETFL, fcntl(socket.get(), F_GETFL) & ~O_NONBLOCK);
  return {socket.get(), socket.get()};
}

class RelayedLink : public MasterLink {
 public:
  explicit RelayedLink(std::string socket_path) : socket_path_(std::move(socket_path)) {}

  Value request(std::string_view command, Dict fields) override {
    std::optional<Value> answer;
    if (const auto socket = os::connect_unix(socket_path_)) {
      Channel channel = blocking_channel(*socket);
      channel.send(Dict{{"command", command}, {"load", std::move(fields)}});
      answer = channel.receive();
    }
    if (!answer) throw Error("The connection to salt-ssh has ended");
    if (const Value& error = (*answer)["error"]; !error.is_none()) throw Error("{}", error);
    return (*answer)["value"];
  }

 private:
  std::string socket_path_;
};

/// Several names of a roster may be one machine. Each has its own files, locks and grains file.
std::string folder_name(const std::string& id) {
  constexpr std::size_t longest = 200;
  const bool is_plain = id.size() <= longest && !id.starts_with('.') && !contains(id, "/");
  return is_plain ? id : hex_digest("sha256", id);
}

config::Config settings_for(const Value& job, const std::string& cache_folder) {
  const std::string folder = os::join_path(cache_folder, folder_name(job["settings"]["id"].str()));
  os::make_directories(folder, {.mode = 0700});
  Dict settings{{"cachedir", folder}, {"config_dir", folder}, {"__cli", "salt-ssh"}};
  settings.set("undo_journal", false);  // it would keep on the host what a file once had from the pillar
  settings.update(job["settings"].as_dict());
  settings.update({{"file_client", "remote"}, {"master_type", "str"}});
  return config::Config::from(config::Role::minion, settings);
}

/// Nobody syncs a host beforehand, so it is done whenever the tree has code of its own, or had.
void sync_own_code(const Value& job, const config::Config& config, const Services& services) {
  if (!job["has_own_code"].truthy() && !os::exists(os::join_path(config.text("cachedir"), "extmods"))) return;
  Context context(config, services);
  const python::Attachment own_code(context);
  context.call("saltutil.sync_all", {.keywords = {{"refresh", false}}});
}

Value run_job(const Value& job, const std::string& cache_folder, const std::string& socket_path) {
  if (job["path"].truthy())
    os::set_env("PATH", replace_all(job["path"].str(), "$PATH", os::get_env("PATH").value_or("")));
  // A bash that takes itself for sshd's first child reads ~/.bashrc, which the commands of a minion never do.
  if (parse_int(os::get_env("SHLVL").value_or("")).value_or(0) < 1) os::set_env("SHLVL", "1");
  if (job["umask"].is_int()) os::set_umask(static_cast<unsigned>(job["umask"].as_int()));
  const config::Config config = settings_for(job, cache_folder);
  log::set_console_level(log::parse_level(config.text("log_level")));

  RelayedLink link(socket_path);
  minion::RemoteFiles files(config, link, true);
  minion::RemotePillar pillar(files.link());
  const Services services{.registry = &modules::catalog(),
                          .files = &files,
                          .pillar = &pillar,
                          .master = &link,
                          .load_grains = &modules::load_grains};
  sync_own_code(job, config, services);
  Context context(config, services);
  const python::Attachment own_code(context);
  const JobResult result = run_function(context, job["function"].as_string(), job["arguments"].as_list());
  return Dict{{"value", result.value}, {"retcode", result.retcode}, {"outputter", result.outputter}};
}

void leave_connection(const os::MemoryFile& output) {
  const os::Descriptor null(open("/dev/null", O_RDONLY | O_CLOEXEC));
  if (dup2(null.get(), STDIN_FILENO) < 0 || dup2(output.descriptor(), STDOUT_FILENO) < 0 ||
      dup2(output.descriptor(), STDERR_FILENO) < 0) {
    os::throw_errno("redirect", "the output of the job");
  }
}

/// False when the connection has ended.
bool relay_request(const os::Descriptor& listener, Channel& connection) {
  const auto socket = os::accept_connection(listener);
  if (!socket) return true;
  Channel asker = blocking_channel(*socket);
  const auto request = asker.receive();
  if (!request) return true;
  connection.send(*request);
  const auto answer = connection.receive();
  if (!answer) return false;
  try {
    asker.send(*answer);
  } catch (const Error&) {
    return true;  // whoever asked has died, which the job's result will tell
  }
  return true;
}

}  // namespace

int serve_as_guest(const std::string& cache_folder) {
  Channel connection(STDIN_FILENO, STDOUT_FILENO);
  connection.write(fmt::format("{}ready\n", line_mark));
  const std::optional<Value> job = connection.receive();
  if (!job) return 1;

  const os::TemporaryDirectory private_folder;
  const std::string socket_path = os::join_path(private_folder.path(), "relay");
  const os::Descriptor listener = os::listen_unix(socket_path, 0600);
  const os::MemoryFile output;
  os::ForkedTask task([&] {
    leave_connection(output);
    return formats::write_msgpack(run_job(*job, cache_folder, socket_path), dialect);
  });
  while (!os::wait_readable({task.descriptor(), listener.get()}, std::nullopt).front()) {
    if (!relay_request(listener, connection)) return 1;
  }

  Value result;
  try {
    result = formats::parse_msgpack(task.finish(), dialect);
  } catch (const Error& error) {
    result = Dict{{"value", "ERROR: " + error.message()}, {"retcode", 1}};
  }
  connection.send(Dict{{"result", result}, {"log", to_valid_utf8(output.content())}});
  return 0;
}

}  // namespace brine::ssh
