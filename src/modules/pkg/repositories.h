#pragma once

#include <functional>
#include <string>

#include "function/context.h"

namespace brine::modules {

struct RepositoryArgs {
  std::string name;
  std::string file;
  std::optional<bool> enabled;
  std::optional<bool> disabled;
  std::string humanname;
  Strings comments;
  std::optional<bool> refresh;
  bool clean_file = false;
  std::string dist;
  Value comps;
  Value architectures;
  std::string signedby;
  std::string key_url;
  std::string key_text;
  Strings keyid;
  std::string keyserver;
  bool allow_insecure_key = false;
  std::string saltenv;
  bool consolidate = false;
  std::string ppa;
  std::string ppa_auth;
  bool removes_ppa_key = false;
  Dict settings;
  /// A state enables what it does not disable; pkg.mod_repo changes only what it is given.
  bool enables_by_default = true;

  /// Nothing when neither `enabled` nor `disabled` is given.
  std::optional<bool> wants_enabled() const;
};

struct RepositoryChange {
  Dict changes{};
  std::function<void()> apply{};  // empty when there is nothing to do
  Strings warnings{};
};

/// How one family of package managers keeps its repositories.
struct RepositoryFormat {
  Dict (*list)();
  /// Empty when there is none.
  Dict (*find)(const std::string& name);
  RepositoryChange (*configure)(Context& context, const RepositoryArgs& args);
  RepositoryChange (*remove)(Context& context, const RepositoryArgs& args);
};

extern const RepositoryFormat apt_repositories;
extern const RepositoryFormat yum_repositories;
extern const RepositoryFormat zypper_repositories;

}  // namespace brine::modules
