#include "api/event_feed.h"

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/json.h"
#include "os/clock.h"

namespace brine::api {
namespace {

constexpr std::size_t max_backlog_bytes = std::size_t{16} << 20;
constexpr std::size_t max_streams = 1500;
/// How soon a stream ends whose token was revoked elsewhere.
constexpr double tidy_seconds = 1;
constexpr double reconnect_seconds = 0.2;

constexpr std::string_view data_label = "data: ";
constexpr std::string_view event_end = "\n\n";
constexpr std::string_view chunk_end = "\r\n";

}  // namespace

WrittenEvent::WrittenEvent(const Event& event) {
  const std::string tag = to_valid_utf8(event.tag);
  // A line end in the tag would let whoever fired it forge a second event.
  const std::string tag_line = fmt::format("tag: {}\n", replace_all(replace_all(tag, "\n", " "), "\r", " "));
  const std::string json = formats::write_json(Dict{{"tag", tag}, {"data", event.data}}, {.ensure_ascii = true});
  const std::string size =
      fmt::format("{:x}\r\n", tag_line.size() + data_label.size() + json.size() + event_end.size());
  text_ = fmt::format("{}{}{}{}{}{}", size, tag_line, data_label, json, event_end, chunk_end);
  lines_start_ = size.size();
  data_start_ = lines_start_ + tag_line.size();
}

std::string_view WrittenEvent::json() const { return from(data_start_ + data_label.size(), event_end.size()); }

std::string_view WrittenEvent::from(std::size_t start, std::size_t dropped) const {
  return chunk().substr(start, text_.size() - start - dropped - chunk_end.size());
}

Subscription::Subscription(EventFeed& feed, const client::LoggedIn& login)
    : feed_(feed), token_(login.token), expire_(login.expire) {
  const std::lock_guard lock(feed_.mutex_);
  if (feed_.subscriptions_.size() >= max_streams) throw client::Busy("{} event streams are open already", max_streams);
  next_ = feed_.first_ + feed_.backlog_.size();
  feed_.subscriptions_.insert(this);
}

Subscription::~Subscription() {
  const std::lock_guard lock(feed_.mutex_);
  feed_.subscriptions_.erase(this);
}

/// With the lock held.
bool Subscription::must_end() const { return is_revoked_ || os::unix_time() >= expire_ || next_ < feed_.first_; }

bool Subscription::has_ended() const {
  const std::lock_guard lock(feed_.mutex_);
  return must_end();
}

std::optional<WrittenEvents> Subscription::take(std::size_t bytes) {
  const std::lock_guard lock(feed_.mutex_);
  if (must_end()) return std::nullopt;
  WrittenEvents events;
  for (std::size_t taken = 0; next_ < feed_.first_ + feed_.backlog_.size(); ++next_) {
    const auto& event = feed_.backlog_[next_ - feed_.first_];
    taken += event->chunk().size();
    if (taken > bytes && !events.empty()) break;
    events.push_back(event);
  }
  return events;
}

void EventFeed::stop() {
  stop_.ring();
  if (thread_.joinable()) thread_.join();
}

client::Client EventFeed::listen() const {
  client::Client master(config_);
  master.listen("*");
  return master;
}

std::shared_ptr<Subscription> EventFeed::subscribe(const client::LoggedIn& login) {
  const std::lock_guard lock(start_mutex_);
  if (!thread_.joinable()) thread_ = std::thread(&EventFeed::run, this, listen());
  return std::make_shared<Subscription>(*this, login);
}

void EventFeed::revoke(const Strings& tokens) {
  if (tokens.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    for (Subscription* each : subscriptions_) each->is_revoked_ = each->is_revoked_ || contains(tokens, each->token_);
  }
  notify_();
}

std::size_t EventFeed::stream_count() const {
  const std::lock_guard lock(mutex_);
  return subscriptions_.size();
}

void EventFeed::run(client::Client first) {
  std::optional<client::Client> master = std::move(first);
  do {
    try {
      if (!master) master = listen();
      relay(*master);
    } catch (const std::exception& error) {
      if (master) log::warning("Event streams wait for the master. {}", error.what());
      master.reset();
    }
  } while (!os::wait_readable({stop_.descriptor()}, reconnect_seconds)[0]);
}

void EventFeed::relay(client::Client& master) {
  while (!os::wait_readable({stop_.descriptor()}, 0)[0]) {
    tidy(master);
    const double until = os::monotonic_time() + tidy_seconds;
    while (os::monotonic_time() < until) {
      const auto event = master.next_event(until - os::monotonic_time(), stop_.descriptor());
      if (!event) break;
      if (stream_count() > 0) add(*event);
    }
  }
}

void EventFeed::add(const Event& event) {
  std::shared_ptr<const WrittenEvent> written;
  try {
    written = std::make_shared<const WrittenEvent>(event);
  } catch (const Error& error) {
    return log::warning("The event '{}' is left out of the streams: {}", event.tag, error.message());
  }
  {
    const std::lock_guard lock(mutex_);
    while (bytes_ > max_backlog_bytes) drop_oldest();
    bytes_ += written->chunk().size();
    backlog_.push_back(std::move(written));
  }
  notify_();
}

/// With the lock held.
void EventFeed::drop_oldest() {
  bytes_ -= backlog_.front()->chunk().size();
  backlog_.pop_front();
  ++first_;
}

/// Forgets what every stream has had, and asks the master which tokens still count.
void EventFeed::tidy(client::Client& master) {
  std::set<std::string> tokens;
  {
    const std::lock_guard lock(mutex_);
    std::uint64_t needed = first_ + backlog_.size();
    for (const Subscription* each : subscriptions_) {
      if (each->next_ >= first_) needed = std::min(needed, each->next_);
      tokens.insert(each->token_);
    }
    while (first_ < needed) drop_oldest();
  }
  if (tokens.empty()) return;
  revoke(to_strings(master.request("lapsed_tokens", {{"tokens", Strings(tokens.begin(), tokens.end())}})));
}

}  // namespace brine::api
