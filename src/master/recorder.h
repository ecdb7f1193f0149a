#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "store/store.h"

namespace brine::master {

/// The master's way to its store. One thread writes, and commits all that has gathered in one transaction.
class Recorder {
 public:
  using Work = std::function<void(store::Store&)>;

  struct Write {
    Work apply;
    std::size_t bytes = 0;
    /// Called on the writing thread: with nothing once the write is durable, else with the failure.
    std::function<void(const std::string& failure)> done{};
  };

  explicit Recorder(const config::Config& config);
  /// Writes what still waits.
  ~Recorder();

  /// False when too much is waiting already.
  bool submit(Write write);
  /// Goes before whatever was submitted, and returns once it is durable. Throws when it fails.
  void write(const Work& work);
  /// Waits until all that was submitted has been tried.
  void flush();
  /// Sees all that is durable.
  void read(const Work& work);

  /// Tells the other masters, if there can be any, as part of the transaction at hand.
  void announce(store::Store& store, std::string_view kind, Dict content) const;
  bool is_shared() const { return shared_; }
  /// Marks this master's own notices.
  const std::string& origin() const { return origin_; }
  std::size_t depth() const;

 private:
  std::string await(std::deque<Write>& queue, const Work& work);
  std::vector<Write> take_batch();
  std::string commit(const std::vector<Write>& batch);
  void work();

  store::Store writer_;
  const bool shared_;
  const std::string origin_;
  std::mutex reader_mutex_;
  store::Store reader_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Write> urgent_;
  std::deque<Write> waiting_;
  std::size_t bytes_ = 0;
  bool stopping_ = false;
  std::string last_failure_;
  std::thread thread_;
};

/// The time as the store keeps it.
std::int64_t store_time();

/// Stores a job under an id that no job has, on any master.
void add_with_new_jid(store::Store& store, store::JobRecord& record);

}  // namespace brine::master
