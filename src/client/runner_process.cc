#include "client/runner_process.h"

#include <unistd.h>

#include "os/path.h"
#include "os/spawn.h"
#include "store/store.h"

namespace brine::client {

HandedRunner HandedRunner::receive() {
  const Value handed = store::unpack(os::read_all(STDIN_FILENO, "standard input"));
  return {config::Config::from(config::Role::master, handed["settings"].as_dict()), Job::from_load(handed["job"])};
}

void HandedRunner::answer(const JobResult& result, const std::string& jid) {
  os::write_all(STDOUT_FILENO, store::pack(Dict{{"return", result.value}, {"success", result.success}, {"jid", jid}}),
                "standard output");
}

RunnerProcess::RunnerProcess(const HandedRunner& runner) {
  const os::MemoryFile input(store::pack(Dict{{"settings", runner.config.all()}, {"job", runner.job.to_load()}}));
  const std::string program = os::join_path(os::dir_name(os::executable_path()), "salt-run");
  os::Command command{.argv = {program, std::string(handed_runner_flag)}, .background = !runner.job.jid.empty()};
  if (command.background) command.env = {{"SUDO_USER", ""}};  // whoever started the master did not ask for this
  pid_ = os::spawn(command, {input.descriptor(), output_.descriptor(), STDERR_FILENO});
}

RunnerProcess::Answer RunnerProcess::finish() const {
  const int status = os::wait_for(pid_);
  if (status < 0) return {fmt::format("The runner was ended by signal {} before it finished", -status)};
  const std::string packed = output_.content();
  if (packed.empty()) return {"The runner's process failed before it finished"};
  const Value answer = store::unpack(packed);
  return {answer["return"], answer["success"].truthy(), answer["jid"].str()};
}

}  // namespace brine::client
