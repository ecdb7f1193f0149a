#include "base/error.h"

#include "base/text.h"

namespace brine {
namespace {

/// Deep recursion would otherwise bury the cause under its notes.
constexpr std::size_t most_notes = 24;

std::string excerpt(const Location& location) {
  std::string indent;
  std::size_t offset = 0;
  for (int column = 1; column < location.column && offset < location.line_text.size(); ++column) {
    indent += next_character(location.line_text, offset) == '\t' ? '\t' : ' ';
  }
  return fmt::format("\n{:5} | {}\n      | {}^", location.line, location.line_text, indent);
}

}  // namespace

Error::Error(Note cause) : cause_(std::move(cause)) {}
Error::Error(const Error& other) = default;
Error::Error(Error&& other) noexcept = default;
Error& Error::operator=(const Error& other) = default;
Error& Error::operator=(Error&& other) noexcept = default;
Error::~Error() = default;

Error& Error::add_note(Pos pos, std::string text) {
  const bool repeats = !notes_.empty() && notes_.back().pos == pos && notes_.back().text == text;
  if (repeats) return *this;
  if (notes_.size() == most_notes) notes_.erase(notes_.begin() + most_notes / 2);
  notes_.push_back({pos, std::move(text)});
  return *this;
}

Error& Error::suggest(std::string_view written, const std::vector<std::string>& known) {
  if (const auto nearest = nearest_name(written, known)) cause_.text += fmt::format("; did you mean '{}'?", *nearest);
  return *this;
}

Error& Error::at(Pos pos) {
  if (!cause_.pos) cause_.pos = pos;
  return *this;
}

const char* Error::what() const noexcept { return cause_.text.c_str(); }

std::string Error::report() const {
  const auto location = locate(cause_.pos);
  std::string text =
      location ? fmt::format("{}: error: {}{}", to_string(cause_.pos), cause_.text, excerpt(*location)) : cause_.text;
  for (const Note& note : notes_) {
    const std::string place = to_string(note.pos);
    text += fmt::format("\n{}{}{}", place, place.empty() ? "" : ": ", note.text);
  }
  return text;
}

std::string describe(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours ? ours->report() : error.what();
}

}  // namespace brine
