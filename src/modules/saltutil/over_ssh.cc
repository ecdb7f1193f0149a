#include "modules/saltutil/over_ssh.h"

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "function/job.h"
#include "os/path.h"
#include "os/process.h"

namespace brine::modules {

Orchestrator::Replies run_over_ssh(const config::Config& config, const Orchestrator::Job& job,
                                   const std::string& roster) {
  if (!job.batch.empty() || job.subset > 0) throw Error("'batch' and 'subset' cannot be used with 'ssh'");
  Dict settings;
  if (!roster.empty()) settings.set("roster", roster);
  if (job.timeout) settings.set("ssh_timeout", *job.timeout);
  const Dict handed{{"config_dir", config.get("config_dir")},
                    {"settings", std::move(settings)},
                    {"target", job.target},
                    {"target_type", job.target_type},
                    {"function", job.function},
                    {"arguments", to_job_arguments(job.arguments)}};

  constexpr auto dialect = formats::MsgpackDialect::typed;
  const std::string program = os::join_path(os::dir_name(os::executable_path()), "salt-ssh");
  const os::CommandResult result =
      os::run({.argv = {program, std::string(handed_ssh_job_flag)}, .input = formats::write_msgpack(handed, dialect)});
  if (result.status != 0) throw Error("salt-ssh failed: {}", strip(result.err));
  if (!result.err.empty()) log::warning("salt-ssh: {}", strip(result.err));

  const Value returns = formats::parse_msgpack(result.out, dialect);
  Orchestrator::Replies replies;
  for (const Dict::Entry* entry : sorted_entries(returns.as_dict()))
    replies.replies.push_back({entry->key.str(), entry->value["value"], entry->value["retcode"].truthy()});
  return replies;
}

}  // namespace brine::modules
