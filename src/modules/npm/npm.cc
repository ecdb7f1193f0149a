// Node's packages, through npm: the states and the functions.

#include "base/regex.h"
#include "base/text.h"
#include "formats/json.h"
#include "function/registry.h"
#include "modules/cmd/user_tool.h"
#include "modules/shared/answer.h"
#include "modules/shared/ask_once.h"
#include "modules/shared/forecast.h"
#include "modules/shared/plan_once.h"
#include "modules/shared/source.h"

namespace brine::modules {
namespace {

struct NpmArgs : Session {
  std::string name;
  Strings packages;
  std::string registry;
  bool dry_run = false;
  bool force = false;
  std::optional<std::int64_t> depth;
};

os::Command npm(Context& context, const Session& session, const Strings& arguments) {
  os::Command command = user_tool(context, session, {"npm"}, "npm");
  extend(command.argv, arguments);
  command.env.emplace_back("npm_config_update_notifier", "false");
  return command;
}

/// On the packages of the session's folder, or on the global ones where it names none.
os::Command npm_on_packages(Context& context, const Session& session, Strings arguments, const Strings& packages) {
  if (session.cwd.empty()) arguments.emplace_back("--global");
  for (const std::string& package : packages) arguments.push_back(operand(package, "package"));
  return npm(context, session, arguments);
}

/// The object that ends npm's output, which scripts may have printed to before. None when there is none.
Value json_in(const std::string& output) {
  const std::size_t start = ("\n" + output).rfind("\n{");
  try {
    return start == std::string::npos ? Value() : formats::parse_json(std::string_view(output).substr(start));
  } catch (const Error&) {
    return {};
  }
}

/// npm ls also fails for a tree with a missing or an extra package, and lists it all the same.
Value list_packages(Context& context, const Session& session, const Strings& packages,
                    std::optional<std::int64_t> depth) {
  Strings arguments{"ls", "--json"};
  if (depth) arguments.push_back(fmt::format("--depth={}", *depth));
  return ask_once(context, {"npm", identity_of(context, session), arguments, packages}, [&]() -> Value {
    const os::CommandResult result = os::run(npm_on_packages(context, session, arguments, packages));
    const Value tree = json_in(result.out);
    if (tree["dependencies"].is_dict()) return tree["dependencies"];
    const Value& code = tree["error"]["code"];
    // ENOENT: the folder of global packages has yet to be made.
    if (tree.is_dict() && (code.is_none() || code == "ENOENT" || code == "ELSPROBLEMS")) return Dict();
    throw Error("npm failed: {}", complaint_of(result));
  });
}

Value top_packages(Context& context, const Session& session) { return list_packages(context, session, {}, 0); }

/// npm is never silent here, because then it would not say why it failed.
Value install(Context& context, const NpmArgs& args, const Strings& packages, bool dry_run) {
  os::Command command = npm_on_packages(context, args, {"install", "--json"}, packages);
  if (dry_run) extend(command.argv, {"--dry-run", "--ignore-scripts", "--no-audit"});
  if (!args.registry.empty()) command.env.emplace_back("npm_config_registry", args.registry);
  const std::string output = to_valid_utf8(dry_run ? ask_output(command) : make_change(context, command));
  const Value report = json_in(output);
  return report.is_none() ? output : report;
}

void uninstall(Context& context, const NpmArgs& args) {
  make_change(context, npm_on_packages(context, args, {"uninstall"}, {args.name}));
}

/// What npm is asked for: NAME, NAME@VERSION, NAME@RANGE, NAME@TAG, or an address or a path, which has no name.
struct Spec {
  explicit Spec(const std::string& text) : shown(holds_credentials(text) ? without_credentials(text) : text) {
    static const Regex form(R"(((?:@[\w.~-]+/)?\w[\w.~-]*)(?:@(.*))?)");
    const auto match = form.full_match(text);
    if (!match || ((*match)[2].empty() && (text.ends_with(".tgz") || text.ends_with(".tar.gz")))) return;
    name = (*match)[1];
    version = (*match)[2];
  }

  bool is_exact() const {
    static const Regex form(R"(\d+\.\d+\.\d+(-[\w.-]+)?)");
    return form.full_match(version).has_value();
  }
  bool is_range() const { return !version.empty() && contains("0123456789^~<>=*", version.substr(0, 1)); }
  /// Otherwise only installing tells whether there was anything to do.
  bool can_be_checked() const { return !name.empty() && (version.empty() || is_range()); }

  std::string shown;
  std::string name;
  std::string version;
};

bool is_installed(Context& context, const Session& session, const Spec& spec) {
  const Value found = top_packages(context, session)[spec.name]["version"];
  if (found.is_none() || !spec.can_be_checked()) return false;
  if (spec.version.empty() || found == spec.version) return true;
  return !spec.is_exact() &&
         list_packages(context, session, {spec.name + "@" + spec.version}, 0).as_dict().contains(spec.name);
}

Strings shown(const Strings& packages) {
  Strings texts;
  for (const std::string& package : packages) texts.push_back(Spec(package).shown);
  return texts;
}

void install_missing(Context& context, const NpmArgs& args, const Strings& missing, Outcome& outcome) {
  const Value before = top_packages(context, args);
  const std::string names = join(shown(missing), ", ");
  try {
    install(context, args, missing, false);
  } catch (const Error& error) {
    return outcome.fail(fmt::format("Error installing '{}': {}", names, error.message()));
  }
  for (const std::string& package : missing) {
    const Spec spec(package);
    if (spec.can_be_checked() && !is_installed(context, args, spec)) {
      return outcome.fail(fmt::format("npm reported no error, but {} is not installed", spec.shown));
    }
  }
  if (args.force || top_packages(context, args) != before) {
    outcome.changes = {{"old", List()}, {"new", shown(missing)}};
  } else {
    outcome.comment = fmt::format("Package(s) '{}' already installed", names);
  }
}

Change installation_of(const Strings& packages) {
  const std::string names = join(shown(packages), ", ");
  return {fmt::format("NPM package(s) '{}' are set to be installed", names),
          fmt::format("Package(s) '{}' successfully installed", names),
          {{"old", List()}, {"new", shown(packages)}}};
}

Plan installed(Context& context, const NpmArgs& args) {
  const Strings wanted = args.packages.empty() ? Strings{args.name} : args.packages;
  for (const std::string& package : shown(wanted)) operand(package, "package");
  return plan_once(context, installation_of(wanted), [&] {
    Strings missing;
    Strings found;
    for (const std::string& package : wanted) {
      const Spec spec(package);
      if (is_installed(context, args, spec) && !args.force) {
        found.push_back(fmt::format("{}@{}", spec.name, top_packages(context, args)[spec.name]["version"]));
      } else {
        missing.push_back(package);
      }
    }
    const std::string satisfied =
        fmt::format("Package(s) '{}' satisfied by {}", join(shown(wanted), ", "), join(found, ", "));
    if (missing.empty()) return Plan::nothing(satisfied);
    const Change change = installation_of(missing);
    return Plan::of(found.empty() ? change.would : change.would + ". " + satisfied, change.did,
                    {.forecast = change.changes, .apply = [&context, &args, missing](Outcome& outcome) {
                       install_missing(context, args, missing, outcome);
                     }});
  });
}

Plan removed(Context& context, const NpmArgs& args) {
  return without_forecast(
      plan_absent(context, [&context, &args] { return !top_packages(context, args)[args.name]["version"].is_none(); },
                  fmt::format("Package '{}' is not installed", args.name),
                  {fmt::format("Package '{}' is set to be removed", args.name),
                   fmt::format("Package '{}' was successfully removed", args.name),
                   {{args.name, "Removed"}},
                   [&context, &args] { uninstall(context, args); }}));
}

/// npm 6 has lists in its report, and later ones have counts.
bool reports_changes(const Value& report) {
  for (const char* kind : {"added", "removed", "changed", "updated", "moved"}) {
    if (report[kind].truthy()) return true;
  }
  return !report.is_dict();
}

Plan bootstrap(Context& context, const NpmArgs& args) {
  if (args.cwd.empty()) throw Error("The folder to bootstrap is empty");
  const std::string would = args.cwd + " is set to be bootstrapped";
  return plan_once(context, {would}, [&] {
    npm(context, args, {});
    Plan plan = Plan::of(would, "Directory is already bootstrapped", {.apply = [&context, &args](Outcome& outcome) {
                           if (!reports_changes(install(context, args, {}, false))) return;
                           outcome.comment = "Directory was successfully bootstrapped";
                           outcome.changes.set(args.cwd, "Bootstrapped");
                         }});
    plan.rehearse = [&context, &args](Outcome& outcome) {
      const Value report = install(context, args, {}, true);
      if (reports_changes(report)) {
        outcome.changes = {{"old", List()}, {"new", report}};
      } else {
        outcome = {.comment = args.cwd + " is already bootstrapped"};
      }
    };
    return plan;
  });
}

Value cache_list(Context& context, const NpmArgs& args) {
  Strings arguments{"cache", "ls"};
  if (!args.name.empty()) arguments.push_back(operand(args.name, "package"));
  return rstrip(to_valid_utf8(ask_output(npm(context, args, arguments))));
}

void clean_cache(Context& context, const NpmArgs& args, bool force) {
  Strings arguments{"cache", "clean"};
  if (force) arguments.emplace_back("--force");
  if (!args.name.empty()) {
    const Strings keys = split_lines(cache_list(context, args).str());
    if (keys.empty()) return;
    for (const std::string& key : keys) arguments.push_back(operand(key, "key of the cache"));
  }
  make_change(context, npm(context, args, arguments));
}

Plan cache_cleaned(Context& context, const NpmArgs& args) {
  const std::string what = args.name.empty() ? "packages" : args.name;
  return without_forecast(
      plan_absent(context, [&context, &args] { return cache_list(context, args).truthy(); },
                  args.name.empty() ? "The cache is empty" : fmt::format("Package {} is not in the cache", args.name),
                  {fmt::format("Cached {} set to be removed", what),
                   fmt::format("Cached {} successfully removed", what),
                   {{args.name.empty() ? "cache" : args.name, "Removed"}},
                   [&context, &args] { clean_cache(context, args, args.force); }}));
}

Value install_packages(Context& context, const NpmArgs& args) {
  return install(context, args, args.name.empty() ? args.packages : Strings{args.name}, args.dry_run);
}

Value list(Context& context, const NpmArgs& args) {
  return list_packages(context, args, args.name.empty() ? Strings{} : Strings{args.name}, args.depth);
}

Value cache_clean(Context& context, const NpmArgs& args) {
  return answer(context, [&] { clean_cache(context, args, args.force); });
}

Value cache_path(Context& context, const NpmArgs& args) {
  return rstrip(to_valid_utf8(ask_output(npm(context, args, {"config", "get", "cache"}))));
}

using A = NpmArgs;

constexpr std::string_view dir_doc = "The project's folder; the global packages without it.";
constexpr std::string_view user_doc = "The account that runs npm.";
constexpr std::string_view env_doc = "Environment variables for npm.";
constexpr std::string_view registry_doc = "The registry's address.";
constexpr std::string_view force_doc = "npm needs it to clear the whole cache.";
constexpr std::string_view silent_doc = "npm's report is the same either way, and its errors are always kept.";

}  // namespace

void declare_npm(Module& module) {
  module.state("npm.installed", &installed, "Have Node packages installed.")
      .required("name", &A::name, "A package, such as `pm2`, `pm2@5.3.0`, `pm2@^5` or an address.")
      .optional("pkgs", &A::packages, "Several, in place of `name`.")
      .optional("dir", &A::cwd, dir_doc)
      .optional("user", &A::user, user_doc)
      .optional("force_reinstall", &A::force, "Install again what is installed.")
      .optional("registry", &A::registry, registry_doc)
      .optional("env", &A::env, env_doc);
  module.state("npm.removed", &removed, "Have a Node package not installed.")
      .required("name", &A::name, "Its name.")
      .optional("dir", &A::cwd, dir_doc)
      .optional("user", &A::user, user_doc);
  module.state("npm.bootstrap", &bootstrap, "Have what a project's package.json asks for installed.")
      .required("name", &A::cwd, "The project's folder.")
      .optional("user", &A::user, user_doc)
      .inert({"silent"}, silent_doc);
  module.state("npm.cache_cleaned", &cache_cleaned, "Have a package, or anything, not in npm's cache.")
      .optional("name", &A::name, "The package; all of them for None.")
      .optional("user", &A::user, user_doc)
      .optional("force", &A::force, force_doc);

  module.function("npm.install", &install_packages, "Install Node packages, or what package.json asks for.")
      .optional("pkg", &A::name, "One package.")
      .optional("pkgs", &A::packages, "Or several.")
      .optional("dir", &A::cwd, dir_doc)
      .optional("runas", &A::user, user_doc)
      .optional("registry", &A::registry, registry_doc)
      .optional("env", &A::env, env_doc)
      .optional("dry_run", &A::dry_run, "Only report what would be done.")
      .inert({"silent"}, silent_doc);
  module.function("npm.uninstall", &answering<A, uninstall>, "Remove a Node package.")
      .required("pkg", &A::name, "Its name.")
      .optional("dir", &A::cwd, dir_doc)
      .optional("runas", &A::user, user_doc)
      .optional("env", &A::env, env_doc);
  module.function("npm.list", &list, "Return the installed packages.")
      .optional("pkg", &A::name, "Only this one.")
      .optional("dir", &A::cwd, dir_doc)
      .optional("runas", &A::user, user_doc)
      .optional("env", &A::env, env_doc)
      .optional("depth", &A::depth, "How many levels of dependencies to show.");
  module.function("npm.cache_clean", &cache_clean, "Clear npm's cache.")
      .optional("path", &A::name, "Only of this package.")
      .optional("runas", &A::user, user_doc)
      .optional("env", &A::env, env_doc)
      .optional("force", &A::force, force_doc);
  module.function("npm.cache_list", &cache_list, "Return the keys of npm's cache, one a line.")
      .optional("path", &A::name, "Only of this package.")
      .optional("runas", &A::user, user_doc)
      .optional("env", &A::env, env_doc);
  module.function("npm.cache_path", &cache_path, "Return the folder of npm's cache.")
      .optional("runas", &A::user, user_doc)
      .optional("env", &A::env, env_doc);
}

}  // namespace brine::modules
