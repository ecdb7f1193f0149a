#include "modules/shared/text_encoding.h"

#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "os/encoding.h"

namespace brine::modules {
namespace {

using namespace std::string_view_literals;

struct MarkedEncoding {
  std::string_view mark;
  std::string_view name;
  /// The name under which Python writes this mark at the start of a new file.
  std::optional<std::string_view> marking_name;
};

// The mark of UTF-32 starts with that of UTF-16.
constexpr MarkedEncoding marked_encodings[] = {{"\xef\xbb\xbf", "", "utf8sig"},
                                               {"\xff\xfe\0\0"sv, "utf-32le", "utf32"},
                                               {"\0\0\xfe\xff"sv, "utf-32be", std::nullopt},
                                               {"\xff\xfe", "utf-16le", "utf16"},
                                               {"\xfe\xff", "utf-16be", std::nullopt}};

}  // namespace

TextEncoding::TextEncoding(std::string_view head, std::string_view name) {
  const std::string bare = to_lower(replace_all(replace_all(name, "-", ""), "_", ""));
  if (bare != "utf8") name_ = name;
  if (!bare.empty() && !bare.starts_with("utf")) return;
  for (const MarkedEncoding& known : marked_encodings) {
    if (head.starts_with(known.mark)) {
      name_ = known.name;
      mark_ = known.mark;
      return;
    }
    if (bare == known.marking_name) {
      name_ = known.name;
      if (head.empty()) mark_ = known.mark;
    }
  }
}

std::string TextEncoding::decode(std::string_view bytes) const {
  if (bytes.starts_with(mark_)) bytes.remove_prefix(mark_.size());
  if (name_.empty()) return std::string(bytes);
  std::string text = os::transcode(bytes, name_, "utf-8");
  if (encode_piece(text) != bytes) throw Error("The text would not stay the same if it were written back as {}", name_);
  return text;
}

std::string TextEncoding::encode(std::string_view text, std::string_view errors) const {
  return std::string(mark_) + encode_piece(text, errors);
}

std::string TextEncoding::encode_piece(std::string_view text, std::string_view errors) const {
  return name_.empty() ? std::string(text) : os::transcode(text, "utf-8", name_, errors);
}

}  // namespace brine::modules
