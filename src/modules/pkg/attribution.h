#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "modules/pkg/manager.h"

/// Which of several states would have installed each package of one transaction, had they run one by one.
namespace brine::modules {

/// One way to meet a dependency.
struct Alternative {
  std::string name;
  std::string rule{};  // as VersionRule takes it
};

struct Dependency {
  std::vector<Alternative> alternatives;
  /// The manager installs it if it can, and else goes on.
  bool is_optional = false;
};

struct NewPackage {
  std::string version{};
  std::vector<Dependency> dependencies{};
  Strings provides{};
  /// Whether installing it runs a program of its own, or may.
  bool has_scripts = true;
  /// Whether it brings settings of the package manager, such as pins, or may.
  bool sways_manager = false;
};

/// A transaction that only adds packages.
struct Preview {
  std::map<std::string, NewPackage> packages{};
  /// The names that packages which are installed already provide.
  std::set<std::string> provided{};
};

/// One state's part of it.
struct Share {
  /// What the state asks for, without what an earlier one brings along.
  Packages requested{};
  /// Those, and all that they bring along.
  std::set<std::string> names{};
  /// Within one transaction the manager chooses the order, runs triggers last, and reads its settings only once.
  bool must_run_alone = false;
};

/// The shares of the states that ask for `wishes`, whose versions are exact or empty. They end before the first state
/// for which the manager could have chosen otherwise, had it not known of the others.
std::vector<Share> share_out(const Preview& preview, const std::vector<Packages>& wishes, const Versions& installed,
                             VersionScheme scheme);

}  // namespace brine::modules
