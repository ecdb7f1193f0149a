#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/docker/containers.h"
#include "modules/docker/images.h"
#include "modules/shared/tool.h"
#include "os/clock.h"
#include "os/write.h"

/// The `docker.*` functions for the engine and its containers.
namespace brine::modules {
namespace docker {
namespace {

struct FunctionArgs : ContainerArgs {
  std::string new_name;
  std::string signal;
  std::string private_port;
  std::string command;
  Dict filters;
  Value input;
  Value keep_env;
  Value since;
  Value until;
  Value tail;
  std::optional<std::int64_t> timeout;
  bool all = false;
  bool verbose = false;
  bool start = false;
  bool stop = false;
  bool volumes = false;
  bool unpause = false;
  bool with_stdout = true;
  bool with_stderr = true;
  bool timestamps = false;
  bool python_shell = true;
  bool ignore_retcode = false;
  bool ignore_already_stopped = false;
  bool fail_on_exit_status = false;
};

using A = FunctionArgs;

Value info(Context& context, const NoArgs&) { return Engine(context).get("/info"); }

Value version(Context& context, const NoArgs&) {
  Dict versions = Engine(context).get("/version").as_dict();
  for (const std::string field : {"Version", "ApiVersion"}) {
    const std::string text = versions.get(field).str();
    List numbers;
    for (const std::string& part : split(text.substr(0, text.find_first_not_of("0123456789.")), ".")) {
      if (const auto number = parse_int(part)) numbers.emplace_back(*number);
    }
    versions.set(field + "Info", Value::tuple(numbers));
  }
  return versions;
}

Value inspect_container(Context& context, const A& args) {
  return Engine(context).get(container_path(args.name, "json"));
}
Value exists(Context& context, const A& args) { return find_container(context, args.name).has_value(); }
Value state(Context& context, const A& args) { return state_of(context, args.name); }
Value pid(Context& context, const A& args) { return inspect_container(context, args)["State"]["Pid"]; }

Value inspect(Context& context, const A& args) {
  Strings paths{image_path(args.name, "json")};
  if (!contains(args.name, "/"))
    paths = {container_path(args.name, "json"), paths[0], volume_path(args.name), network_path(args.name)};
  for (const std::string& path : paths) {
    if (auto found = Engine(context).find(path)) return *found;
  }
  throw Error("Error 404: No such image/container/volume/network: {}", args.name);
}

Value ps(Context& context, const A& args) {
  const Engine engine(context);
  Dict containers =
      by_id(engine.get("/containers/json", {{"all", args.all}, {"filters", filters_of(args.filters)}}).as_list());
  for (auto& [id, container] : containers) {
    if (args.verbose) container.edit_dict().set("Info", engine.get(container_path(id.str(), "json")));
  }
  return containers;
}

Value list_containers(Context& context, const A& args) {
  Strings names;
  const Value containers = ps(context, args);
  for (const auto& [id, container] : containers.as_dict()) {
    for (const std::string& name : to_strings(container["Names"])) names.emplace_back(lstrip(name, "/"));
  }
  return sorted(names);
}

Value port(Context& context, const A& args) {
  const std::string pattern = args.private_port.empty()          ? "*"
                              : contains(args.private_port, "/") ? to_lower(args.private_port)
                                                                 : args.private_port + "/*";
  const auto mappings_of = [&](const std::string& name) {
    Dict mappings;
    for (const auto& [inner, outer] :
         entries_of(Engine(context).get(container_path(name, "json"))["NetworkSettings"]["Ports"])) {
      if (glob_match(pattern, inner.str())) mappings.set(inner, outer);
    }
    return mappings;
  };
  if (!has_glob_characters(args.name)) return mappings_of(args.name);
  A every;
  every.all = true;
  Dict by_container;
  for (const std::string& name : to_strings(list_containers(context, every))) {
    if (!contains(name, "/") && glob_match(args.name, name)) by_container.set(name, mappings_of(name));
  }
  return by_container;
}

Value top(Context& context, const A& args) {
  const Value table = Engine(context).get(container_path(args.name, "top"));
  List processes;
  for (const Value& row : to_list(table["Processes"])) {
    Dict process;
    for (const Value& cell : row.as_list()) process.set(table["Titles"].as_list().at(process.size()), cell);
    processes.emplace_back(process);
  }
  return processes;
}

Value logs(Context& context, const A& args) {
  return logs_of(context, args.name,
                 {{"stdout", args.with_stdout},
                  {"stderr", args.with_stderr},
                  {"timestamps", args.timestamps},
                  {"tail", args.tail},
                  {"since", args.since},
                  {"until", args.until}});
}

Value create(Context& context, const A& args) {
  const ContainerSpec spec = container_spec(args);
  for (const std::string& warning : spec.warnings) log::warning("{}", warning);
  const Engine engine(context, args.client_timeout);
  if (!engine.find(image_path(args.image, "json"))) pull_image(context, args.image, args.client_timeout);
  const double started = os::monotonic_time();
  Dict created =
      create_container(context, args.name, args.image, spec, endpoints_of(args.networks), args.client_timeout);
  created.set("Time_Elapsed", os::monotonic_time() - started);
  if (!args.start) return created;
  engine.post(container_path(created.get("Id").str(), "start"));
  created.set("Started", true);
  return created;
}

Value run_once(Context& context, const A& args) { return run_container(context, args); }

Value remove(Context& context, const A& args) {
  if (state_of(context, args.name) != "stopped" && !args.force && !args.stop) {
    throw Error("Container '{}' is running, use force=True to forcibly remove this container", args.name);
  }
  return List{remove_container(context, args.name, args.stop && !args.force, args.timeout, args.volumes)};
}

Value rename(Context& context, const A& args) {
  Engine(context).post(container_path(args.name, "rename"), {{"name", args.new_name}});
  return find_container(context, args.new_name).has_value();
}

Value state_now(Context& context, const A& args) {
  const auto container = Engine(context).find(container_path(args.name, "json"));
  return container ? Value(state_of(*container)) : Value();
}

/// `impossible` is the state in which the action cannot be taken.
Value change_state(Context& context, const A& args, const std::string& action, const char* expected,
                   const char* impossible) {
  const std::string before = state_of(context, args.name);
  if (before == impossible || (before == expected && action != "restart")) {
    return Dict{
        {"result", false},
        {"state", old_and_new(before, before)},
        {"comment", before == expected ? fmt::format("Container '{}' already {}", args.name, before)
                                       : fmt::format("Container '{}' is {}, cannot {}", args.name, before, action)}};
  }
  Engine(context, 0).post(container_path(args.name, action), {{"t", args.timeout ? Value(*args.timeout) : Value()}});
  const Value after = state_now(context, args);
  Dict report{{"result", after == Value(expected)}, {"state", old_and_new(before, after)}};
  if (action == "restart" && after == Value(expected)) report.set("restarted", true);
  return report;
}

Value start(Context& context, const A& args) { return change_state(context, args, "start", "running", "paused"); }
Value restart(Context& context, const A& args) { return change_state(context, args, "restart", "running", ""); }
Value kill(Context& context, const A& args) { return change_state(context, args, "kill", "stopped", ""); }
Value pause(Context& context, const A& args) { return change_state(context, args, "pause", "paused", "stopped"); }
Value unpause(Context& context, const A& args) { return change_state(context, args, "unpause", "running", "stopped"); }
Value stop(Context& context, const A& args) { return stop_container(context, args.name, args.timeout, args.unpause); }

Value send_signal(Context& context, const A& args) {
  Engine(context).post(container_path(args.name, "kill"), {{"signal", args.signal}});
  return true;
}

Value wait(Context& context, const A& args) {
  const Value before = state_now(context, args);
  if (before.is_none())
    return Dict{{"result", args.ignore_already_stopped}, {"comment", fmt::format("Container '{}' absent", args.name)}};
  const Value status = Engine(context, 0).post(container_path(args.name, "wait"))["StatusCode"];
  const bool was_stopped = before == Value("stopped");
  Dict report{
      {"result", (!was_stopped || args.ignore_already_stopped) && !(args.fail_on_exit_status && status.truthy())},
      {"state", old_and_new(before, state_now(context, args))},
      {"exit_status", status}};
  if (was_stopped) report.set("comment", fmt::format("Container '{}' already stopped", args.name));
  return report;
}

/// Through the `docker` program, since input needs a connection that is no longer HTTP.
Value run_all(Context& context, const A& args) {
  os::Command command = Engine(context).client({"exec"});
  if (!args.input.is_none()) {
    command.argv.emplace_back("--interactive");
    command.input = args.input.is_bytes() ? args.input.as_string() : args.input.str();
  }
  command.argv.push_back(operand(args.name, "container"));
  if (args.keep_env != Value(true)) {
    extend(command.argv, {"env", "-i", "PATH=/bin:/usr/bin:/sbin:/usr/sbin:/opt/bin:/usr/local/bin:/usr/local/sbin"});
    for (const std::string& name : args.keep_env.truthy() ? comma_list(args.keep_env) : Strings()) {
      if (const auto value = os::get_env(name)) command.argv.push_back(name + "=" + *value);
    }
  }
  const bool needs_shell = args.python_shell && args.command.find_first_of("|&;<>$`*?(\n") != std::string::npos;
  extend(command.argv, needs_shell ? Strings{"sh", "-c", args.command} : shell_split(args.command));
  const os::CommandResult result = attempt_change(context, command);
  if (result.status != 0 && !args.ignore_retcode) report_failure(context, result.status);
  return Dict{{"pid", result.pid},
              {"retcode", result.status},
              {"stdout", to_valid_utf8(rstrip(result.out))},
              {"stderr", to_valid_utf8(rstrip(result.err))}};
}

Value run_stdout(Context& context, const A& args) { return run_all(context, args)["stdout"]; }
Value run_stderr(Context& context, const A& args) { return run_all(context, args)["stderr"]; }
Value run_retcode(Context& context, const A& args) { return run_all(context, args)["retcode"]; }

Value run_output(Context& context, const A& args) {
  const Value result = run_all(context, args);
  return strip(result["stdout"].str() + "\n" + result["stderr"].str(), "\n");
}

struct PruneArgs {
  bool containers = false;
  bool networks = false;
  bool images = false;
  bool build = false;
  bool volumes = false;
  std::optional<bool> system;
  Dict filters;
};

Value prune(Context& context, const PruneArgs& args) {
  const bool system = args.system.value_or(!args.containers && !args.networks && !args.images && !args.build);
  Dict reports;
  for (const auto& [kind, wanted] : {std::pair{"containers", system || args.containers},
                                     {"images", system || args.images},
                                     {"networks", system || args.networks},
                                     {"build", system || args.build},
                                     {"volumes", args.volumes}}) {
    if (wanted)
      reports.set(kind,
                  Engine(context, 0).post(fmt::format("/{}/prune", kind), {{"filters", filters_of(args.filters)}}));
  }
  return reports;
}

Declaration<A> named(Declaration<A> declaration) { return declaration.required("name", &A::name, "The container."); }

Declaration<A> with_creation(Declaration<A> declaration) {
  return with_options(declaration.required("image", &A::image, "The image, which is pulled if need be.")
                          .optional("name", &A::name, "A name for the container."),
                      container_options_doc)
      .optional("networks", &A::networks, "Its networks.");
}

void declare_command(Declaration<A> declaration) {
  named(declaration)
      .required("cmd", &A::command, "The command.")
      .inert({"exec_driver"}, "It is always `docker exec`.")
      .optional("stdin", &A::input, "Its input.")
      .optional("python_shell", &A::python_shell, "Let the container's shell read pipes, variables and the like.")
      .inert({"output_loglevel", "use_vt"}, "The output is not logged.")
      .optional("ignore_retcode", &A::ignore_retcode, "Do not fail the job when the command fails.")
      .optional("keep_env", &A::keep_env, "True keeps the container's environment; names pass those of the minion.");
}

}  // namespace
}  // namespace docker

void declare_docker(Module& module) {
  using namespace docker;
  constexpr std::string_view all_doc = "Also those that do not run.";
  constexpr std::string_view timeout_doc = "Seconds that it gets to end before it is killed.";
  module.function("docker.version", &version, "Return the engine's versions.").example("salt '*' docker.version");
  module.function("docker.info", &info, "Describe the engine.");
  module.function("docker.ps", &ps, "Return the containers, by id.")
      .optional("filters", &A::filters, "Such as {label: role=web}.")
      .optional("all", &A::all, all_doc)
      .optional("verbose", &A::verbose, "Inspect each.")
      .unsupported({"host"})
      .example("salt '*' docker.ps all=True");
  module.function("docker.list_containers", &list_containers, "Return the names of the containers.")
      .optional("all", &A::all, all_doc);
  module.function("docker.inspect", &inspect, "Describe a container, image, volume or network.")
      .required("name", &A::name, "Its name or id.");
  named(module.function("docker.inspect_container", &inspect_container, "Describe a container."));
  named(module.function("docker.exists", &exists, "Return whether a container exists."));
  named(module.function("docker.state", &state, "Return running, paused or stopped."));
  named(module.function("docker.pid", &pid, "Return the id of a container's first process."));
  named(module.function("docker.top", &top, "Return a container's processes."));
  named(module.function("docker.port", &port,
                        "Return the published ports of a container, or of those that match a pattern."))
      .optional("private_port", &A::private_port, "Only this one, such as 80 or 53/udp.");
  named(module.function("docker.logs", &logs, "Return what a container has written."))
      .optional("stdout", &A::with_stdout, "With its standard output.")
      .optional("stderr", &A::with_stderr, "With its standard error.")
      .optional("timestamps", &A::timestamps, "With the time of each line.")
      .optional("tail", &A::tail, "Only so many last lines.")
      .optional("since", &A::since, "Only from then, in seconds since 1970.")
      .optional("until", &A::until, "Only until then.")
      .unsupported({"follow", "stream"});

  with_creation(module.function("docker.create", &create, "Create a container."))
      .optional("start", &A::start, "Start it too.");
  with_creation(module.function("docker.run_container", &run_once, "Run a new container, and return its output."))
      .optional("bg", &A::background, "Do not wait for it to end.")
      .optional("replace", &A::replace, "Remove a stopped container of this name first.")
      .optional("force", &A::force, "With `replace`, a running one too.");
  named(module.function("docker.rm", &remove, "Remove a container."))
      .optional("force", &A::force, "Kill it if it runs.")
      .optional("volumes", &A::volumes, "With its volumes that have no name.")
      .optional("stop", &A::stop, "Stop it if it runs.")
      .optional("timeout", &A::timeout, timeout_doc);
  named(module.function("docker.rename", &rename, "Rename a container."))
      .required("new_name", &A::new_name, "Its new name.");
  named(module.function("docker.start", &start, "Start a container."));
  named(module.function("docker.stop", &stop, "Stop a container."))
      .optional("timeout", &A::timeout, timeout_doc)
      .optional("unpause", &A::unpause, "Even if it is paused.");
  named(module.function("docker.restart", &restart, "Restart a container."))
      .optional("timeout", &A::timeout, timeout_doc);
  named(module.function("docker.kill", &kill, "Kill a container."));
  named(module.function("docker.pause", &pause, "Freeze a container."));
  named(module.function("docker.unpause", &unpause, "Let a frozen container go on."));
  module.function_alias("docker.freeze", "docker.pause");
  module.function_alias("docker.unfreeze", "docker.unpause");
  named(module.function("docker.signal", &send_signal, "Send a signal to a container."))
      .required("signal", &A::signal, "Such as SIGHUP.");
  named(module.function("docker.wait", &wait, "Wait for a container to end."))
      .optional("ignore_already_stopped", &A::ignore_already_stopped, "Succeed if it has ended already.")
      .optional("fail_on_exit_status", &A::fail_on_exit_status, "Fail unless its status is 0.");

  declare_command(module.function("docker.run", &run_output, "Run a command in a container, and return its output.")
                      .example("salt '*' docker.run web 'nginx -t'"));
  declare_command(
      module.function("docker.run_all", &run_all, "Run a command in a container, and return all about it."));
  declare_command(module.function("docker.run_stdout", &run_stdout,
                                  "Run a command in a container, and return its standard output."));
  declare_command(module.function("docker.run_stderr", &run_stderr,
                                  "Run a command in a container, and return its standard error."));
  declare_command(
      module.function("docker.retcode", &run_retcode, "Run a command in a container, and return its status."));

  module.function("docker.prune", &prune, "Remove what is not in use.")
      .optional("containers", &PruneArgs::containers, "Stopped containers.")
      .optional("networks", &PruneArgs::networks, "Networks.")
      .optional("images", &PruneArgs::images, "Images without a tag.")
      .optional("build", &PruneArgs::build, "The cache of builds.")
      .optional("volumes", &PruneArgs::volumes, "Volumes.")
      .optional("system", &PruneArgs::system, "The first four, which is the default when none of them is named.")
      .keywords("filters", &PruneArgs::filters, "Such as until=24h or label=stale.");
}

}  // namespace brine::modules
