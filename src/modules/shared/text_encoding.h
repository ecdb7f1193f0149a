#pragma once

#include <string>
#include <string_view>

namespace brine::modules {

/// How the bytes of one file stand for text. Without a name or a byte order mark they are the text, whether or not they
/// are UTF-8.
class TextEncoding {
 public:
  TextEncoding() = default;
  /// For a file that starts with `head`. `name` is one of Python's, or empty; a byte order mark says more than it does.
  explicit TextEncoding(std::string_view head, std::string_view name = "");

  /// As UTF-8, without the byte order mark. Throws unless encode() would give the same bytes back.
  std::string decode(std::string_view bytes) const;
  /// A whole file, with the byte order mark.
  std::string encode(std::string_view text, std::string_view errors = "strict") const;
  /// A piece of one.
  std::string encode_piece(std::string_view text, std::string_view errors = "strict") const;

 private:
  std::string name_;  // empty: nothing is converted
  std::string_view mark_;
};

}  // namespace brine::modules
