#pragma once

#include <optional>
#include <string>

#include "function/declaration.h"
#include "modules/cmd/user_tool.h"
#include "modules/pip/requirement.h"

/// Driving pip.
namespace brine::modules::pip {

/// Which pip, and who runs it.
struct Environment {
  std::string bin_env;
  std::string user;
  std::string cwd;
  Value env_vars;
  Value env;
  std::string target;

  Session session() const;
};

struct InstallOptions : Environment {
  Value requirements;
  std::string log;
  Value proxy;
  std::optional<std::int64_t> timeout;
  Value editable;
  Value find_links;
  std::string index_url;
  std::string extra_index_url;
  bool no_index = false;
  std::string download_cache;
  std::string source;
  bool upgrade = false;
  bool force_reinstall = false;
  bool ignore_installed = false;
  std::string exists_action;
  bool no_deps = false;
  Value global_options;
  Value install_options;
  bool pre_releases = false;
  std::string cert;
  std::string saltenv;
  Value trusted_host;
  bool no_cache_dir = false;
  List extra_args;
  std::string cache_dir;
  Value no_binary;
};

/// The output of a subcommand that only reads. Throws Unavailable where there is no pip.
std::string ask_pip(Context& context, const Environment& environment, const Strings& arguments);

/// Versions by normal name.
Dict installed_packages(Context& context, const Environment& environment);
/// The lines of `pip freeze --all`.
Strings frozen_packages(Context& context, const Environment& environment);
/// "VERSION [KIND]" by name, for the packages of which the index has a later version.
Dict outdated_packages(Context& context, const Environment& environment);
/// What the index has of a package, oldest first, with pre-releases. Nothing when this pip is too old to tell.
std::optional<Strings> available_versions(Context& context, const InstallOptions& options, const std::string& name);

/// A list, or text with commas between the packages.
std::vector<Requirement> requirements_of(const Value& packages);
/// Throws for options that contradict each other, and for a salt:// requirements file that does not exist.
void check_options(Context& context, const InstallOptions& options);
/// Whether each line of the requirements files names a package that `installed` has in a version that fits.
bool files_are_met_by(Context& context, const InstallOptions& options, const Dict& installed);

os::CommandResult install(Context& context, const InstallOptions& options, const std::vector<Requirement>& packages);
os::CommandResult uninstall(Context& context, const InstallOptions& options, const std::vector<Requirement>& packages);
/// Upgrades each outdated package, and returns `changes`, `result` and `comment`.
Dict upgrade_all(Context& context, const Environment& environment);

/// The options that pip.install and pip.installed share, in Salt's order.
template <class A>
Declaration<A>& declare_install_options(Declaration<A>& declaration) {
  return declaration.optional("requirements", &A::requirements, "Requirements files, local or salt://.")
      .optional("bin_env", &A::bin_env, "A virtualenv, a Python or a pip; python3 without it.")
      .unsupported({"use_wheel", "no_use_wheel"})
      .optional("log", &A::log, "A file for pip's full log.")
      .optional("proxy", &A::proxy, "The proxy; False passes over the minion's own.")
      .optional("timeout", &A::timeout, "Seconds to wait for a connection.")
      .optional("editable", &A::editable, "Checkouts or folders to install in editable mode.")
      .optional("find_links", &A::find_links, "Pages or folders that hold packages.")
      .optional("index_url", &A::index_url, "The package index.")
      .optional("extra_index_url", &A::extra_index_url, "A further index.")
      .optional("no_index", &A::no_index, "Use no index, only `find_links`.")
      .unsupported({"mirrors", "build"})
      .optional("target", &A::target, "The folder to install into.")
      .unsupported({"download"})
      .optional("download_cache", &A::download_cache, "The same as `cache_dir`.")
      .optional("source", &A::source, "The folder for editable checkouts.")
      .optional("upgrade", &A::upgrade, "Take the latest version that fits.")
      .optional("force_reinstall", &A::force_reinstall, "Install again what is installed.")
      .optional("ignore_installed", &A::ignore_installed, "Install over what is installed.")
      .optional("exists_action", &A::exists_action, "For a path that exists: s(witch), i(gnore), w(ipe) or b(ackup).")
      .optional("no_deps", &A::no_deps, "Leave dependencies out.")
      .unsupported({"no_install", "no_download"})
      .optional("global_options", &A::global_options, "Options for setup.py itself.")
      .optional("install_options", &A::install_options, "Options for setup.py install.")
      .optional("user", &A::user, "The account that runs pip.")
      .optional("cwd", &A::cwd, "The folder to run in.")
      .optional("pre_releases", &A::pre_releases, "Take pre-releases too.")
      .optional("cert", &A::cert, "A bundle of certificate authorities.")
      .unsupported({"allow_all_external", "allow_external", "allow_unverified", "process_dependency_links"})
      .optional("saltenv", &A::saltenv, "The environment of salt:// files.")
      .optional("env_vars", &A::env_vars, "Environment variables for pip.")
      .inert({"use_vt"}, "It changes only how output reaches the log.")
      .optional("trusted_host", &A::trusted_host, "Hosts to use without a valid certificate.")
      .optional("no_cache_dir", &A::no_cache_dir, "Use no cache.")
      .optional("extra_args", &A::extra_args, "More arguments for pip: words, or dicts of an option and its value.")
      .optional("cache_dir", &A::cache_dir, "The folder of pip's cache.")
      .optional("no_binary", &A::no_binary, "Packages to build from source, or :all:.")
      .inert({"disable_version_check"}, "pip is never made to look for a newer pip.")
      .optional("env", &A::env, "Environment variables, as cmd.run takes them.")
      .warns_of_unknown();
}

}  // namespace brine::modules::pip
