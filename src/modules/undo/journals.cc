#include "modules/undo/journals.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "os/accounts.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/journal.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules::undo {
namespace {

constexpr std::string_view undo_suffix = ".undo";
/// A journal is renamed before it is removed, so that a crash leaves no half of one.
constexpr std::string_view discarded_name = "discarded";

/// Root may run `salt-call` in the `cachedir` of a minion that runs as somebody else, and neither can trust the other.
std::string folder_name() { return os::current_uid() == 0 ? "undo" : fmt::format("undo-{}", os::current_uid()); }

std::uint64_t size_of(const Journal& journal) {
  std::uint64_t size = 0;
  os::Place(journal.path).for_each_child([&](const os::Place& file) {
    size += file.status().value_or(os::FileStatus{}).size;
  });
  return size;
}

}  // namespace

Journals::Journals(const config::Config& config)
    : folder_(os::join_path(config.text("cachedir"), folder_name())),
      keep_seconds_(config.number("undo_keep_seconds")),
      most_bytes_(std::max<std::int64_t>(config.integer("undo_max_bytes"), 0)),
      most_file_bytes_(std::clamp<std::int64_t>(config.integer("undo_max_file_bytes"), 0, INT32_MAX)) {}

std::vector<Journal> Journals::list_all() const {
  const auto status = os::link_status(folder_);
  // A journal holds secrets, and commands that an undo runs.
  if (status &&
      (!status->is_directory() || status->uid != os::current_uid() || (status->mode & ~S_IRWXU & ACCESSPERMS) != 0)) {
    throw Error("{} must be a folder that only its owner can use, and belong to the user who runs the states", folder_);
  }
  std::vector<Journal> journals;
  for (const std::string& name : os::list_directory(folder_)) {
    const bool is_undo = name.ends_with(undo_suffix);
    const Strings parts = split(name.substr(0, name.size() - (is_undo ? undo_suffix.size() : 0)), "-", 1);
    const auto sequence = parse_int(parts.front());
    if (sequence && parts.size() == 2) journals.push_back({os::join_path(folder_, name), *sequence, parts[1], is_undo});
  }
  std::ranges::sort(journals, std::greater(), &Journal::sequence);
  return journals;
}

bool Journals::has_expired(const Journal& journal) const {
  const auto status = os::link_status(journal.path);
  return !status || os::unix_time() - static_cast<double>(status->modified_ns) / 1e9 > keep_seconds_;
}

std::vector<Journal> Journals::list() const {
  std::vector<Journal> journals = list_all();
  std::erase_if(journals, [&](const Journal& journal) { return has_expired(journal); });
  return journals;
}

Journal Journals::open(const std::string& jid, bool is_undo) const {
  const os::WriteAccess own_files(os::WriteAccess::allowed);
  const auto status = os::link_status(folder_);
  if (!status) {
    os::make_directories(folder_, {.mode = S_IRWXU});
    os::sync_folder(os::dir_name(folder_));
  } else if (status->is_directory() && status->uid == os::current_uid() && status->mode != S_IRWXU &&
             (status->mode & (S_IWGRP | S_IWOTH)) == 0) {
    // As `chmod -R` on the cache leaves it. Nobody else can have put anything there.
    os::set_attributes(folder_, {.mode = S_IRWXU});
  }
  const auto lock = os::lock_file(os::join_path(folder_, "lock"), true);
  const std::vector<Journal> journals = list_all();
  for (const Journal& journal : journals) {
    if (journal.jid == jid && journal.is_undo == is_undo) return journal;
  }
  const std::int64_t sequence = journals.empty() ? 1 : journals.front().sequence + 1;
  const std::string path = fmt::format("{}/{:06}-{}{}", folder_, sequence, jid, is_undo ? undo_suffix : "");
  os::make_directory(path, {.mode = S_IRWXU});
  os::sync_folder(folder_);
  return {path, sequence, jid, is_undo};
}

void Journals::prune() const {
  if (!os::exists(folder_)) return;
  const os::WriteAccess own_files(os::WriteAccess::allowed);
  const auto lock = os::lock_file(os::join_path(folder_, "lock"), true);
  const std::string discarded = os::join_path(folder_, discarded_name);
  os::remove_tree(discarded);
  std::uint64_t total = 0;
  bool is_spared = true;
  for (const Journal& journal : list_all()) {
    total += size_of(journal);
    const bool stays = !has_expired(journal) && (is_spared || total <= most_bytes_);
    is_spared = is_spared && journal.is_undo;
    if (stays) continue;
    os::rename_path(journal.path, discarded);
    os::remove_tree(discarded);
  }
}

}  // namespace brine::modules::undo
