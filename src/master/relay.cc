#include "master/relay.h"

#include <utility>

#include "base/log.h"
#include "master/jobs.h"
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
      last_number_(store_.last_notice()),
      last_contact_(os::monotonic_time()),
      thread_([this] { run(); }) {}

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

void Relay::catch_up() {
  for (auto notices = store_.notices_after(last_number_); !notices.empty();
       notices = store_.notices_after(last_number_)) {
    if (notices.front().number != last_number_ + 1) core_.roster.refresh_all();  // some have expired unread
    for (const store::Notice& notice : notices) {
      if (notice.content["origin"] != core_.recorder.origin()) act_on(notice);
      last_number_ = notice.number;
    }
  }
  last_contact_ = os::monotonic_time();
}

void Relay::act_on(const store::Notice& notice) {
  const Value& content = notice.content;
  if (content["kind"] == "job") {
    publish(notice);
  } else if (content["kind"] == "return") {
    pass_on_return(content["jid"].str(), content["id"].str());
  } else if (content["kind"] == "key") {
    core_.roster.refresh_key(content["id"].str());
  } else if (content["kind"] == "minion") {
    core_.roster.refresh_data(content["id"].str());
  } else if (content["kind"] == "event") {
    core_.events.deliver(std::make_shared<const Event>(Event{content["tag"].str(), content["data"].as_string()}),
                         EventBus::Scope::all_masters);
  }
}

void Relay::publish(const store::Notice& notice) {
  const auto job = store_.job(notice.content["jid"].str());
  if (!job) return;
  // Both are asked, so that a difference between the masters' clocks alone never holds a job back.
  if (os::monotonic_time() - last_contact_ > max_job_delay_seconds &&
      static_cast<double>(store_time() - notice.time) > max_job_delay_seconds) {
    log::warning("Job {} is not published here, because this master learned of it too late", job->jid);
    return;
  }
  core_.publisher.send(job->load.as_dict(), job->minions);
}

void Relay::pass_on_return(const std::string& jid, const std::string& id) {
  std::string tag = return_tag(jid, id);
  if (!core_.events.wants_return(jid, tag)) return;
  const auto event = std::make_shared<const Event>(Event{std::move(tag), store::pack(store_.find_return(jid, id))});
  core_.events.deliver_return(jid, event);
  core_.events.deliver(event, EventBus::Scope::all_masters);
}

}  // namespace brine::master
