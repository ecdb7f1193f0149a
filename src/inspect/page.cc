#include "inspect/page.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "inspect/text_report.h"
#include "jinja/characters.h"
#include "os/files.h"

namespace brine::inspect {
namespace {

constexpr std::size_t widest_column = 48;

std::string printable(std::string_view text) {
  std::string shown;
  for (std::size_t at = 0; at < text.size();) {
    const char32_t c = next_character(text, at);
    if ((c < ' ' && c != '\t') || (c >= 0x7F && c < 0xA0)) {
      shown += c == '\n' ? "\\n" : fmt::format("\\x{:02x}", static_cast<unsigned>(c));
    } else {
      append_character(shown, c);
    }
  }
  return shown;
}

std::string with_column(const Value& at) {
  return at.is_none() ? "" : fmt::format("{}:{}: ", Page::place(at).text, at["column"]);
}

}  // namespace

void Page::line(const Line& pieces, std::size_t indent) {
  static constexpr std::string_view codes[] = {"", "1", "2", "1;31", "32", "33", "36"};
  std::string row(indent, ' ');
  for (const Piece& piece : pieces) {
    const bool is_inked = color_ && piece.ink != Ink::plain && !piece.text.empty();
    row += is_inked ? fmt::format("\033[{}m{}\033[0m", codes[static_cast<int>(piece.ink)], printable(piece.text))
                    : printable(piece.text);
  }
  text_.append(rstrip(row, " ")).append("\n");
}

void Page::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

void Page::heading(const std::string& text) {
  gap();
  line({{text, Ink::bold}});
}

void Page::table(const std::vector<Line>& rows, std::size_t indent) {
  std::vector<std::size_t> widths;
  for (const Line& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], std::min(count_characters(row[i].text), widest_column));
  }
  for (const Line& row : rows) {
    Line padded;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t padding = widths[i] - std::min(widths[i], count_characters(row[i].text));
      if (widths[i] > 0) padded.insert(padded.end(), {row[i], std::string(padding + 2, ' ')});
    }
    line(padded, indent);
  }
}

void Page::problem(const Value& finding) {
  const Value& at = finding["at"];
  const std::string severity = finding["severity"].str();
  const Ink ink = severity == "error" ? Ink::red : severity == "warning" ? Ink::yellow : Ink::cyan;
  const Strings message = split(finding["message"].str(), "\n");
  gap();
  line({{with_column(at), Ink::bold}, {severity == "unchecked" ? "not checked" : severity, ink}, ": " + message[0]});
  for (auto more = message.begin() + 1; more != message.end(); ++more) line({*more}, 2);
  if (!at.is_none()) {
    line({{fmt::format("{:5} | ", at["line"].as_int()), Ink::faint}, replace_all(at["text"].str(), "\t", " ")});
    line({{"      | ", Ink::faint}, std::string(at["column"].as_int() - 1, ' '), {"^", ink}});
  }
  for (const Value& note : finding["notes"].as_list())
    line({{with_column(note["at"]) + note["text"].str(), Ink::faint}}, 2);
  if (finding["minions"].truthy()) {
    line({fmt::format("on {}: ", counted(finding["minions"].as_list().size(), "minion")),
          {some_of(finding["minions"]), Ink::bold}},
         2);
  }
}

Page::Piece Page::place(const Value& at) {
  if (at.is_none()) return {"outside the trees", Ink::faint};
  return {fmt::format("{}:{}", relative_to_here(at["file"].str()), at["line"]), Ink::cyan};
}

std::string Page::brief(const Value& value) {
  constexpr std::size_t longest = 100;
  const std::string text = value.repr();
  return count_characters(text) <= longest ? text : text.substr(0, jinja::offset_of_character(text, longest - 1)) + "…";
}

std::string counted(std::size_t count, std::string_view noun) {
  std::string number = std::to_string(count);
  for (std::size_t end = number.size(); end > 3; end -= 3) number.insert(end - 3, ",");
  return fmt::format("{} {}{}", number, noun, count == 1 ? "" : "s");
}

std::string some_of(const Value& names) {
  constexpr std::size_t most_shown = 8;
  const Strings all = to_strings(names);
  if (all.size() <= most_shown + 1) return join(all, ", ");
  return fmt::format("{} and {} more", join({all.begin(), all.begin() + most_shown}, ", "), all.size() - most_shown);
}

std::string relative_to_here(const std::string& path) {
  static const std::string here = os::current_directory() + "/";
  return path.starts_with(here) ? path.substr(here.size()) : path;
}

}  // namespace brine::inspect
