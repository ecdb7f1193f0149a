#include "modules/shared/text_file.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "base/text.h"
#include "modules/shared/links.h"
#include "modules/shared/text_encoding.h"
#include "os/files.h"

namespace brine::modules {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

std::string_view end_of(std::string_view line) {
  if (!line.ends_with('\n')) return "";
  return line.ends_with("\r\n") ? "\r\n" : "\n";
}

std::string_view body_of(std::string_view line) { return line.substr(0, line.size() - end_of(line).size()); }

/// For each line, the end that it had when it was read; empty for one that is new.
std::vector<std::string_view> former_ends(const Strings& lines, const Strings& as_read) {
  std::vector<std::string_view> ends(lines.size());
  std::size_t first = 0;
  std::size_t last = lines.size();
  std::size_t last_read = as_read.size();
  for (; first < std::min(last, last_read) && lines[first] == body_of(as_read[first]); ++first) {
    ends[first] = end_of(as_read[first]);
  }
  while (first < std::min(last, last_read) && lines[last - 1] == body_of(as_read[last_read - 1])) {
    ends[--last] = end_of(as_read[--last_read]);
  }
  // Between the first change and the last, lines are known by their text.
  std::map<std::string_view, std::deque<std::string_view>> unused;
  for (std::size_t i = first; i < last_read; ++i) unused[body_of(as_read[i])].push_back(end_of(as_read[i]));
  for (std::size_t i = first; i < last; ++i) {
    const auto found = unused.find(lines[i]);
    if (found == unused.end() || found->second.empty()) continue;
    ends[i] = found->second.front();
    found->second.pop_front();
  }
  return ends;
}

}  // namespace

std::string_view line_end_of(std::string_view text) {
  return text.substr(0, text.find('\n') + 1).ends_with("\r\n") ? "\r\n" : "\n";
}

TextLines TextLines::parse(std::string_view text) {
  TextLines result;
  result.has_byte_order_mark = text.starts_with(byte_order_mark);
  if (result.has_byte_order_mark) text.remove_prefix(byte_order_mark.size());
  result.line_end = line_end_of(text);
  result.lines = split_lines(text);
  Strings as_read = split_lines(text, true);
  const auto is_regular = [&](const std::string& line) { return end_of(line) == result.line_end; };
  if (!std::all_of(as_read.begin(), as_read.end(), is_regular)) result.as_read = std::move(as_read);
  return result;
}

TextLines TextLines::read(const std::string& path) { return parse(os::read_file_if_exists(path).value_or("")); }

std::string TextLines::text() const {
  std::string result(has_byte_order_mark ? byte_order_mark : "");
  const std::vector<std::string_view> ends = former_ends(lines, as_read);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    result.append(lines[i]);
    const bool stays_open = i + 1 == lines.size() && !as_read.empty() && lines[i] == as_read.back();
    if (!ends[i].empty() || !stays_open) result.append(ends[i].empty() ? line_end : ends[i]);
  }
  return result;
}

void append_lines(const std::string& path, const Strings& lines) {
  constexpr std::size_t sample_size = 4096;
  const std::string target = follow_link(path);
  const auto status = os::status(target);
  // A file of /sys that takes commands may not be read, even by root.
  const bool is_readable = status && status->is_file() && (status->mode & 0444) != 0;
  const std::string head = is_readable ? os::read_range(target, 0, sample_size) : "";
  const TextEncoding encoding(head);
  const std::string line_feed = encoding.encode_piece("\n");
  const std::size_t first_end = head.find(line_feed);
  const bool has_crlf =
      first_end != std::string::npos && head.substr(0, first_end).ends_with(encoding.encode_piece("\r"));
  const std::string line_end = has_crlf ? "\r\n" : "\n";

  const std::string tail =
      head.size() < sample_size ? head : os::read_range(target, status->size - line_feed.size(), line_feed.size());
  std::string text = tail == encoding.encode("") || tail.ends_with(line_feed) ? "" : line_end;
  for (const std::string& line : lines) text += line + line_end;
  os::append_in_place(os::Place::without_links(target), encoding.encode_piece(text));
}

void rewrite_file(const std::string& path, std::string_view text, const std::string& backup) {
  if (!backup.empty()) back_up_beside(path, backup);
  os::write_file(followed_place(path), text);
}

void back_up_beside(const std::string& path, const std::string& suffix) {
  const os::Place original = followed_place(path);
  if (const auto old = original.status()) {
    os::duplicate_file(original, os::Place::without_links(original.path() + suffix), {old->mode, old->uid, old->gid});
  }
}

}  // namespace brine::modules
