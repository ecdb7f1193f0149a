#include "modules/file/file_pattern.h"

#include <utility>

#include "base/text.h"
#include "modules/shared/text_file.h"
#include "os/encoding.h"

namespace brine::modules {
namespace {

/// Each byte as the character of its number.
std::string widened(std::string_view bytes) { return os::transcode(bytes, "latin-1", "utf-8"); }
std::string narrowed(std::string_view text) { return os::transcode(text, "utf-8", "latin-1"); }

bool names_high_byte(std::string_view pattern) {
  static const Regex escape(R"((?<!\\)(?:\\\\)*\\x[89a-fA-F])");
  return contains(pattern, "\\x") && escape.search(pattern);
}

bool names_return(std::string_view pattern) {
  static const Regex escape(R"(\r|(?<!\\)(?:\\\\)*\\(?:r|x0[dD]|015))");
  return escape.search(pattern).has_value();
}

/// Goes through a text by the offsets of a copy that has LF for each CRLF.
class CrlfReader {
 public:
  explicit CrlfReader(std::string_view text) : text_(text) {}

  std::string_view read_up_to(std::size_t offset_in_copy) {
    const std::size_t start = offset_;
    for (; offset_in_copy_ < offset_in_copy; ++offset_in_copy_) {
      offset_ += text_.substr(offset_).starts_with("\r\n") ? 2 : 1;
    }
    return text_.substr(start, offset_ - start);
  }

 private:
  std::string_view text_;
  std::size_t offset_ = 0;
  std::size_t offset_in_copy_ = 0;
};

}  // namespace

FilePattern::FilePattern(std::string pattern, RegexFlags flags)
    : pattern_(std::move(pattern)),
      flags_(flags),
      names_bytes_(names_high_byte(pattern_)),
      names_return_(names_return(pattern_)),
      by_character_(pattern_, flags) {}

FilePattern::Subject FilePattern::subject_of(std::string_view text, bool hides_returns) const {
  Subject subject{std::string(text), names_bytes_ || !is_utf8(text), hides_returns && contains(text, "\r\n")};
  if (subject.hides_returns) subject.text = replace_all(text, "\r\n", "\n");
  if (subject.by_byte) subject.text = widened(subject.text);
  return subject;
}

const Regex& FilePattern::regex_for(const Subject& subject) const {
  if (!subject.by_byte) return by_character_;
  if (!by_byte_) {
    RegexFlags flags = flags_;
    flags.ascii = true;
    by_byte_.emplace(widened(pattern_), flags);
  }
  return *by_byte_;
}

bool FilePattern::is_in(std::string_view text) const {
  const Subject subject = subject_of(text, !names_return_);
  return regex_for(subject).search(subject.text).has_value();
}

bool FilePattern::starts(std::string_view text) const {
  const Subject subject = subject_of(text, !names_return_);
  return regex_for(subject).match(subject.text).has_value();
}

std::string FilePattern::replace(std::string_view text, std::string_view replacement, std::size_t limit) const {
  const Subject subject = subject_of(text, !names_return_ && !names_return(replacement));
  const Regex& regex = regex_for(subject);
  const std::string original = subject.by_byte ? widened(text) : std::string(text);
  const std::string model = subject.by_byte ? widened(replacement) : std::string(replacement);
  std::string result;
  if (subject.hides_returns) {
    CrlfReader reader(original);
    for (const RegexMatch& match : regex.find_all(subject.text, limit)) {
      result += reader.read_up_to(match.start);
      const std::string_view old = reader.read_up_to(match.end);
      const std::string fresh = regex.expand(match, model);
      result += fresh == match[0] ? std::string(old) : replace_all(fresh, "\n", line_end_of(text));
    }
    result += reader.read_up_to(subject.text.size());
  } else {
    result = regex.replace(original, model, limit);
  }
  return subject.by_byte ? narrowed(result) : result;
}

std::string FilePattern::expand_alone(std::string_view replacement) const {
  RegexMatch nothing;
  nothing.groups.resize(by_character_.group_count() + 1);
  return by_character_.expand(nothing, replacement);
}

}  // namespace brine::modules
