#include "master/recorder.h"

#include <future>

#include "base/error.h"
#include "base/log.h"
#include "os/clock.h"
#include "wire/cipher.h"
#include "wire/names.h"

namespace brine::master {
namespace {

constexpr std::size_t max_waiting_bytes = std::size_t{96} << 20;
/// Keeps a transaction short, so that a new job does not wait long behind a storm of returns.
constexpr std::size_t max_batch_bytes = std::size_t{4} << 20;
constexpr std::size_t write_overhead = 1024;

}  // namespace

std::int64_t store_time() { return static_cast<std::int64_t>(os::unix_time()); }

void add_with_new_jid(store::Store& store, store::JobRecord& record) {
  do {
    record.job.jid = wire::make_jid();
  } while (!store.add_job(record, store_time()));
}

Recorder::Recorder(const config::Config& config)
    : writer_(store::Store::open(config)),
      shared_(writer_.database().is_shared()),
      origin_(wire::make_nonce()),
      reader_(store::Store::open(config)),
      thread_([this] { work(); }) {}

Recorder::~Recorder() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

bool Recorder::submit(Write write) {
  {
    const std::lock_guard lock(mutex_);
    write.bytes += write_overhead;
    if (bytes_ + write.bytes > max_waiting_bytes) return false;
    bytes_ += write.bytes;
    waiting_.push_back(std::move(write));
  }
  changed_.notify_one();
  return true;
}

std::string Recorder::await(std::deque<Write>& queue, const Work& work) {
  const auto outcome = std::make_shared<std::promise<std::string>>();
  std::future<std::string> failure = outcome->get_future();
  {
    const std::lock_guard lock(mutex_);
    queue.push_back({work, 0, [outcome](const std::string& text) { outcome->set_value(text); }});
  }
  changed_.notify_one();
  return failure.get();
}

void Recorder::write(const Work& work) {
  if (const std::string failure = await(urgent_, work); !failure.empty()) throw Error("{}", failure);
}

void Recorder::flush() {
  await(waiting_, [](store::Store&) {});
}

void Recorder::read(const Work& work) {
  const std::lock_guard lock(reader_mutex_);
  work(reader_);
}

void Recorder::announce(store::Store& store, std::string_view kind, Dict content) const {
  if (!shared_) return;
  content.set("kind", kind);
  content.set("origin", origin_);
  store.announce(std::move(content), store_time());
}

std::size_t Recorder::depth() const {
  const std::lock_guard lock(mutex_);
  return urgent_.size() + waiting_.size();
}

std::vector<Recorder::Write> Recorder::take_batch() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return stopping_ || !urgent_.empty() || !waiting_.empty(); });
  std::vector<Write> batch(std::make_move_iterator(urgent_.begin()), std::make_move_iterator(urgent_.end()));
  urgent_.clear();
  for (std::size_t taken = 0; !waiting_.empty() && taken < max_batch_bytes; waiting_.pop_front()) {
    taken += waiting_.front().bytes;
    bytes_ -= waiting_.front().bytes;
    batch.push_back(std::move(waiting_.front()));
  }
  return batch;
}

std::string Recorder::commit(const std::vector<Write>& batch) {
  std::string failure;
  try {
    writer_.database().transaction([&] {
      for (const Write& write : batch) write.apply(writer_);
    });
  } catch (const std::exception& error) {
    failure = error.what();
  }
  if (failure != last_failure_ && !failure.empty()) log::error("{}", failure);
  last_failure_ = failure;
  return failure;
}

void Recorder::work() {
  for (std::vector<Write> batch = take_batch(); !batch.empty(); batch = take_batch()) {
    const std::string failure = commit(batch);
    for (const Write& write : batch) {
      try {
        if (write.done) write.done(failure);
      } catch (const std::exception& error) {
        log::error("{}", describe(error));
      }
    }
    batch.clear();
  }
}

}  // namespace brine::master
