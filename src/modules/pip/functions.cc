// The execution functions of pip.

#include "base/text.h"
#include "function/registry.h"
#include "modules/pip/pip.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

using namespace pip;

struct PipArgs : InstallOptions {
  Value packages;
  std::string name;
  bool include_alpha = false;
  bool include_beta = false;
  bool include_rc = false;
};

Value report(Context& context, const os::CommandResult& result) {
  if (result.status != 0) report_failure(context, result.status);
  return as_run_all(result);
}

Value install_packages(Context& context, const PipArgs& args) {
  if (!args.packages.truthy() && !args.requirements.truthy() && !args.editable.truthy()) {
    return Dict{{"retcode", 0}, {"stdout", "No packages to install."}};
  }
  return report(context, install(context, args, requirements_of(args.packages)));
}

Value uninstall_packages(Context& context, const PipArgs& args) {
  return report(context, uninstall(context, args, requirements_of(args.packages)));
}

Value freeze(Context& context, const PipArgs& args) { return frozen_packages(context, args); }

Value list(Context& context, const PipArgs& args) {
  Dict matching;
  for (const auto& [name, version] : installed_packages(context, args)) {
    if (name.str().starts_with(normal_name(args.name))) matching.set(name, version);
  }
  return matching;
}

Value version(Context& context, const PipArgs& args) {
  const Strings words = split_words(ask_pip(context, args, {"--version"}));
  return words.size() > 1 ? Value(words[1]) : Value();
}

Value normalize(Context&, const PipArgs& args) { return normal_name(args.name); }
Value list_upgrades(Context& context, const PipArgs& args) { return outdated_packages(context, args); }

Value is_installed(Context& context, const PipArgs& args) {
  return installed_packages(context, args).contains(normal_name(args.name));
}

Value upgrade_available(Context& context, const PipArgs& args) {
  for (const std::string& name : outdated_packages(context, args).key_names()) {
    if (normal_name(name) == normal_name(args.name)) return true;
  }
  return false;
}

Value upgrade(Context& context, const PipArgs& args) { return upgrade_all(context, args); }

Value list_all_versions(Context& context, const PipArgs& args) {
  std::optional<Strings> versions = available_versions(context, args, args.name);
  if (!versions) throw Error("Listing versions needs pip 21.2 or later");
  std::erase_if(*versions, [&](const std::string& candidate) {
    const std::string kind = prerelease_kind(candidate);
    return !(kind.empty() || (kind == "a" && args.include_alpha) || (kind == "b" && args.include_beta) ||
             (kind == "rc" && args.include_rc));
  });
  return versions->empty() ? Value() : Value(*versions);
}

constexpr std::string_view bin_env_doc = "A virtualenv, a Python or a pip; python3 without it.";
constexpr std::string_view user_doc = "The account that runs pip.";
constexpr std::string_view cwd_doc = "The folder to run in.";
constexpr std::string_view use_vt_doc = "It changes only how output reaches the log.";

Declaration<PipArgs> with_environment(Declaration<PipArgs> declaration) {
  return declaration.optional("bin_env", &PipArgs::bin_env, bin_env_doc)
      .optional("user", &PipArgs::user, user_doc)
      .optional("cwd", &PipArgs::cwd, cwd_doc);
}

}  // namespace

void declare_pip_functions(Module& module) {
  declare_install_options(module.function("pip.install", &install_packages, "Install Python packages.")
                              .optional("pkgs", &PipArgs::packages, "Requirements, as a list or separated by commas."))
      .example("salt '*' pip.install 'django>=4' bin_env=/srv/app/venv");
  module.function("pip.uninstall", &uninstall_packages, "Remove Python packages.")
      .optional("pkgs", &PipArgs::packages, "Their names, as a list or separated by commas.")
      .optional("requirements", &PipArgs::requirements, "Requirements files that list them.")
      .optional("bin_env", &PipArgs::bin_env, bin_env_doc)
      .optional("log", &PipArgs::log, "A file for pip's full log.")
      .optional("proxy", &PipArgs::proxy, "The proxy.")
      .optional("timeout", &PipArgs::timeout, "Seconds to wait for a connection.")
      .optional("user", &PipArgs::user, user_doc)
      .optional("cwd", &PipArgs::cwd, cwd_doc)
      .optional("saltenv", &PipArgs::saltenv, "The environment of salt:// files.")
      .inert({"use_vt"}, use_vt_doc)
      .optional("extra_args", &PipArgs::extra_args, "More arguments for pip.");
  with_environment(module.function("pip.freeze", &freeze, "Return the installed packages as requirements."))
      .inert({"use_vt"}, use_vt_doc)
      .optional("env_vars", &PipArgs::env_vars, "Environment variables for pip.")
      .warns_of_unknown();
  with_environment(module.function("pip.list", &list, "Return the version of each installed package.")
                       .optional("prefix", &PipArgs::name, "Only those whose names start so."))
      .optional("env_vars", &PipArgs::env_vars, "Environment variables for pip.")
      .warns_of_unknown();
  module.function("pip.version", &version, "Return the version of pip.")
      .optional("bin_env", &PipArgs::bin_env, bin_env_doc)
      .optional("cwd", &PipArgs::cwd, cwd_doc)
      .optional("user", &PipArgs::user, user_doc);
  module.function("pip.normalize", &normalize, "Return a package's name as an index spells it.")
      .required("name", &PipArgs::name, "The name.")
      .self_contained();
  with_environment(
      module.function("pip.list_upgrades", &list_upgrades, "Return the packages that have later versions."));
  with_environment(module.function("pip.is_installed", &is_installed, "Say whether a package is installed.")
                       .required("pkgname", &PipArgs::name, "Its name."));
  with_environment(
      module.function("pip.upgrade_available", &upgrade_available, "Say whether a package has a later version.")
          .required("pkg", &PipArgs::name, "Its name."));
  with_environment(module.function("pip.upgrade", &upgrade, "Upgrade every outdated package."))
      .inert({"use_vt"}, use_vt_doc);
  module.function("pip.list_all_versions", &list_all_versions, "Return the versions that the index has, oldest first.")
      .required("pkg", &PipArgs::name, "The package.")
      .optional("bin_env", &PipArgs::bin_env, bin_env_doc)
      .optional("include_alpha", &PipArgs::include_alpha, "Alpha versions too.")
      .optional("include_beta", &PipArgs::include_beta, "Beta versions too.")
      .optional("include_rc", &PipArgs::include_rc, "Release candidates too.")
      .optional("user", &PipArgs::user, user_doc)
      .optional("cwd", &PipArgs::cwd, cwd_doc)
      .optional("index_url", &PipArgs::index_url, "The package index.")
      .optional("extra_index_url", &PipArgs::extra_index_url, "A further index.");
}

}  // namespace brine::modules
