#pragma once

#include <string>

#include "function/sources.h"

namespace brine::minion {

/// One job's way to a master's files and pillar, on which each git remote stays at the commit that the job began with.
/// master/ports/git_runs.h describes the exchange.
class PinnedLink : public MasterLink {
 public:
  /// Salt's master is sent nothing new.
  PinnedLink(MasterLink& master, bool is_brine) : master_(master), is_brine_(is_brine) {}

  Value request(std::string_view command, Dict fields) override;
  /// What the job's return gains; nothing unless the master serves from git.
  Dict fields_of_return() const;

 private:
  MasterLink& master_;
  bool is_brine_;
  std::string run_;
  Value view_;
  Dict commits_;
};

}  // namespace brine::minion
