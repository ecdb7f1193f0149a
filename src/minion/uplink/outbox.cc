#include "minion/uplink/outbox.h"

#include "base/chance.h"
#include "base/log.h"
#include "wire/names.h"

namespace brine::minion {
namespace {

/// A schedule goes on while the master is away, and must not fill the disk.
constexpr std::size_t max_returns = 10'000;

}  // namespace

Outbox::Outbox(const config::Config& config, std::function<Uplink&(const std::string&)> choose)
    : spool_(config),
      watch_({spool_.folder()}),
      choose_(std::move(choose)),
      retry_seconds_(config.number("return_retry_timer")) {}

void Outbox::notice_changes() {
  const auto names = watch_.take();
  if (!names) return notice_all();
  for (const std::string& name : *names) notice(name);
}

void Outbox::notice_all() {
  for (const std::string& jid : spool_.jids()) notice(jid);
}

void Outbox::notice(const std::string& jid) {
  if (!wire::is_valid_jid(jid) || queued_.contains(jid)) return;
  const auto entry = spool_.read(jid);
  if (!entry) return;
  send(jid, entry->master, [this, jid]() -> std::optional<Dict> {
    if (auto spooled = spool_.read(jid)) return spooled->returned.to_load();
    queued_.erase(jid);
    return std::nullopt;
  });
}

void Outbox::add(const Spool::Entry& entry) {
  const std::string jid = entry.returned.jid;
  try {
    spool_.put(entry, false);
  } catch (const Error& error) {
    log::error("{}", error.message());
  }
  send(jid, entry.master, [load = entry.returned.to_load()] { return load; });
}

void Outbox::send(const std::string& jid, const std::string& master, std::function<std::optional<Dict>()> load) {
  queued_.insert(jid);
  if (queued_.size() > max_returns) {
    log::error("The return of job {} is dropped, because {} newer ones wait for the master", *queued_.begin(),
               max_returns);
    spool_.remove(queued_.extract(queued_.begin()).value());
  }
  const auto done = [this, jid](const std::optional<Value>& answer) {
    if (answer == Value("")) log::error("The master refused the return of job {}; see its log", jid);
    queued_.erase(jid);
    spool_.remove(jid);
  };
  choose_(master).send({"_return", std::move(load), done, retry_seconds_ * (1 + random_share())});
}

}  // namespace brine::minion
