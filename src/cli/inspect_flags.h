#pragma once

#include <string>

#include "base/error.h"
#include "cli/common_flags.h"
#include "cli/progress_bar.h"
#include "git/view.h"
#include "inspect/fleet.h"

namespace brine::cli {

/// What explain, check and diff share: which minions, which trees, and the form of the answer.
class InspectFlags {
 public:
  /// `formats` are those that --out takes besides "text".
  InspectFlags(CommandLine& line, Strings formats);

  /// Throws for an --out that the command lacks.
  void check_format() const;
  /// A master's settings or, where there is only a minion's configuration, that minion's. Call it once, after parsing.
  config::Config load_settings();
  std::string config_folder() const { return config_flags_->folder(); }
  /// `settings` with the roots that were given. Relative ones lie in `folder`.
  config::Config with_roots(const config::Config& settings, const std::string& folder) const;
  /// The master's git remotes: as a running master serves them, or else fetched now. Null when there are none.
  std::shared_ptr<const git::View> load_remotes(const config::Config& settings);
  /// `revision` of --remote, in the place of its branch.
  git::Proposal proposal(const git::View& view, const std::string& revision) const;
  /// From --fleet, else from the master's store.
  inspect::Fleet load_fleet(const config::Config& settings) const;

  /// Draws a bar on a terminal.
  inspect::Progress progress();
  /// Prints `report` as JSON, or as `to_text` words it.
  void print(const Value& report, std::string (*to_text)(const Value&, bool color));

  std::string format = "text";
  Strings file_roots;
  Strings pillar_roots;
  std::string remote;
  /// The restrictions that load_settings() met and that would stop a daemon.
  std::vector<Error> unenforced;

 private:
  CommandLine& line_;
  Strings formats_;
  std::string fleet_file_;
  std::string branch_;
  std::string checkout_;
  std::string saltenv_;
  std::string pillarenv_;
  std::optional<os::TemporaryDirectory> own_cache_;
  bool no_color_ = false;
  bool force_color_ = false;
  std::optional<ConfigFlags> config_flags_;
  ProgressBar bar_{true};
  double drawn_at_ = 0;
};

/// These commands serve nobody, so a restriction that Brine does not enforce need not stop them; it goes to
/// `unenforced`.
config::Config load_for_inspection(const ConfigFlags& flags, config::Role role, std::vector<Error>& unenforced);

/// The accepted minions whose grains the master has, with the pillar that each was last given. Where no Brine master
/// has run, those that Salt's master has cached.
inspect::Fleet fleet_of_master(const config::Config& settings);

}  // namespace brine::cli
