// Jobs over ssh for those who may not run salt-ssh themselves. The salt-ssh beside the master does the work.

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "master/control/control_commands.h"
#include "modules/saltutil/over_ssh.h"
#include "os/path.h"
#include "os/process.h"

namespace brine::master {
namespace {

/// A request chooses only from these. The rest of salt-ssh's settings name files or programs on the master.
struct SshOption {
  std::string_view name;
  std::string_view pattern;  // of its text; empty for a flag
};

constexpr std::string_view number_pattern = "[0-9]{1,5}";
constexpr std::string_view user_pattern = "[A-Za-z0-9_][A-Za-z0-9_.@-]{0,99}";
constexpr SshOption ssh_options[] = {
    {"ssh_user", user_pattern},
    {"ssh_sudo_user", user_pattern},
    {"ssh_passwd", "[^\\x00\\n]*"},
    {"ssh_port", number_pattern},
    {"ssh_timeout", number_pattern},
    {"ssh_max_procs", "[1-9][0-9]?"},
    {"ssh_sudo", ""},
    {"ssh_wipe", ""},
    {"ssh_identities_only", ""},
    {"ignore_host_keys", ""},
    {"raw_shell", ""},
};

void check_options(const Dict& options) {
  for (const auto& [name, value] : options) {
    const auto* option = std::ranges::find(ssh_options, name.str(), &SshOption::name);
    if (option == std::end(ssh_options))
      throw client::BadRequest("The ssh client does not take {}; the master's settings and roster decide", name.repr());
    if (option->pattern.empty() ? !value.is_bool() : !Regex(option->pattern).full_match(value.str()))
      throw client::BadRequest("The value of '{}' is not allowed", name);
  }
}

Value ask_salt_ssh(const Dict& handed) {
  constexpr auto dialect = formats::MsgpackDialect::typed;
  const std::string program = os::join_path(os::dir_name(os::executable_path()), "salt-ssh");
  const os::CommandResult result = os::run(
      {.argv = {program, std::string(modules::handed_ssh_job_flag)}, .input = formats::write_msgpack(handed, dialect)});
  if (result.status != 0) throw Error("salt-ssh failed: {}", strip(result.err));
  return formats::parse_msgpack(result.out, dialect);
}

/// A host has a name and nothing else, so a rule about grains or pillar covers none.
Strings hosts_of_rule(const config::Config& config, const std::string& rule, Strings hosts) {
  const match::Target target = parse_target(config, {rule, "compound"});
  if (target.reads_grains() || target.reads_pillar()) return {};
  const Value nothing = Dict();
  std::erase_if(hosts, [&](const std::string& id) { return !target.matches({id, nothing, nothing}); });
  return hosts;
}

void keep_return(Core& core, const JobReturn& returned) {
  const Value load = returned.to_load();
  const changes::Record record(returned);
  core.recorder.write([&](store::Store& store) {
    const std::int64_t now = store_time();
    if (store.add_return(returned.jid, returned.minion, store::pack(load), now))
      core.historian.write(store, record, now);
  });
  core.events.fire({return_tag(returned.jid, returned.minion), load});
}

}  // namespace

Value ControlCommands::run_ssh(const Value& request) {
  const JobOrder order = order_of(request);
  Dict options = request["options"].as_dict();
  check_options(options);
  const config::Config settings = core_.permissions();
  Job job{order.job.target, order.job.target_type, order.job.function.as_string(), order.job.arguments};
  job.user = order.job.user;

  Dict handed{{"config_dir", core_.config.get("config_dir")},
              {"target", job.target},
              {"target_type", job.target_type},
              {"function", job.function},
              {"arguments", job.arguments},
              {"accepts_unknown_keys", options.get("ignore_host_keys")}};
  if (options.get("raw_shell").truthy()) {
    if (!settings.flag("netapi_allow_raw_shell")) throw NotAuthorized("Raw shell option not allowed.");
    Strings words = to_strings(job.arguments);
    words.insert(words.begin(), job.function.str());
    // A rule such as `test.*` would also match the command "test.ping; reboot".
    job.function = "cmd.run";
    job.arguments = {join(words, " ")};
    handed.update({{"function", ""}, {"arguments", List()}, {"shell_command", job.arguments.front()}});
  }
  options.erase("ignore_host_keys");
  options.erase("raw_shell");
  handed.set("settings", std::move(options));

  const auto authorize = [&](const Strings& hosts) {
    const auto resolve = [&](const std::string& rule) { return hosts_of_rule(settings, rule, hosts); };
    if (may_publish(settings, job, order.rules, hosts, resolve)) return;
    ++core_.metrics.refused_commands;
    throw NotAuthorized("Authorization error occurred: '{}' may not run {} on this target", job.user, job.function);
  };
  authorize({});  // reading a roster may run programs, so not for somebody who may run this nowhere
  Dict question = handed;
  question.set("lists_hosts", true);
  const Strings hosts = sorted(to_strings(ask_salt_ssh(question)));
  authorize(hosts);
  if (hosts.empty()) return Dict();

  store::JobRecord record{job, hosts};
  core_.recorder.write([&](store::Store& store) { add_with_new_jid(store, record); });
  Dict announcement = record.job.to_load();
  announcement.set("minions", hosts);
  core_.events.fire(job_tag(record.job.jid, "new"), std::move(announcement));

  handed.set("hosts", hosts);
  const Value answers = ask_salt_ssh(handed);
  Dict returns;
  for (const auto& [id, answer] : answers.as_dict()) {
    const JobReturn returned{.jid = record.job.jid,
                             .minion = id.str(),
                             .value = answer["value"],
                             .retcode = answer["retcode"],
                             .success = !answer["retcode"].truthy(),
                             .function = job.function,
                             .arguments = job.arguments,
                             .other = {{"user", job.user}}};
    keep_return(core_, returned);
    returns.set(id, returned.to_load());
  }
  return returns;
}

}  // namespace brine::master
