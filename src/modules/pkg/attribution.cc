#include "modules/pkg/attribution.h"

#include <algorithm>
#include <optional>

namespace brine::modules {
namespace {

class Attribution {
 public:
  Attribution(const Preview& preview, const Versions& installed, VersionScheme scheme)
      : preview_(preview), installed_(installed), scheme_(scheme) {
    for (const auto& [name, package] : preview.packages) {
      for (const std::string& provided : package.provides) providers_[provided].push_back(name);
    }
  }

  /// Of the next state. Nothing when it is in doubt.
  std::optional<Share> next_share(const Packages& wish) {
    share_ = {};
    suppliers_.clear();
    for (const Package& package : wish) {
      if (!preview_.packages.contains(package.name)) return std::nullopt;  // a virtual name, which is a choice
      if (taken_.contains(package.name)) continue;
      share_.requested.push_back(package);
      if (!take(package.name)) return std::nullopt;
    }
    // With each package that could meet its dependencies, the state has them whichever the manager would choose.
    const auto is_own = [&](const std::string& name) { return share_.names.contains(name); };
    if (!std::all_of(suppliers_.begin(), suppliers_.end(), is_own)) return std::nullopt;
    taken_.insert(share_.names.begin(), share_.names.end());
    return share_;
  }

  bool has_given_out_all() const { return taken_.size() == preview_.packages.size(); }

 private:
  bool take(const std::string& root) {
    for (Strings waiting{root}; !waiting.empty();) {
      const std::string name = std::move(waiting.back());
      waiting.pop_back();
      if (!share_.names.insert(name).second) continue;
      const NewPackage& package = preview_.packages.at(name);
      share_.must_run_alone |= package.has_scripts || package.sways_manager;
      for (const Dependency& dependency : package.dependencies) {
        if (!follow(dependency, waiting)) return false;
      }
    }
    return true;
  }

  bool follow(const Dependency& dependency, Strings& waiting) {
    const auto& alternatives = dependency.alternatives;
    if (std::any_of(alternatives.begin(), alternatives.end(), [&](const auto& one) { return is_met(one); }))
      return true;
    std::set<std::string> suppliers;
    for (const Alternative& alternative : alternatives) {
      if (is_met_by_new_package(alternative)) suppliers.insert(alternative.name);
      if (const auto found = providers_.find(alternative.name); found != providers_.end())
        suppliers.insert(found->second.begin(), found->second.end());
    }
    // What is needed and not added is there already. What is optional may have given way to a later state's package.
    if (suppliers.empty()) return !dependency.is_optional;
    // Unless the manager had to leave the first alternative, that is the one which it takes.
    const bool is_first = suppliers.size() == 1 && *suppliers.begin() == alternatives.front().name;
    const auto may_be_provided = [&](const Alternative& one) { return preview_.provided.contains(one.name); };
    if (is_first && std::none_of(alternatives.begin(), alternatives.end(), may_be_provided))
      waiting.push_back(*suppliers.begin());
    suppliers_.insert(suppliers.begin(), suppliers.end());
    return true;
  }

  bool is_met_by_new_package(const Alternative& alternative) const {
    const auto found = preview_.packages.find(alternative.name);
    return found != preview_.packages.end() && VersionRule(scheme_, alternative.rule).accepts(found->second.version);
  }

  /// For certain, before this state's turn.
  bool is_met(const Alternative& alternative) const {
    if (taken_.contains(alternative.name) && is_met_by_new_package(alternative)) return true;
    if (const auto found = installed_.find(alternative.name); found != installed_.end()) {
      if (VersionRule(scheme_, alternative.rule).accepts(found->second.front())) return true;
    }
    if (!alternative.rule.empty()) return false;  // the versions of provided names are not known here
    const auto found = providers_.find(alternative.name);
    return preview_.provided.contains(alternative.name) ||
           (found != providers_.end() && std::any_of(found->second.begin(), found->second.end(),
                                                     [&](const std::string& name) { return taken_.contains(name); }));
  }

  const Preview& preview_;
  const Versions& installed_;
  VersionScheme scheme_;
  std::map<std::string, Strings> providers_;  // among the new packages
  std::set<std::string> taken_;               // by earlier states
  Share share_;
  std::set<std::string> suppliers_;  // the new packages that could meet a dependency of `share_`
};

}  // namespace

std::vector<Share> share_out(const Preview& preview, const std::vector<Packages>& wishes, const Versions& installed,
                             VersionScheme scheme) {
  std::set<std::string> pinned;
  for (const Packages& wish : wishes) {
    for (const Package& package : wish) {
      if (!package.version.empty()) pinned.insert(package.name);
    }
  }
  Attribution attribution(preview, installed, scheme);
  std::vector<Share> shares;
  for (const Packages& wish : wishes) {
    std::optional<Share> share = attribution.next_share(wish);
    if (!share) return shares;
    // A state that brings a package along takes the usual version, which a later state would then replace.
    for (const Package& package : share->requested) {
      if (!package.version.empty()) pinned.erase(package.name);
    }
    const auto is_pinned_later = [&](const std::string& name) { return pinned.contains(name); };
    if (std::any_of(share->names.begin(), share->names.end(), is_pinned_later)) return shares;
    const auto has_other_version = [&](const Package& package) {
      return !package.version.empty() && package.version != preview.packages.at(package.name).version;
    };
    if (std::any_of(wish.begin(), wish.end(), has_other_version)) return {};
    shares.push_back(std::move(*share));
  }
  // Whatever is left has a reason that is not understood here.
  return attribution.has_given_out_all() ? shares : std::vector<Share>();
}

}  // namespace brine::modules
