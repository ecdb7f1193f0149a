#include "modules/pkg/repositories.h"

#include "base/log.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/pkg/packages.h"
#include "modules/pkg/ppa.h"
#include "modules/pkg/zypper.h"
#include "modules/shared/confirm.h"

namespace brine::modules {
namespace {

using A = RepositoryArgs;

constexpr std::string_view dry_run_note =
    "This may cause pkg states to behave differently than stated if this action is repeated without test=True, due to "
    "the differences in the configured repositories.";

constexpr std::string_view ppa_doc = "apt: a PPA of Launchpad, as OWNER/ARCHIVE, in place of the source.";

const RepositoryFormat& format_of(Context& context) {
  const VersionScheme scheme = package_manager(context)->scheme();
  if (scheme == VersionScheme::pacman) throw Error("Repo management not implemented on this platform");
  if (uses_zypper(context)) return zypper_repositories;
  return scheme == VersionScheme::debian ? apt_repositories : yum_repositories;
}

void apply_change(Context& context, const A& args, const RepositoryChange& change, Dict& changes) {
  change.apply();
  changes = change.changes;
  expire_package_index(context);
  if (args.refresh.value_or(true) && &format_of(context) == &apt_repositories) PackageSystem(context).refresh({});
}

Plan managed(Context& context, const A& args) {
  const RepositoryChange change = format_of(context).configure(context, args);
  const std::string configured = fmt::format("Configured package repo '{}'", args.name);
  if (!change.apply) {
    const std::string unchanged = fmt::format("Package repo '{}' already configured", args.name);
    // Salt writes a source with the option `trusted` anew on every run, and has these words for that.
    return {.would = unchanged,
            .did = contains(args.name, "trusted=") ? configured : unchanged,
            .warnings = change.warnings};
  }
  Plan plan = Plan::of(fmt::format("Package repo '{}' would be configured. {}", args.name, dry_run_note), configured,
                       {.forecast = change.changes, .apply = [&context, &args, change](Outcome& outcome) {
                          try {
                            apply_change(context, args, change, outcome.changes);
                          } catch (const Error& error) {
                            throw Error("Failed to configure repo '{}': {}", args.name, error.message());
                          }
                        }});
  plan.warnings = change.warnings;
  return plan;
}

Plan absent(Context& context, const A& args) {
  const RepositoryChange change = format_of(context).remove(context, args);
  const std::string name = ppa_name(args).empty() ? args.name : ppa_name(args);
  if (!change.apply) return Plan::nothing(fmt::format("Package repo {} is absent", name));
  return Plan::of(
      fmt::format("Package repo '{}' will be removed. {}", name, dry_run_note), fmt::format("Removed repo {}", name),
      {.apply = [&context, &args, change](Outcome& outcome) { apply_change(context, args, change, outcome.changes); }});
}

Value list_repos(Context& context, const NoArgs&) { return format_of(context).list(); }
Value get_repo(Context& context, const A& args) { return format_of(context).find(args.name); }

Value mod_repo(Context& context, const A& given) {
  A args = given;
  args.enables_by_default = false;
  const RepositoryChange change = format_of(context).configure(context, args);
  for (const std::string& warning : change.warnings) log::warning("{}", warning);
  Dict changes;
  if (change.apply) apply_change(context, args, change, changes);
  if (uses_zypper(context)) return get_repo(context, args);
  return Dict{{args.name, get_repo(context, args)}};
}

Value del_repo(Context& context, const A& args) {
  const RepositoryChange change = format_of(context).remove(context, args);
  if (!change.apply) throw Error("Repo {} does not exist", args.name);
  Dict changes;
  apply_change(context, args, change, changes);
  if (uses_zypper(context))
    return Dict{{args.name, true}, {"message", fmt::format("Repository '{}' has been removed.", args.name)}};
  return fmt::format("Repo '{}' has been removed", args.name);
}

Declaration<A> named(Declaration<A> declaration, std::string_view parameter, std::string_view example) {
  return declaration
      .required(parameter, &A::name,
                "apt: the source, as a 'deb ...' line or ppa:OWNER/ARCHIVE. dnf, zypper: the repository's id.")
      .example(example);
}

void with_settings(Declaration<A> declaration) {
  declaration.optional("file", &A::file, "The file for a new repository; for apt, *.sources gets deb822 form.")
      .optional("enabled", &A::enabled, "Whether it is used.")
      .optional("disabled", &A::disabled, "The opposite.")
      .optional("humanname", &A::humanname, "dnf, zypper: its description.")
      .optional("comments", &A::comments, "Comment lines for a new repository.")
      .optional("refresh", &A::refresh,
                "apt: renew the package index after a change, as it does by default. zypper: set autorefresh.")
      .optional("refresh_db", &A::refresh, "The older name of `refresh`.")
      .optional("clean_file", &A::clean_file, "apt: keep no other source in `file`.")
      .optional("dist", &A::dist, "apt: the suite, over that of the line.")
      .optional("comps", &A::comps, "apt: the components, over those of the line.")
      .optional("architectures", &A::architectures, "apt: the architectures.")
      .optional("signedby", &A::signedby, "apt: the keyring, as with signed-by in the line.")
      .optional("key_url", &A::key_url, "apt: where to get the key.")
      .optional("key_text", &A::key_text, "apt: the key itself.")
      .optional("keyid", &A::keyid, "apt: keys to get from `keyserver`.")
      .optional("keyserver", &A::keyserver, "apt: the key server.")
      .optional("allow_insecure_key", &A::allow_insecure_key, "apt: accept a `key_url` over plain http.")
      .optional("saltenv", &A::saltenv, "The environment of a salt:// key.")
      .inert({"aptkey"}, "Keys are always saved as files, never through apt-key.")
      .optional("consolidate", &A::consolidate, "apt: gets a warning; entries that repeat each other are not merged.")
      .optional("ppa", &A::ppa, ppa_doc)
      .optional("ppa_auth", &A::ppa_auth, "apt: USER:PASSWORD for a private PPA.")
      .unsupported({"copr"})
      .keywords("kwargs", &A::settings,
                "dnf, zypper: any other setting, such as baseurl, gpgcheck and gpgkey. zypper: also gpgautoimport and "
                "cache.");
}

}  // namespace

std::optional<bool> RepositoryArgs::wants_enabled() const {
  if (enabled && disabled && *enabled == *disabled) throw Error("Only one of enabled/disabled is allowed");
  return disabled ? std::optional(!*disabled) : enabled;
}

void declare_pkgrepo(Module& module) {
  with_settings(
      named(module.state("pkgrepo.managed", &managed, "Configure a package repository."), "name",
            "deb [signed-by=/etc/apt/keyrings/vendor.gpg] https://apt.example.com stable main:\n  pkgrepo.managed:\n"
            "    - file: /etc/apt/sources.list.d/vendor.list\n    - key_url: salt://vendor.asc"));
  named(module.state("pkgrepo.absent", &confirmed<A, &absent>, "Remove a package repository."), "name",
        "vendor:\n  pkgrepo.absent")
      .optional("refresh", &A::refresh, "apt: renew the package index afterwards.")
      .optional("keyid", &A::keyid, "apt: keys to stop trusting with it.")
      .optional("ppa", &A::ppa, ppa_doc)
      .inert({"ppa_auth"}, "A private PPA is found without its credentials.")
      .optional("keyid_ppa", &A::removes_ppa_key, "apt: stop trusting the PPA's key too.")
      .unsupported({"copr"})
      .warns_of_unknown();
}

void declare_pkg_repositories(Module& module) {
  module.function("pkg.list_repos", &list_repos, "Return the configured repositories.")
      .example("salt '*' pkg.list_repos");
  named(module.function("pkg.get_repo", &get_repo, "Return one repository; empty when there is none."), "repo",
        "salt '*' pkg.get_repo epel");
  named(module.function("pkg.del_repo", &del_repo, "Remove a repository."), "repo", "salt '*' pkg.del_repo epel");
  with_settings(named(module.function("pkg.mod_repo", &mod_repo, "Add or change a repository."), "repo",
                      "salt '*' pkg.mod_repo epel enabled=False"));
}

}  // namespace brine::modules
