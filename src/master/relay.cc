#include "master/relay.h"

#include <utility>

#include "base/data.h"
#include "base/log.h"
#include "master/channel/delivery.h"
#include "os/clock.h"

namespace brine::master {
namespace {

/// The table is read this often even without a notification, which also finds a connection that has died.
constexpr double check_seconds = 5;
constexpr double retry_seconds = 0.5;
/// After this long out of touch, a job is not started any more: its sender has been told that nobody answered.
constexpr double max_job_delay_seconds = 60;

}  // namespace

Relay::Relay(Core& core)
    : core_(core),
      store_(store::Store::open(core.config)),
      last_(store_.last_notice()),
      last_contact_(os::monotonic_time()),
      thread_([this] { run(); }) {
  core_.presence.read_anew();
}

Relay::~Relay() {
  stopping_ = true;
  stop_.ring();
  thread_.join();
}

void Relay::run() {
  for (bool healthy = true; !stopping_;) {
    try {
      catch_up();
      if (!std::exchange(healthy, true)) log::warning("The shared store answers again");
      store_.database().await_notice(stop_.descriptor(), check_seconds);
    } catch (const std::exception& error) {
      if (std::exchange(healthy, false)) log::error("Out of touch with the other masters: {}", error.what());
      os::wait_readable({stop_.descriptor()}, retry_seconds);
    }
  }
}

/// `notices` were read from the last one on. That one has gone when it expired while this master was out of touch. It
/// has gone too, or another has its number, when a standby that lacked the latest commits has taken over.
bool Relay::has_lost_its_place(const std::vector<store::Notice>& notices) const {
  if (!last_) return !notices.empty() && notices.front().number != 1;
  if (notices.empty()) return true;
  const bool only_it_has_expired = notices.front().number == last_->number + 1;
  return notices.front() != *last_ && !only_it_has_expired;
}

/// Keys and minion data are read anew. Jobs that were missed stay so: their senders hear that minions did not return.
void Relay::start_afresh() {
  log::warning(
      "This master has missed some of what the others did, or the shared store has gone back in time; reading it anew");
  const auto latest = store_.last_notice();
  core_.roster.refresh_all();
  core_.presence.read_anew();
  core_.kept.note_kept();
  core_.historian.catch_up();
  last_ = latest;
}

void Relay::catch_up() {
  for (bool advanced = true; std::exchange(advanced, false);) {
    const std::int64_t number = last_ ? last_->number : 0;
    const std::vector<store::Notice> notices = store_.notices_after(number - 1);
    if (has_lost_its_place(notices)) {
      start_afresh();
      advanced = true;
      continue;
    }
    for (const store::Notice& notice : notices) {
      if (notice.number == number) continue;
      if (notice.content["origin"] != core_.recorder.origin()) act_on(notice);
      last_ = notice;
      advanced = true;
    }
  }
  last_contact_ = os::monotonic_time();
}

void Relay::act_on(const store::Notice& notice) {
  const Value& content = notice.content;
  if (content["kind"] == "job") {
    publish(notice);
  } else if (content["kind"] == "return") {
    if (!content["in_history"].truthy()) core_.historian.read_return(content["jid"].str(), content["id"].str());
    pass_on_return(content["jid"].str(), content["id"].str());
  } else if (content["kind"] == "key") {
    core_.roster.refresh_key(content["id"].str());
  } else if (content["kind"] == "minion") {
    core_.roster.refresh_data(content["id"].str());
  } else if (content["kind"] == "channel") {
    core_.presence.learn(content["id"].str(), content["uses"].truthy());
  } else if (content["kind"] == "event") {
    core_.events.deliver(
        std::make_shared<const PackedEvent>(PackedEvent{content["tag"].str(), content["data"].as_string()}),
        EventBus::Scope::all_masters);
  }
}

void Relay::publish(const store::Notice& notice) {
  if (notice.content["kept"].truthy()) core_.kept.note_kept();
  const auto record = store_.job(notice.content["jid"].str());
  if (!record) return;
  // Both are asked, so that a difference between the masters' clocks alone never holds a job back.
  if (os::monotonic_time() - last_contact_ > max_job_delay_seconds &&
      static_cast<double>(store_time() - notice.time) > max_job_delay_seconds) {
    log::warning("Job {} is not published here, because this master learned of it too late", record->job.jid);
    return;
  }
  deliver_job(core_, record->job, record->minions, to_strings(notice.content["held_back"]));
}

void Relay::pass_on_return(const std::string& jid, const std::string& id) {
  std::string tag = return_tag(jid, id);
  auto packed = core_.events.wants_return(jid, tag) ? store_.packed_return(jid, id) : std::nullopt;
  if (!packed) return;
  const auto event = std::make_shared<const PackedEvent>(PackedEvent{std::move(tag), std::move(*packed)});
  core_.events.deliver_return(jid, event);
  core_.events.deliver(event, EventBus::Scope::all_masters);
}

}  // namespace brine::master
