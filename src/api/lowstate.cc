#include "api/lowstate.h"

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "client/rollout.h"
#include "function/job.h"
#include "messages/fields.h"
#include "messages/runner_job.h"

namespace brine::api {
namespace {

constexpr double max_number = 1e9;

/// The fields of one command, each of which is taken once.
class Command : public FieldReader {
 public:
  Command(const config::Config& settings, client::Client& connection, const Dict& fields)
      : FieldReader(fields), config(settings), master(connection) {
    // None of these may become an argument, which the job cache and events would show.
    drop({"client", "eauth", "username", "password", "token", "token_expire"});
  }

  void drop(std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) take(name);
  }

  std::optional<double> take_number(std::string_view name) {
    const Value value = take(name);
    if (value.is_none()) return std::nullopt;
    const double number = parse_float(value.str()).value_or(-1);
    if (!(number >= 0 && number <= max_number)) throw Refusal(400, fmt::format("'{}' must be a number", name));
    return number;
  }

  Args take_arguments() {
    const Value keywords = take("kwarg");
    if (keywords.truthy() && !keywords.is_dict()) throw Refusal(400, "'kwarg' must be a dictionary");
    return {to_list(take("arg")), keywords.is_dict() ? keywords.as_dict() : Dict()};
  }

  const config::Config& config;
  client::Client& master;
};

bool is_compound_call(const Value& functions, const Args& arguments) {
  const auto all_are = [](const List& items, bool (Value::*is)() const) { return std::ranges::all_of(items, is); };
  return functions.is_list() && all_are(functions.as_list(), &Value::is_string) && arguments.keywords.empty() &&
         arguments.positional.size() == functions.as_list().size() && all_are(arguments.positional, &Value::is_list);
}

Job take_job(Command& command) {
  Job job{.target = command.take("tgt"),
          .target_type = command.take_text("tgt_type", command.take_text("expr_form", "glob")),
          .function = command.take("fun"),
          .delimiter = command.take_text("delimiter", ":"),
          .metadata = command.take("metadata"),
          .returner = command.take_text("ret")};
  set_given(job.other, {{"ret_config", command.take("ret_config")}, {"ret_kwargs", command.take("ret_kwargs")}});
  if (job.target.is_none() || !job.function.truthy()) throw Refusal(400, "A command needs 'tgt' and 'fun'");
  if (job.target.is_number()) job.target = job.target.str();
  if (command.take("jid").truthy()) throw Refusal(400, "Brine does not support 'jid': the master chooses a job's id");
  Args arguments = command.take_arguments();
  if (!job.function.is_string() && !is_compound_call(job.function, arguments))
    throw Refusal(400, "'fun' must be a name, or a list of names with a list in 'arg' for each");
  job.arguments = to_job_arguments(std::move(arguments));
  return job;
}

/// A job for minions, and how its answers are awaited and shown.
struct LocalJob {
  /// Call it once the client has taken its own fields.
  explicit LocalJob(Command& command)
      : job(take_job(command)),
        patience(client::Patience::of(command.config)),
        is_full(command.take("full_return").truthy()) {
    if (const auto seconds = command.take_number("timeout"); seconds > 0) patience.timeout = *seconds;
    if (const auto seconds = command.take_number("gather_job_timeout"); seconds > 0) patience.gather = *seconds;
    // Passing over one of these would run the job on every minion at once.
    for (const char* name : {"batch", "subset"}) {
      if (command.take(name).truthy()) throw Refusal(400, fmt::format("'{0}' needs the client local_{0}", name));
    }
    for (const auto& [name, value] : command.take_rest()) {
      if (value.truthy())
        log::warning("The field {} of a command has no effect; a function's keywords belong in 'kwarg'", name.repr());
    }
  }

  Value shown(const client::Answer& answer) const {
    if (!is_full) return answer.value;
    Dict full{{"ret", answer.value}, {"retcode", answer.retcode}};
    set_given(full, {{"jid", answer.is_silent() ? "" : answer.jid}, {"out", answer.outputter}});
    return full;
  }

  Dict run(client::Client& master) const {
    client::JobFollower follower(master, patience);
    follower.start(job);
    Dict answers;
    for (const auto& [id, answer] : follower.collect()) answers.set(id, shown(answer));
    return answers;
  }

  Job job;
  client::Patience patience;
  bool is_full;
};

List run_local(Command& command) { return {LocalJob(command).run(command.master)}; }

List run_local_async(Command& command) {
  const client::Published published = command.master.publish(LocalJob(command).job, false);
  return {published.jid.empty() ? Dict() : Dict{{"jid", published.jid}, {"minions", published.minions}}};
}

List run_local_subset(Command& command) {
  const double usual = command.take_number("subset").value_or(3);
  const double count = command.take_number("sub").value_or(usual);
  if (count < 1) throw Refusal(400, "'subset' must be a number of minions");
  LocalJob local(command);
  const Strings chosen =
      client::call_roll(command.master, local.job, local.patience, static_cast<std::size_t>(count)).up;
  if (chosen.empty()) return {Dict()};
  local.job = local.job.for_minions(chosen);
  return {local.run(command.master)};
}

List run_local_batch(Command& command) {
  client::RolloutPlan plan{.wait_seconds = command.take_number("batch_wait").value_or(0),
                           .failhard = command.take("failhard").truthy()};
  try {
    plan.steps = client::RolloutPlan::parse_steps(command.take_text("batch", "10%"));
  } catch (const Error& error) {
    throw Refusal(400, error.message());
  }
  const LocalJob local(command);
  List answers;
  const auto keep = [&](const client::Answer& answer) { answers.emplace_back(Dict{{answer.id, answer.value}}); };
  const auto result = client::run_rollout(command.master, local.job, plan, local.patience, {.answered = keep});
  if (!result.unfinished.empty()) throw Error("The batch was cut short: {}", result.stop_reason);
  return answers;
}

/// SaltGUI sends its target box as `match` to every wheel function, and Salt drops it for those that have none.
bool takes_match(const std::string& wheel_function) {
  return wheel_function.starts_with("key.") &&
         !contains(Strings{"key.finger_master", "key.gen", "key.gen_accept", "key.list_all", "key.master_key_str"},
                   wheel_function);
}

/// Every field that is left over is a keyword.
Job take_runner_job(Command& command, RunnerKind kind) {
  const Value function = command.take("fun");
  if (!function.is_string() || split(function.str(), ".").size() != 2)
    throw Refusal(400, "'fun' must be a name such as jobs.list_jobs");
  command.drop({"timeout", "full_return", "print_event"});
  Args arguments = command.take_arguments();
  Dict rest = command.take_rest();
  if (kind == RunnerKind::wheel && !takes_match(function.str())) rest.erase("match");
  for (Value& argument : arguments.positional) {
    // Salt types a runner's words as salt-run does, whatever the format of the request.
    if (kind == RunnerKind::runner && argument.is_string()) argument = parse_argument(argument.as_string());
  }
  arguments.keywords.update(rest);
  return runner_job(function.str(), to_job_arguments(std::move(arguments)), kind);
}

template <RunnerKind kind>
List run_on_master(Command& command) {
  const auto timeout = command.take_number("timeout");
  const bool is_full = command.take("full_return").truthy() || kind == RunnerKind::wheel;
  Job job = take_runner_job(command, kind);
  const client::RunnerAnswer answer = command.master.run_runner(job, timeout > 0 ? timeout : std::nullopt);
  if (!is_full) return {answer.value};
  job.jid = answer.jid;
  Dict data{{"fun", job.function}, {"jid", job.jid},         {"tag", runner_tag(job)},
            {"user", answer.user}, {"return", answer.value}, {"success", answer.success}};
  if (kind == RunnerKind::wheel) return {Dict{{"tag", runner_tag(job)}, {"data", std::move(data)}}};
  Args arguments = to_args(job.arguments);
  if (!arguments.keywords.empty()) arguments.positional.emplace_back(std::move(arguments.keywords));
  data.erase("tag");
  data.set("fun_args", std::move(arguments.positional));
  return {Dict{{"tag", runner_tag(job) + "/ret"}, {"data", std::move(data)}}};
}

template <RunnerKind kind>
List start_on_master(Command& command) {
  Job job = take_runner_job(command, kind);
  job.jid = command.master.submit_runner(job);
  return {Dict{{"tag", runner_tag(job)}, {"jid", job.jid}}};
}

/// The master decides which of the remaining fields salt-ssh may be given.
List run_over_ssh(Command& command) {
  const Job job = take_job(command);
  if (!job.function.is_string()) throw Refusal(400, "The ssh client runs one function at a time");
  const auto timeout = command.take_number("timeout");
  command.drop({"full_return", "extra_filerefs", "refresh_cache", "regen_thin", "static", "verbose"});
  Dict options = command.take_rest();
  if (timeout >= 1 && !options.contains("ssh_timeout")) options.set("ssh_timeout", static_cast<int>(*timeout));
  Value returns = command.master.request("run_ssh", {{"job", job.to_load()}, {"options", options}});
  if (options.get("raw_shell").truthy()) {
    for (auto& [id, returned] : returns.edit_dict()) returned = Value(returned["return"]);
  }
  return {returns};
}

struct ClientKind {
  std::string_view name;
  List (*run)(Command& command);
};

constexpr ClientKind clients[] = {
    {"local", &run_local},
    {"local_async", &run_local_async},
    {"local_batch", &run_local_batch},
    {"local_subset", &run_local_subset},
    {"runner", &run_on_master<RunnerKind::runner>},
    {"runner_async", &start_on_master<RunnerKind::runner>},
    {"ssh", &run_over_ssh},
    {"wheel", &run_on_master<RunnerKind::wheel>},
    {"wheel_async", &start_on_master<RunnerKind::wheel>},
};

const ClientKind& enabled_client(const config::Config& config, const Dict& command) {
  const Value& given = command.get("client");
  const std::string name = given.is_string() ? given.str() : "";
  const ClientKind* found = std::ranges::find(clients, name, &ClientKind::name);
  if (found == std::end(clients)) throw Refusal(400, fmt::format("Invalid client specified: '{}'", name));
  if (!contains(to_strings(config.get("netapi_enable_clients")), name))
    throw Refusal(400, fmt::format("Client disabled: '{}'. Add it to the master's netapi_enable_clients", name));
  return *found;
}

/// Outside `arg` and `kwarg`, only what reads back the same is typed, so that an id such as 007 stays as it is. The
/// text "false" would otherwise count as true.
Value typed_field(const Value& text) {
  if (!text.is_string()) return text;
  if (text == "true" || text == "True") return true;
  if (text == "false" || text == "False") return false;
  const auto number = parse_int(text.as_string());
  return number && text == std::to_string(*number) ? Value(*number) : text;
}

Dict typed_form(Dict form) {
  for (auto& [name, value] : form) {
    if (name == "arg") {
      List arguments;
      for (const std::string& word : to_strings(value)) arguments.push_back(parse_argument(word));
      value = std::move(arguments);
    } else if (name == "kwarg") {
      value = parse_argument(value.str());
    } else if (!contains(Strings{"username", "password", "token", "tgt", "match", "mid", "id_", "data"}, name.str())) {
      value = typed_field(value);
    }
  }
  return form;
}

}  // namespace

Strings client_names() {
  Strings names;
  for (const ClientKind& kind : clients) names.emplace_back(kind.name);
  return names;
}

std::vector<Dict> read_commands(const Request& request) {
  const Value body = parse_body(request);
  if (!body.is_dict() && !body.is_list()) throw Refusal(400, "The body must be a command, or a list of them");
  std::vector<Dict> commands;
  for (const Value& command : to_list(body)) {
    if (!command.is_dict()) throw Refusal(400, "Each command must be a dictionary");
    commands.push_back(is_form(request) ? typed_form(command.as_dict()) : command.as_dict());
  }
  return commands;
}

void check_client(const config::Config& config, const Dict& command) { enabled_client(config, command); }

List run_command(const config::Config& config, client::Client& master, const Dict& command) {
  Command fields(config, master, command);
  return enabled_client(config, command).run(fields);
}

}  // namespace brine::api
