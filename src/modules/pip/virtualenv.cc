// Python's virtual environments: the states and the functions.

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/pip/pip.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/plan_once.h"
#include "modules/shared/tool.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

using namespace pip;

struct VirtualenvArgs : InstallOptions {
  std::string path;
  std::string venv_bin;
  bool system_site_packages = false;
  bool clear = false;
  std::string python;
  Value extra_search_dir;
  std::optional<bool> never_download;
  std::string prompt;
  bool with_pip = false;
  bool symlinks = false;
  bool upgrade_python = false;
  Value packages;
};

std::string python_in(const std::string& folder) { return os::join_path(folder, "bin/python"); }

std::string maker_of(Context& context, const VirtualenvArgs& args) {
  if (!args.venv_bin.empty()) return args.venv_bin;
  for (const Value& setting : {context.pillar()["venv_bin"], context.config().all()["venv_bin"]}) {
    if (setting.truthy()) return setting.str();
  }
  return os::which("virtualenv") ? "virtualenv" : "venv";
}

os::Command virtualenv_command(Context& context, const VirtualenvArgs& args, const std::string& maker) {
  if (args.symlinks || args.upgrade_python) throw Error("`symlinks` and `upgrade` are not supported by '{}'", maker);
  os::Command command = user_tool(context, {.user = args.user, .env = args.env}, {maker}, "virtualenv");
  if (!args.python.empty()) command.argv.push_back("--python=" + args.python);
  for (const std::string& folder : comma_list(args.extra_search_dir)) {
    if (!folder.empty()) command.argv.push_back("--extra-search-dir=" + folder);
  }
  if (args.never_download) command.argv.emplace_back(*args.never_download ? "--never-download" : "--download");
  return command;
}

os::Command venv_command(Context& context, const VirtualenvArgs& args, const std::string& maker) {
  if (args.extra_search_dir.truthy() || args.never_download == false) {
    throw Error("`extra_search_dir` and `never_download: False` are not supported by '{}'", maker);
  }
  const bool is_module = maker == "venv";
  if (!is_module && !args.python.empty()) throw Error("`python` is not supported by '{}'", maker);
  const std::string program = !is_module ? maker : args.python.empty() ? "python3" : args.python;
  os::Command command = user_tool(context, {.user = args.user, .env = args.env}, {program}, "python3-venv");
  if (is_module) {
    // Debian's venv fails half-way without ensurepip, and leaves what would pass for a virtualenv on the next run.
    os::Command probe = command;
    extend(probe.argv, {"-I", "-c", "import ensurepip, venv"});
    if (os::run(probe).status != 0) throw Unavailable("{} cannot make a virtualenv: install python3-venv", program);
    extend(command.argv, {"-m", "venv"});
  }
  if (args.symlinks) command.argv.emplace_back("--symlinks");
  if (args.upgrade_python) command.argv.emplace_back("--upgrade");
  return command;
}

os::Command creation_command(Context& context, const VirtualenvArgs& args) {
  const std::string maker = maker_of(context, args);
  os::Command command = contains(os::base_name(maker), "venv") ? venv_command(context, args, maker)
                                                               : virtualenv_command(context, args, maker);
  if (!args.prompt.empty()) command.argv.push_back("--prompt=" + args.prompt);
  if (args.clear) command.argv.emplace_back("--clear");
  if (args.system_site_packages) command.argv.emplace_back("--system-site-packages");
  command.argv.push_back(operand(args.path, "path"));
  return command;
}

os::Command python_command(Context& context, const VirtualenvArgs& args, const Strings& arguments) {
  const std::string python = python_in(args.path);
  if (!os::exists(python)) {
    throw Error("Path '{}' does not appear to be a virtualenv: '{}' not found.", args.path, python);
  }
  os::Command command = user_tool(context, {.user = args.user, .cwd = "/"}, {python}, "the virtualenv");
  extend(command.argv, arguments);
  return command;
}

os::CommandResult make_virtualenv(Context& context, const VirtualenvArgs& args) {
  os::CommandResult result = attempt_change(context, creation_command(context, args));
  if (result.status == 0 && args.with_pip && !os::exists(os::join_path(args.path, "bin/pip"))) {
    make_change(context, python_command(context, args, {"-m", "ensurepip", "--default-pip"}));
  }
  return result;
}

Value create(Context& context, const VirtualenvArgs& args) {
  const os::CommandResult result = make_virtualenv(context, args);
  if (result.status != 0) report_failure(context, result.status);
  return as_run_all(result);
}

struct LookupArgs : VirtualenvArgs {
  std::string package;
  std::string resource;
};

/// The names reach the code as sys.argv, so they cannot become part of it.
Value evaluate(Context& context, const LookupArgs& args, std::string_view module, std::string_view expression) {
  const std::string code = fmt::format("import sys, {} as library; print({})", module, expression);
  return rstrip(to_valid_utf8(ask_output(python_command(context, args, {"-c", code, args.package, args.resource}))));
}

Value site_packages(Context& context, const LookupArgs& args) {
  return evaluate(context, args, "sysconfig", "library.get_path('purelib')");
}

Value distribution_path(Context& context, const LookupArgs& args) {
  return evaluate(context, args, "importlib.metadata", "library.distribution(sys.argv[1]).locate_file('')");
}

Value resource_path(Context& context, const LookupArgs& args) {
  return evaluate(context, args, "importlib.resources", "library.files(sys.argv[1]) / sys.argv[2]");
}

Value resource_content(Context& context, const LookupArgs& args) {
  return evaluate(context, args, "importlib.resources", "(library.files(sys.argv[1]) / sys.argv[2]).read_text()");
}

InstallOptions pip_options(const VirtualenvArgs& args) {
  InstallOptions options = args;
  options.bin_env = args.path;
  return options;
}

/// As in Salt, this is the standard error of `python -V`, which is empty for Python 3.
std::string banner_of(Context& context, const VirtualenvArgs& args) {
  const os::CommandResult result = os::run(python_command(context, args, {"-V"}));
  if (result.status != 0) throw Error("The Python of {} does not run: {}", args.path, complaint_of(result));
  return std::string(strip(result.err));
}

Step creation(Context& context, const VirtualenvArgs& args, bool exists) {
  Step step{.apply = [&context, &args](Outcome& outcome) {
    const os::CommandResult result = make_virtualenv(context, args);
    if (result.status != 0) return outcome.fail(to_valid_utf8(strip(result.out + result.err)));
    outcome.changes.set("new", banner_of(context, args));
  }};
  if (exists) {
    step.changes = {{"cleared_packages", frozen_packages(context, pip_options(args))},
                    {"old", banner_of(context, args)}};
  }
  return step;
}

/// Salt has an empty text where there are none.
Value only_in(const Strings& lines, const Strings& others) {
  Strings own;
  for (const std::string& line : lines) {
    if (!contains(others, line)) own.push_back(Requirement{line}.shown());
  }
  return own.empty() ? Value("") : Value(own);
}

void install_packages(Context& context, const VirtualenvArgs& args, Outcome& outcome) {
  const InstallOptions options = pip_options(args);
  const Strings before = frozen_packages(context, options);
  const os::CommandResult result = install(context, options, requirements_of(args.packages));
  const Strings now = frozen_packages(context, options);
  if (now != before)
    outcome.changes.set("packages", Dict{{"new", only_in(now, before)}, {"old", only_in(before, now)}});
  if (result.status != 0) {
    outcome.fail(to_valid_utf8(fmt::format("{}\n{}\n{}", outcome.comment, rstrip(result.out), rstrip(result.err))));
  }
}

void plan_packages(Context& context, const VirtualenvArgs& args, Plan& plan) {
  const std::vector<Requirement> wanted = requirements_of(args.packages);
  if (wanted.empty() && !args.requirements.truthy()) return;
  if (plan.steps.empty()) {
    const InstallOptions options = pip_options(args);
    const Dict installed = installed_packages(context, options);
    const bool looks_complete = !args.upgrade && !args.ignore_installed &&
                                files_are_met_by(context, options, installed) &&
                                std::ranges::all_of(wanted, [&](const auto& one) { return one.is_met_by(installed); });
    if (!looks_complete) {
      plan.would = fmt::format("Virtualenv {} is already created, and its packages are set to be installed", args.path);
    } else if (args.requirements.truthy() || std::ranges::any_of(wanted, &Requirement::has_extras)) {
      // pip still runs, since only it knows what the extras and the files' packages depend on.
      plan.rehearse = [](Outcome& outcome) { outcome.result = true; };
    } else {
      return;
    }
  }
  plan.steps.push_back({.apply = [&context, &args](Outcome& outcome) { install_packages(context, args, outcome); }});
}

Plan managed(Context& context, const VirtualenvArgs& args) {
  if (!os::is_absolute(args.path)) throw Error("The virtualenv '{}' is not an absolute path", args.path);
  check_options(context, args);
  const bool exists = os::exists(python_in(args.path));
  const std::string would = fmt::format("Virtualenv {} is {}", args.path,
                                        !exists      ? "set to be created"
                                        : args.clear ? "set to be cleared"
                                                     : "already created");
  return plan_once(context, {would}, [&] {
    Plan plan{.would = would, .did = "virtualenv exists"};
    if (!exists || args.clear) {
      plan.did = args.clear ? "Cleared existing virtualenv" : "Created new virtualenv";
      plan.steps.push_back(creation(context, args, exists));
    }
    plan_packages(context, args, plan);
    return plan;
  });
}

using A = VirtualenvArgs;

Declaration<A> with_creation_options(Declaration<A> declaration) {
  return declaration
      .optional("venv_bin", &A::venv_bin, "The program; virtualenv if installed, else `venv`, Python's own.")
      .optional("system_site_packages", &A::system_site_packages, "Let it see the system's packages.")
      .inert({"distribute"}, "No virtualenv since 1.10 has it.")
      .optional("clear", &A::clear, "Empty it and start again.")
      .optional("python", &A::python, "The interpreter.")
      .optional("extra_search_dir", &A::extra_search_dir, "Folders with wheels of pip and setuptools.")
      .optional("never_download", &A::never_download, "Take pip and setuptools from this machine; False fetches them.")
      .optional("prompt", &A::prompt, "The prefix of the shell's prompt.")
      .optional("pip", &A::with_pip, "Put pip into it if it has none.")
      .optional("symlinks", &A::symlinks, "Link the interpreter; for venv.")
      .optional("upgrade", &A::upgrade_python, "Follow a Python that was upgraded in place; for venv.")
      .optional("user", &A::user, "The account that makes it.")
      .inert({"use_vt"}, "It changes only how output reaches the log.")
      .optional("saltenv", &A::saltenv, "The environment of salt:// files.")
      .optional("env", &A::env, "Environment variables, as cmd.run takes them.")
      .warns_of_unknown();
}

}  // namespace

void declare_virtualenv(Module& module) {
  with_creation_options(module.state("virtualenv.managed", &managed, "Have a virtualenv, with packages in it.")
                            .required("name", &A::path, "Its folder."))
      .optional("requirements", &A::requirements, "Requirements files, local or salt://.")
      .optional("pip_pkgs", &A::packages, "Requirements, as a list.")
      .optional("cwd", &A::cwd, "The folder that pip runs in.")
      .optional("index_url", &A::index_url, "The package index.")
      .optional("extra_index_url", &A::extra_index_url, "A further index.")
      .optional("pre_releases", &A::pre_releases, "Take pre-releases too.")
      .optional("no_deps", &A::no_deps, "Leave dependencies out.")
      .optional("pip_download_cache", &A::download_cache, "The same as `pip_cache_dir`.")
      .optional("pip_exists_action", &A::exists_action, "As `exists_action` of pip.installed.")
      .optional("pip_ignore_installed", &A::ignore_installed, "Install over what is installed.")
      .optional("proxy", &A::proxy, "The proxy.")
      .optional("env_vars", &A::env_vars, "Environment variables for pip.")
      .optional("pip_upgrade", &A::upgrade, "Take the latest versions that fit.")
      .optional("pip_no_cache_dir", &A::no_cache_dir, "Use no cache.")
      .optional("pip_cache_dir", &A::cache_dir, "The folder of pip's cache.")
      .optional("no_binary", &A::no_binary, "Packages to build from source, or :all:.")
      .optional("find_links", &A::find_links, "Pages or folders that hold packages.")
      .optional("no_index", &A::no_index, "Use no index, only `find_links`.")
      .optional("trusted_host", &A::trusted_host, "Hosts to use without a valid certificate.")
      .optional("cert", &A::cert, "A bundle of certificate authorities.")
      .optional("timeout", &A::timeout, "Seconds that pip waits for a connection.")
      .optional("extra_args", &A::extra_args, "More arguments for pip.")
      .unsupported({"use_wheel", "no_use_wheel", "pip_download", "process_dependency_links"});
  module.state_alias("virtualenv.manage", "virtualenv.managed");

  with_creation_options(
      module.function("virtualenv.create", &create, "Make a virtualenv.").required("path", &A::path, "Its folder."));
  const auto lookup = [&](std::string_view name, Value (*body)(Context&, const LookupArgs&), std::string_view doc) {
    return module.function(name, body, doc).required("venv", &A::path, "The virtualenv.");
  };
  lookup("virtualenv.get_site_packages", &site_packages, "Return the folder of a virtualenv's packages.");
  lookup("virtualenv.get_distribution_path", &distribution_path, "Return the folder that holds a distribution.")
      .required("distribution", &LookupArgs::package, "Its name.");
  lookup("virtualenv.get_resource_path", &resource_path, "Return the path of a file in a package.")
      .required("package", &LookupArgs::package, "The package, as it is imported.")
      .required("resource", &LookupArgs::resource, "The file.");
  lookup("virtualenv.get_resource_content", &resource_content, "Return the text of a file in a package.")
      .required("package", &LookupArgs::package, "The package, as it is imported.")
      .required("resource", &LookupArgs::resource, "The file.");
}

}  // namespace brine::modules
