#include "base/source.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"

namespace brine {
namespace {

constexpr std::size_t retained_bytes_limit = std::size_t{32} << 20;
constexpr FileId largest_id = 0xffffff;  // a Value has 24 bits for it

/// Finds sources by id. It keeps the newest alive itself, and no more, so that a master does not grow for ever.
class SourceTable {
 public:
  std::shared_ptr<const Source> add(std::string name, std::string text) {
    const std::lock_guard lock(mutex_);
    if (const auto latest = latest_by_name_.find(name); latest != latest_by_name_.end()) {
      if (auto known = find_locked(latest->second); known && known->text == text) return known;
    }
    last_id_ = last_id_ % largest_id + 1;
    auto source = std::make_shared<const Source>(Source{last_id_, std::move(name), std::move(text)});
    by_id_[source->id] = source;
    latest_by_name_[source->name] = source->id;
    retained_.push_back(source);
    retained_bytes_ += weight(*source);
    if (retained_bytes_ > retained_bytes_limit) release_oldest();
    return source;
  }

  std::shared_ptr<const Source> find(FileId id) {
    const std::lock_guard lock(mutex_);
    return find_locked(id);
  }

 private:
  static std::size_t weight(const Source& source) { return source.text.size() + source.name.size() + 256; }

  std::shared_ptr<const Source> find_locked(FileId id) const {
    const auto found = by_id_.find(id);
    return found == by_id_.end() ? nullptr : found->second.lock();
  }

  void release_oldest() {
    while (retained_.size() > 1 && retained_bytes_ > retained_bytes_limit / 2) {
      retained_bytes_ -= weight(*retained_.front());
      retained_.pop_front();
    }
    std::erase_if(by_id_, [](const auto& entry) { return entry.second.expired(); });
    std::erase_if(latest_by_name_, [this](const auto& entry) { return !by_id_.contains(entry.second); });
  }

  std::mutex mutex_;
  FileId last_id_ = 0;
  std::unordered_map<FileId, std::weak_ptr<const Source>> by_id_;
  std::unordered_map<std::string, FileId> latest_by_name_;
  std::deque<std::shared_ptr<const Source>> retained_;
  std::size_t retained_bytes_ = 0;
};

SourceTable& sources() {
  static auto* const table = new SourceTable;  // never destroyed: threads may still report errors at exit
  return *table;
}

int line_number(std::string_view text, std::size_t offset) {
  return 1 + static_cast<int>(std::count(text.begin(), text.begin() + offset, '\n'));
}

Pos origin_within(const SourceMap::Span& span, std::size_t offset) {
  if (!span.verbatim) return span.origin;
  return {span.origin.file, static_cast<std::uint32_t>(span.origin.offset + offset - span.start)};
}

bool looks_like_utf16(std::string_view bytes) {
  const bool has_mark = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  return has_mark || (bytes.size() >= 2 && (bytes[0] == '\0') != (bytes[1] == '\0'));
}

[[noreturn]] void refuse_encoding(std::string_view bytes, std::string_view name) {
  const std::string repaired = to_valid_utf8(bytes);
  const auto offset = std::mismatch(bytes.begin(), bytes.end(), repaired.begin()).first - bytes.begin();
  throw Error("{}:{}: this is not UTF-8; the file looks like Latin-1 or Windows-1252. Save it as UTF-8", name,
              line_number(bytes, offset));
}

}  // namespace

std::shared_ptr<const Source> register_source(std::string name, std::string text) {
  return sources().add(std::move(name), std::move(text));
}

std::optional<Location> locate(Pos pos) {
  const auto source = pos ? sources().find(pos.file) : nullptr;
  if (!source) return std::nullopt;
  const std::string_view text = source->text;
  std::size_t offset = std::min<std::size_t>(pos.offset, text.size());
  if (offset == text.size() && text.ends_with('\n')) --offset;  // the end of a file belongs to its last line
  const std::size_t start = offset == 0 ? 0 : text.rfind('\n', offset - 1) + 1;
  const std::size_t end = std::min(text.find('\n', offset), text.size());
  return Location{source->name, line_number(text, offset),
                  1 + static_cast<int>(count_characters(text.substr(start, offset - start))),
                  std::string(text.substr(start, end - start))};
}

std::string to_string(Pos pos) {
  const auto location = locate(pos);
  return location ? fmt::format("{}:{}:{}", location->file, location->line, location->column) : "";
}

SourceMap SourceMap::identity(const Source& source) {
  SourceMap map;
  map.add(0, source.at(0), true);
  return map;
}

void SourceMap::add(std::size_t start, Pos origin, bool verbatim) {
  const Span span{static_cast<std::uint32_t>(start), origin, verbatim};
  if (!spans_.empty() && spans_.back().start == span.start) {
    spans_.back() = span;
  } else {
    spans_.push_back(span);
  }
}

void SourceMap::append(std::size_t start, const SourceMap& inserted) {
  for (const Span& span : inserted.spans_) add(start + span.start, span.origin, span.verbatim);
}

Pos SourceMap::origin_of(std::size_t offset) const {
  const auto after = std::upper_bound(spans_.begin(), spans_.end(), offset,
                                      [](std::size_t wanted, const Span& span) { return wanted < span.start; });
  return after == spans_.begin() ? Pos() : origin_within(*(after - 1), offset);
}

Pos SourceMap::origin_of(std::size_t offset, std::size_t& hint) const {
  if (spans_.empty() || offset < spans_[hint].start) return origin_of(offset);
  while (hint + 1 < spans_.size() && spans_[hint + 1].start <= offset) ++hint;
  return origin_within(spans_[hint], offset);
}

std::string decode_text(std::string bytes, std::string_view name) {
  if (looks_like_utf16(bytes)) throw Error("{}: this file is saved as UTF-16. Save it as UTF-8", name);
  if (!is_utf8(bytes)) refuse_encoding(bytes, name);
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  if (contains(bytes, "\r")) return replace_all(bytes, "\r\n", "\n");
  return bytes;
}

}  // namespace brine
