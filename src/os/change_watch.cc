#include "os/change_watch.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <utility>
#include <vector>

#include "base/error.h"
#include "os/write.h"

namespace brine::os {
namespace {

thread_local WriteAccess::Rule current_rule = WriteAccess::allowed;
thread_local ChangeWatcher* installed_watcher = nullptr;
/// How many WriteAccess have been made since the watcher came, and still live.
thread_local int access_depth = 0;
thread_local std::vector<std::string> scratch_paths;

}  // namespace

WriteAccess::WriteAccess(Rule rule) : outer_(std::exchange(current_rule, rule)) { ++access_depth; }

WriteAccess::~WriteAccess() {
  current_rule = outer_;
  --access_depth;
}

Watching::Watching(ChangeWatcher* watcher)
    : outer_watcher_(std::exchange(installed_watcher, watcher)), outer_depth_(std::exchange(access_depth, 0)) {}

Watching::~Watching() {
  installed_watcher = outer_watcher_;
  access_depth = outer_depth_;
}

ChangeWatcher* current_watcher() { return access_depth == 0 ? installed_watcher : nullptr; }

ChangeWatcher* watcher_of(const std::string& path) {
  ChangeWatcher* watcher = current_watcher();
  const auto covers = [&](const std::string& scratch) { return path.starts_with(scratch); };
  return watcher != nullptr && std::ranges::none_of(scratch_paths, covers) ? watcher : nullptr;
}

void check_write_access(std::string_view subject) {
  if (current_rule == WriteAccess::forbidden) throw Error("Refusing to change {} while only planning", subject);
}

void require_write_access(std::string_view subject) {
  check_write_access(subject);
  if (ChangeWatcher* watcher = current_watcher()) watcher->before_other_change(subject);
}

void announce_program(std::string_view program) {
  check_write_access(fmt::format("the machine with {}", program));
  if (ChangeWatcher* watcher = current_watcher()) watcher->before_program(program);
}

void announce_change(Change change, const Place& place) {
  check_write_access(place.path());
  if (ChangeWatcher* watcher = watcher_of(place.path())) watcher->before_change(change, place);
}

bool watched_rename(const Place& from, const Place& to) {
  check_write_access(from.path());
  ChangeWatcher* watcher = watcher_of(to.path());
  if (watcher != nullptr) watcher->before_move(from.path(), to.path());
  const int error = renameat(from.folder(), from.name(), to.folder(), to.name()) == 0 ? 0 : errno;
  if (watcher != nullptr) watcher->after_move(error == 0);
  errno = error;
  return error == 0;
}

void set_scratch(const std::string& path, bool is_scratch) {
  if (is_scratch) {
    scratch_paths.push_back(path);
  } else {
    std::erase(scratch_paths, path);
  }
}

}  // namespace brine::os
