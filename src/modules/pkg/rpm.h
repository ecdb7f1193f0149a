#pragma once

#include "modules/pkg/manager.h"

namespace brine::modules {

/// What dnf, yum and zypper have in common: the questions that rpm's own database answers.
class RpmManager : public PackageManager {
 public:
  using PackageManager::PackageManager;

  VersionScheme scheme() const override { return VersionScheme::rpm; }
  std::string normalize(const std::string& name) const override;
  Versions installed() override;
  bool is_provided(const std::string& name) override;
  Package inspect_file(const std::string& path) override;
  std::string owner(const std::string& path) override;
  Strings files(const std::string& name) override;
  Dict describe(const std::string& name) override;

 protected:
  std::string architecture() const;
};

}  // namespace brine::modules
