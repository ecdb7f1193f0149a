#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/source.h"

namespace brine {

/// Anything that a user must be told about. It stays data until it is printed:
///
///     throw Error(name.pos, "'{}' is undefined", name.text).suggest(name.text, scope.names());
///     catch (Error& error) { error.note(entry.pos, "while rendering '{}'", sls); throw; }
class Error : public std::exception {
 public:
  struct Note {
    Pos pos;
    std::string text;
  };

  template <class... T>
  explicit Error(fmt::format_string<T...> text, T&&... args)
      : Error(Note{{}, fmt::vformat(text, fmt::make_format_args(args...))}) {}

  template <class... T>
  Error(Pos pos, fmt::format_string<T...> text, T&&... args)
      : Error(Note{pos, fmt::vformat(text, fmt::make_format_args(args...))}) {}

  Error(const Error& other);
  Error(Error&& other) noexcept;
  Error& operator=(const Error& other);
  Error& operator=(Error&& other) noexcept;
  ~Error() override;

  /// Adds one level of "how we got there".
  template <class... T>
  Error& note(Pos pos, fmt::format_string<T...> text, T&&... args) {
    return add_note(pos, fmt::vformat(text, fmt::make_format_args(args...)));
  }

  /// Appends "did you mean" when one of `known` is close to `written`.
  Error& suggest(std::string_view written, const std::vector<std::string>& known);
  /// Gives the error a position, unless it has one.
  Error& at(Pos pos);

  /// The message alone.
  const char* what() const noexcept override;
  const std::string& message() const { return cause_.text; }
  Pos pos() const { return cause_.pos; }
  const std::vector<Note>& notes() const { return notes_; }

  /// The whole report: position, message, the source line with a caret, then the notes.
  std::string report() const;

 private:
  explicit Error(Note cause);
  Error& add_note(Pos pos, std::string text);

  Note cause_;
  std::vector<Note> notes_;
};

/// Error::report() for an Error, what() for any other exception.
std::string describe(const std::exception& error);

}  // namespace brine
