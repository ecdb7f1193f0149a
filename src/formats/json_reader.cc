#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "formats/json.h"

namespace brine::formats {
namespace {

constexpr std::size_t max_depth = 200;

/// Builds a Value from RapidJSON's events.
class Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
 public:
  Builder(std::string_view text, const rapidjson::MemoryStream& stream, const SourceMap& origin)
      : text_(text), stream_(stream), origin_(origin) {}

  bool Null() { return add(placed({})); }
  bool Bool(bool flag) { return add(placed(flag)); }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return add(placed(number({text, size})));
  }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return add(placed(std::string_view(text, size)));
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    key_ = placed(std::string_view(text, size));
    return true;
  }
  bool StartObject() { return open(Dict()); }
  bool EndObject(rapidjson::SizeType /*size*/) { return close(); }
  bool StartArray() { return open(List()); }
  bool EndArray(rapidjson::SizeType /*size*/) { return close(); }

  Value take() { return std::move(root_); }

 private:
  struct Open {
    Value key;  // under which it goes into its parent
    Value container;
  };

  /// An integer beyond 64 bits stays the text that it was written as, which loses no digit.
  static Value number(std::string_view text) {
    if (const auto integer = parse_int(text)) return *integer;
    if (text.find_first_not_of("-0123456789") == std::string_view::npos) return text;
    const auto real = parse_float(text);
    return real ? Value(*real) : Value(text);
  }

  /// The stream stands after the token, which starts at the first byte of substance since the one before.
  Value placed(Value value) {
    value.set_pos(origin_.origin_of(text_.find_first_not_of(" \t\r\n,:", previous_end_)));
    previous_end_ = stream_.Tell();
    return value;
  }

  bool add(Value value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().container.is_list()) {
      open_.back().container.edit_list().push_back(std::move(value));
    } else {
      open_.back().container.edit_dict().set(std::move(key_), std::move(value));
    }
    return true;
  }

  bool open(Value container) {
    container = placed(std::move(container));
    if (open_.size() >= max_depth) throw Error(container.pos(), "JSON is nested more than {} levels deep", max_depth);
    open_.push_back({std::move(key_), std::move(container)});
    return true;
  }

  bool close() {
    previous_end_ = stream_.Tell();
    Open closed = std::move(open_.back());
    open_.pop_back();
    key_ = std::move(closed.key);
    return add(std::move(closed.container));
  }

  std::string_view text_;
  const rapidjson::MemoryStream& stream_;
  const SourceMap& origin_;
  std::size_t previous_end_ = 0;
  std::vector<Open> open_;
  Value key_;
  Value root_;
};

[[noreturn]] void fail(std::string_view text, std::size_t offset, std::string_view problem, const SourceMap& origin) {
  std::string message = "invalid JSON: " + to_lower(problem.substr(0, 1)) + std::string(rstrip(problem.substr(1), "."));
  if (find_typographic_quote(text.substr(offset, 3))) message += "; this is a typographic quote, where \" is needed";
  const Pos pos = origin.origin_of(offset);
  if (!pos) message += fmt::format(" (line {})", std::count(text.begin(), text.begin() + offset, '\n') + 1);
  throw Error(pos, "{}", message);
}

}  // namespace

Value parse_json(std::string_view text, const SourceMap& origin) {
  constexpr unsigned flags =
      rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseValidateEncodingFlag;
  rapidjson::MemoryStream stream(text.data(), text.size());
  Builder builder(text, stream, origin);
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(stream, builder);
  if (result.IsError()) {
    fail(text, std::min(result.Offset(), text.size()), rapidjson::GetParseError_En(result.Code()), origin);
  }
  if (stream.Tell() != text.size()) fail(text, stream.Tell(), "A NUL follows the document.", origin);
  return builder.take();
}

}  // namespace brine::formats
