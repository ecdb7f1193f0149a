#include "modules/shared/text_file.h"

#include "base/text.h"
#include "os/files.h"

namespace brine::modules {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

}  // namespace

TextLines TextLines::parse(std::string_view text) {
  TextLines result;
  result.has_byte_order_mark = text.starts_with(byte_order_mark);
  if (result.has_byte_order_mark) text.remove_prefix(byte_order_mark.size());
  if (text.substr(0, text.find('\n') + 1).ends_with("\r\n")) result.line_end = "\r\n";
  result.lines = split_lines(text);
  return result;
}

TextLines TextLines::read(const std::string& path) { return parse(os::read_file_if_exists(path).value_or("")); }

std::string TextLines::text() const {
  std::string result(has_byte_order_mark ? byte_order_mark : "");
  for (const std::string& line : lines) result.append(line).append(line_end);
  return result;
}

void rewrite_file(const std::string& path, std::string_view text, const std::string& backup) {
  const std::string target = os::real_path(path);
  if (const auto old = os::status(target); old && !backup.empty()) {
    os::copy_file(target, target + backup, {old->mode, old->uid, old->gid});
  }
  os::write_file(target, text);
}

}  // namespace brine::modules
