#include <utility>

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/docker/compare.h"
#include "modules/docker/containers.h"
#include "modules/docker/images.h"
#include "modules/shared/plan_once.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace docker {
namespace {

struct StateArgs : ContainerArgs {
  std::string watch_action = "force";
  bool start = true;
  std::optional<std::int64_t> shutdown_timeout;
  Strings containers;
  bool unpause = false;
  bool error_on_absent = true;
  std::string function;
  Value low_state;
};

using A = StateArgs;

/// As Salt joins them: the last of several ends with a full stop.
std::string sentences(const Strings& comments) { return join(comments, ". ") + (comments.size() > 1 ? "." : ""); }

void require_networks(Context& context, const Dict& endpoints) {
  Strings missing;
  for (const std::string& name : sorted(endpoints.key_names())) {
    const auto network = Engine(context).find(network_path(name));
    if (!network || (*network)["Name"] != Value(name)) missing.push_back(name);
  }
  if (!missing.empty()) throw Unavailable("The following networks are not present: {}", join(missing, ", "));
}

/// What is done to a container although it is as wanted.
enum class Extra { nothing, replace, signal };

/// One look at a container, and what follows from it for `running`.
class Running {
 public:
  Running(Context& context, const A& args, Extra extra)
      : context_(context),
        args_(args),
        extra_(extra),
        spec_(container_spec(args)),
        endpoints_(endpoints_of(args.networks)) {
    require_networks(context, endpoints_);
    const Engine engine(context, args.client_timeout);
    image_ = engine.find(image_path(args.image, "json")).value_or(Value());
    container_ = find_container(context, args.name).value_or(Value());
    if (!exists()) {
      network_changes_ = network_differences({}, default_networks(), wanted_networks());
      return;
    }
    if (extra != Extra::replace && !has_other_image())
      differences_ = container_differences(engine, container_, image_, spec_);
    network_changes_ = network_differences(container_, joined_networks(container_), wanted_networks());
  }

  Plan plan() const {
    const std::string unchanged = fmt::format("Container '{}' is already configured as specified", args_.name);
    const bool is_current = !is_replaced() && network_changes_.empty() && extra_ == Extra::nothing;
    Plan plan = is_current && !is_started()
                    ? Plan::nothing(unchanged)
                    : Plan::of(forecast_comment(unchanged), {},
                               {.forecast = forecast(), .apply = [self = *this, unchanged](Outcome& outcome) {
                                  self.apply(unchanged, outcome);
                                }});
    plan.warnings = spec_.warnings;
    return plan;
  }

 private:
  bool exists() const { return !container_.is_none(); }
  bool has_other_image() const { return container_["Image"] != image_["Id"]; }
  bool is_replaced() const {
    return !exists() || extra_ == Extra::replace || has_other_image() || !differences_.empty();
  }
  /// As in Salt, a new container is started once whatever `start` says.
  bool is_started() const { return !exists() || (args_.start && (is_replaced() || state_of(container_) != "running")); }

  static Dict joined_networks(const Value& container) { return entries_of(container["NetworkSettings"]["Networks"]); }

  Dict wanted_networks() const { return endpoints_.empty() ? default_networks() : endpoints_; }

  /// Those that a new container is put in.
  Dict default_networks() const {
    const Value& mode = spec_.host.get("NetworkMode");
    if (mode.str().starts_with("container:")) return {};
    if (spec_.config.get("NetworkDisabled").truthy()) return joined_networks(container_);
    if (!mode.truthy() || mode == Value("default")) return {{"bridge", Dict()}};
    const auto network = Engine(context_).find(network_path(mode.str()));  // the mode may be its id
    return {{network ? (*network)["Name"] : mode, Dict()}};
  }

  Dict differing() const {
    Dict sections = differences_;
    if (!network_changes_.empty()) sections.set("Networks", network_changes_);
    return sections.empty() ? Dict() : Dict{{"container", sections}};
  }

  Dict forecast() const {
    if (extra_ == Extra::replace) return {{"forced_update", true}};
    if (!exists() || has_other_image()) {
      return {{"image", old_and_new(container_["Image"], image_.is_none() ? Value(false) : image_["Id"])}};
    }
    return differing();
  }

  std::string forecast_comment(const std::string& unchanged) const {
    if (is_replaced()) return fmt::format("Container '{}' would be {}", args_.name, exists() ? "replaced" : "created");
    Strings comments{extra_ == Extra::signal ? fmt::format("Signal {} would be sent to container", args_.watch_action)
                                             : unchanged};
    if (!network_changes_.empty()) comments.emplace_back("Network configuration would be updated");
    if (is_started()) comments.emplace_back("Container would be started");
    return sentences(comments);
  }

  /// The old container goes only once the engine has accepted the new one.
  void create(Strings& comments, Outcome& outcome) const {
    if (image_.is_none()) outcome.changes.set("image", pull_image(context_, args_.image, args_.client_timeout));
    const Dict created =
        create_container(context_, exists() ? "" : args_.name, args_.image, spec_, endpoints_, args_.client_timeout);
    extend(outcome.warnings, to_strings(created.get("Warnings")));
    const std::string id = created.get("Id").str();
    Dict ids;
    if (exists()) {
      try {
        ids.set("removed", List{remove_container(context_, container_["Id"].str(), true, args_.shutdown_timeout)});
      } catch (const Error&) {
        remove_container(context_, id, false, {}, true);
        throw;
      }
      outcome.changes.set("container_id", ids);
      Engine(context_).post(container_path(id, "rename"), {{"name", args_.name}});
    }
    ids.set("added", id);
    outcome.changes.set("container_id", ids);
    comments.push_back(fmt::format("{} container '{}'", exists() ? "Replaced" : "Created", args_.name));
  }

  void rejoin_networks(Strings& comments) const {
    const Dict wanted = wanted_networks();
    for (const std::string& network : network_changes_.key_names()) {
      const bool leaves = joined_networks(container_).contains(network);
      if (leaves) disconnect(context_, args_.name, network);
      if (wanted.contains(network)) connect(context_, args_.name, network, wanted.get(network));
      comments.push_back(!wanted.contains(network) ? fmt::format("Disconnected from network '{}'", network)
                         : leaves ? fmt::format("Reconnected to network '{}' with updated configuration", network)
                                  : fmt::format("Connected to network '{}'", network));
    }
  }

  void apply(const std::string& unchanged, Outcome& outcome) const {
    const Engine engine(context_, args_.client_timeout);
    Strings comments;
    if (is_replaced()) {
      create(comments, outcome);
    } else if (extra_ == Extra::signal && state_of(container_) != "stopped") {
      engine.post(container_path(args_.name, "kill"), {{"signal", args_.watch_action}});
      outcome.changes.set("signal", args_.watch_action);
      comments.push_back(fmt::format("Sent signal {} to container", args_.watch_action));
    } else {
      comments.push_back(unchanged);
    }
    if (!is_replaced()) rejoin_networks(comments);
    outcome.changes.update(differing());
    if (is_started()) {
      const bool is_paused = !is_replaced() && state_of(container_) == "paused";
      try {
        engine.post(container_path(args_.name, is_paused ? "unpause" : "start"));
      } catch (const Refusal& refusal) {
        comments.push_back(fmt::format("Failed to start container '{}': '{}'", args_.name, refusal.message()));
        return outcome.fail(sentences(comments));
      }
    }
    report_end(comments, outcome);
  }

  void report_end(Strings comments, Outcome& outcome) const {
    const Value now = find_container(context_, args_.name).value_or(Value());
    const Value before = exists() ? Value(state_of(container_)) : Value();
    const Value after = state_of(now);
    if (before != after) outcome.changes.set("state", old_and_new(before, after));
    if (before != after && exists()) comments.push_back(fmt::format("State changed from '{}' to '{}'", before, after));
    if (exists() && now["Image"] != container_["Image"]) {
      outcome.changes.set("image", old_and_new(container_["Image"], now["Image"]));
      comments.emplace_back("Container has a new image");
    }
    if (args_.start && after != Value("running")) {
      outcome.result = false;
      comments.emplace_back("Container is not running");
    }
    outcome.comment = sentences(comments);
  }

  Context& context_;
  const A& args_;
  Extra extra_;
  ContainerSpec spec_;
  Dict endpoints_;
  Value image_;      // None when it has yet to be pulled
  Value container_;  // None when there is none
  Dict differences_;
  Dict network_changes_;
};

Plan plan_running(Context& context, const A& args, Extra extra) {
  if (args.image.empty()) throw Error("The 'image' argument is required");
  return plan_with_tool(context, {.would = fmt::format("Container '{}' would be created", args.name)},
                        [&context, &args, extra]() mutable {
                          return Running(context, args, std::exchange(extra, Extra::nothing)).plan();
                        });
}

Plan running(Context& context, const A& args) {
  return plan_running(context, args, args.force ? Extra::replace : Extra::nothing);
}

Plan run(Context& context, const A& args) {
  if (args.image.empty()) throw Error("The 'image' argument is required");
  for (const char* option : {"watch_action", "start", "shutdown_timeout", "follow"}) {
    if (args.options.contains(option)) throw Error("The '{}' argument is not supported", option);
  }
  Plan plan = Plan::of(args.background ? "Container would be run in the background" : "Container would be run",
                       "Container was run in the background", {.apply = [&context, &args](Outcome& outcome) {
                         outcome.changes = run_container(context, args);
                         if (args.background) return;
                         const Value status = outcome.changes.get("ExitCode");
                         outcome.result = !status.truthy() || args.low_state["failhard"] == Value(false);
                         outcome.comment = fmt::format("Container ran and exited with a return code of {}", status);
                       }});
  plan.warnings = container_spec(args).warnings;
  return plan;
}

Plan plan_stopped(Context& context, const A& args, const Strings& targets) {
  Strings absent;
  Strings paused;
  Strings active;
  for (const std::string& name : targets) {
    const auto container = find_container(context, name);
    if (!container) absent.push_back(name);
    if (container && state_of(*container) == "paused") paused.push_back(name);
    if (container && state_of(*container) != "stopped") active.push_back(name);
  }
  if (args.error_on_absent && !absent.empty())
    throw Error("The following container(s) are absent: {}", join(absent, ", "));
  if (!args.unpause && !paused.empty()) throw Error("The following container(s) are paused: {}", join(paused, ", "));
  if (active.empty()) {
    return Plan::nothing(
        fmt::format("{} {}not running",
                    targets.size() == 1 ? fmt::format("Container '{}' is", targets[0]) : "All specified containers are",
                    absent.empty() ? "" : "absent or "));
  }
  return Plan::of("The following container(s) will be stopped: " + join(active, ", "),
                  "The following container(s) were stopped: " + join(active, ", "),
                  {.apply = [&context, &args, active](Outcome& outcome) {
                    for (const std::string& name : active) {
                      const Dict report = stop_container(context, name, args.shutdown_timeout, args.unpause);
                      if (report.get("state")["new"] == Value("running"))
                        throw Error("Failed to stop container '{}'", name);
                      outcome.changes.set(name, report);
                    }
                  }});
}

Plan stopped(Context& context, const A& args) {
  const Strings targets = args.containers.empty() ? Strings{args.name} : args.containers;
  // The step sees each one stop. Planning again would miss those that `auto_remove` has taken away.
  return plan_once(context, {.would = "The following container(s) will be stopped: " + join(targets, ", ")},
                   [&context, &args, targets] { return plan_stopped(context, args, targets); });
}

Plan absent(Context& context, const A& args) {
  const std::string would = fmt::format("Container '{}' will be removed", args.name);
  return plan_with_tool(context, {.would = would}, [&context, &args, would] {
    const auto container = find_container(context, args.name);
    if (!container) return Plan::nothing(fmt::format("Container '{}' does not exist", args.name));
    const bool is_active = state_of(*container) != "stopped";
    if (is_active && !args.force) throw Error("Container is running, set force to True to forcibly remove it");
    return Plan::of(would, fmt::format("{} removed container '{}'", is_active ? "Forcibly" : "Successfully", args.name),
                    {.changes = {{"removed", List{(*container)["Id"]}}},
                     .forecast = Dict(),
                     .apply = [&context, &args](Outcome&) { remove_container(context, args.name, false); }});
  });
}

Plan mod_watch(Context& context, const A& args) {
  if (args.function == "running")
    return plan_running(context, args, args.watch_action == "force" ? Extra::replace : Extra::signal);
  if (args.function == "stopped") return stopped(context, args);
  if (args.function == "run") return run(context, args);
  throw Error("watch requisite is not implemented for {}", args.function);
}

Declaration<A> with_container(Declaration<A> declaration) {
  return with_options(declaration.required("name", &A::name, "The container.")
                          .optional("image", &A::image, "Its image, which is pulled if need be."),
                      container_options_doc)
      .optional("networks", &A::networks, "Its networks, each perhaps with aliases, links or an ipv4_address.");
}

constexpr std::string_view shutdown_doc = "Seconds that it gets to end before it is killed.";

Declaration<A> with_running(Declaration<A> declaration) {
  return declaration
      .optional("watch_action", &A::watch_action, "After a watched change: `force` to replace it, or a signal to send.")
      .optional("start", &A::start, "Start a container that exists and is not running.")
      .optional("shutdown_timeout", &A::shutdown_timeout, shutdown_doc);
}

Declaration<A> with_run(Declaration<A> declaration) {
  return declaration.optional("bg", &A::background, "Do not wait for it to end.")
      .optional("replace", &A::replace, "Remove a stopped container of this name first.")
      .optional("force", &A::force, "With `replace`, a running one too.")
      .optional("__low__", &A::low_state, "With `failhard: False`, any exit status is a success.");
}

Declaration<A> with_stopping(Declaration<A> declaration) {
  return declaration.optional("containers", &A::containers, "Several containers, in place of `name`.")
      .optional("unpause", &A::unpause, "Stop a paused one too.")
      .optional("error_on_absent", &A::error_on_absent, "Fail for one that does not exist.");
}

}  // namespace
}  // namespace docker

void declare_docker_container(Module& module) {
  using namespace docker;
  with_running(with_container(module.state("docker_container.running", &running,
                                           "Have a container run, and replace one that differs.")))
      .optional("force", &A::force, "Replace it in any case.")
      .example("web:\n  docker_container.running:\n    - image: nginx:1.27\n    - port_bindings: ['80:80']");
  with_run(with_container(module.state("docker_container.run", &run, "Run a container once.")))
      .example(
          "migrate:\n  docker_container.run:\n    - image: app:2\n    - command: migrate\n    - auto_remove: True");
  with_stopping(module.state("docker_container.stopped", &stopped, "Have containers stopped.")
                    .optional("name", &A::name, "The container."))
      .optional("shutdown_timeout", &A::shutdown_timeout, shutdown_doc)
      .warns_of_unknown()
      .example("web:\n  docker_container.stopped");
  module.state("docker_container.absent", &absent, "Remove a container.")
      .required("name", &A::name, "The container.")
      .optional("force", &A::force, "Even while it runs.")
      .example("web:\n  docker_container.absent:\n    - force: True");
  with_stopping(
      with_run(with_running(with_container(module.state(
          "docker_container.mod_watch", &mod_watch, "Replace, signal or run a container after a watched change.")))))
      .optional("sfun", &A::function, "The watching state's function.");
}

}  // namespace brine::modules
