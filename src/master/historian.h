#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "changes/record.h"
#include "config/config.h"
#include "master/recorder.h"
#include "store/history.h"

namespace brine::master {

/// Keeps the history and the minions' standings. A return reaches them in the transaction that stores it. The returns
/// that an earlier release stored are read afterwards, a few at a time between other writes.
class Historian {
 public:
  /// Makes the tables.
  Historian(const config::Config& config, Recorder& recorder);
  /// Waits for its own writes, which refer to it.
  ~Historian();

  /// Call it in the write that stores the return.
  void write(store::Store& store, const changes::Record& record, std::int64_t time);
  /// For a return that a master of an earlier release has just stored.
  void read_return(const std::string& jid, const std::string& minion);

  /// Reads the stored returns that may have been passed over.
  void catch_up();
  bool is_catching_up() const { return progress_ == Progress::catching_up; }
  bool has_caught_up() const { return progress_ == Progress::caught_up; }
  /// Call it now and then. It removes what is too old, and tries again to catch up if that failed.
  void maintain();

  /// Sees every return that has arrived. A long search holds up nothing but other searches.
  void read(const Recorder::Work& work);
  /// By minion. When the store is slow or away, they are those of the last time.
  std::map<std::string, std::string> verdicts();

 private:
  enum class Progress { behind, catching_up, caught_up };

  void take_stored(store::Store& store, const store::ReturnKey& key, std::size_t& bytes);
  void read_page(std::optional<store::ReturnKey> after, std::int64_t until);
  void expire();

  const config::Config config_;
  const std::int64_t lifetime_;  // 0: for ever
  Recorder& recorder_;
  changes::JobFinder jobs_;  // of the writing thread
  std::atomic<Progress> progress_ = Progress::behind;
  std::atomic<bool> is_stopping_ = false;

  std::mutex reader_mutex_;
  std::optional<store::Store> reader_;
  std::mutex verdicts_mutex_;
  std::map<std::string, std::string> verdicts_;
};

}  // namespace brine::master
