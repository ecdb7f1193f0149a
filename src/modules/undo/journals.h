#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/config.h"

namespace brine::modules::undo {

/// The folder in which one run's changes are recorded: SEQUENCE-JID, or SEQUENCE-JID.undo for a run of `state.undo`.
struct Journal {
  std::string path;
  std::int64_t sequence = 0;
  std::string jid;
  bool is_undo = false;
};

/// All of a minion's journals, which lie in its `cachedir`: root's in the folder `undo`, another user's in `undo-UID`.
class Journals {
 public:
  explicit Journals(const config::Config& config);

  /// The newest first, and none that has expired. Throws unless the folder is this user's alone.
  std::vector<Journal> list() const;
  /// Makes it, unless another process of the same job has.
  Journal open(const std::string& jid, bool is_undo) const;
  /// Removes those that have expired, and then the oldest until the rest fit. The newest run, and undos of it, may
  /// take more room than there is.
  void prune() const;

  const std::string& folder() const { return folder_; }
  std::uint64_t most_bytes() const { return most_bytes_; }
  std::uint64_t most_file_bytes() const { return most_file_bytes_; }

 private:
  std::vector<Journal> list_all() const;
  bool has_expired(const Journal& journal) const;

  std::string folder_;
  double keep_seconds_;
  std::uint64_t most_bytes_;
  std::uint64_t most_file_bytes_;
};

}  // namespace brine::modules::undo
