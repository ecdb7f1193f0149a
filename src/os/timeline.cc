#include "os/timeline.h"

#include <fcntl.h>
#include <sys/uio.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <utility>

#include "os/clock.h"
#include "os/memory_file.h"
#include "os/process.h"

namespace brine::os {
namespace {

/// Followed by the name and the detail.
struct Record {
  double start;
  double seconds;
  std::size_t name_size;
  std::size_t detail_size;
  int process;
  Work kind;
};

/// A file, because forked processes share it, and each appends a record in one piece.
const MemoryFile* records = nullptr;
double beginning = 0;
thread_local bool is_in_command = false;

}  // namespace

void start_timeline() {
  records = new MemoryFile;
  if (fcntl(records->descriptor(), F_SETFL, O_APPEND) != 0) throw_errno("create", "a timeline");
  beginning = monotonic_time();
}

bool has_timeline() { return records != nullptr; }

std::vector<TimedWork> read_timeline() {
  std::vector<TimedWork> timeline;
  const std::string bytes = has_timeline() ? records->content() : "";
  for (std::string_view rest = bytes; rest.size() >= sizeof(Record);) {
    Record record{};
    std::memcpy(&record, rest.data(), sizeof record);
    rest.remove_prefix(sizeof record);
    if (record.name_size > rest.size() || record.detail_size > rest.size() - record.name_size) break;
    WorkLabel label{std::string(rest.substr(0, record.name_size)),
                    std::string(rest.substr(record.name_size, record.detail_size))};
    rest.remove_prefix(record.name_size + record.detail_size);
    timeline.push_back({record.kind, std::move(label), record.process, record.start, record.seconds});
  }
  std::sort(timeline.begin(), timeline.end(), [](const TimedWork& left, const TimedWork& right) {
    return left.start != right.start ? left.start < right.start : left.seconds > right.seconds;
  });
  return timeline;
}

void Timed::begin(WorkLabel label) {
  if (kind_ == Work::command && std::exchange(is_in_command, true)) return;
  label_ = std::move(label);
  is_open_ = true;
  start_ = monotonic_time() - beginning;
}

void Timed::end() noexcept {
  if (kind_ == Work::command) is_in_command = false;
  Record record{start_, monotonic_time() - beginning - start_, label_.name.size(), label_.detail.size(), process_id(),
                kind_};
  const iovec parts[] = {
      {&record, sizeof record}, {label_.name.data(), record.name_size}, {label_.detail.data(), record.detail_size}};
  // The work matters more than its record.
  [[maybe_unused]] const auto written = writev(records->descriptor(), parts, std::size(parts));
}

}  // namespace brine::os
