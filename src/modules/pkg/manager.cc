#include "modules/pkg/manager.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "modules/pkg/attribution.h"
#include "modules/service/manager.h"
#include "modules/shared/tool.h"
#include "os/clock.h"
#include "os/timeline.h"

namespace brine::modules {
namespace {

constexpr double lock_retry_seconds = 1;

/// In the words of apt, dpkg and pacman; dnf, yum and zypper wait by themselves.
bool found_lock_taken(const os::CommandResult& result) {
  return result.status != 0 &&
         (contains(result.err, "Could not get lock") || contains(result.err, "locked by another process") ||
          contains(result.err, "could not lock database: File exists"));
}

}  // namespace

std::unique_ptr<Preview> PackageManager::preview(const Packages&, const PackageOptions&) { return nullptr; }

os::CommandResult PackageManager::transact(os::Command command) {
  const std::string program = command.argv.front();
  const os::Timed timed(os::Work::command, [&] { return os::WorkLabel{program}; });
  command.argv = outside_own_unit(context_, std::move(command.argv));
  const double deadline = os::monotonic_time() + lock_patience_seconds;
  os::CommandResult result = attempt_change(context_, command);
  while (found_lock_taken(result) && os::monotonic_time() < deadline) {
    os::sleep_seconds(lock_retry_seconds);
    result = attempt_change(context_, command);
  }
  if (!has_succeeded(result)) throw Error("{} failed: {}", program, complaint_of(result));
  return result;
}

std::unique_ptr<PackageManager> package_manager(Context& context) {
  const std::string family = context.grains()["os_family"].str();
  if (family == "Debian") return make_apt(context);
  if (family == "RedHat") return make_dnf(context);
  if (family == "Suse") return make_zypper(context);
  if (family == "Arch") return make_pacman(context);
  throw Error("Packages of the {} family are not supported: only apt, dnf, yum, zypper and pacman are", family);
}

std::string newest_of(VersionScheme scheme, const Strings& versions) {
  const auto newest = std::max_element(versions.begin(), versions.end(), [&](const auto& left, const auto& right) {
    return compare_versions(scheme, left, right) < 0;
  });
  return newest == versions.end() ? "" : *newest;
}

}  // namespace brine::modules
