#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/value.h"
#include "jinja/limits.h"

/// Jinja 3.1 over Python's data model. It knows nothing of Salt.
namespace brine::jinja {

class Library;

/// The options of Jinja's Environment that decide how text is parsed.
struct Syntax {
  std::string block_start = "{%";
  std::string block_end = "%}";
  std::string variable_start = "{{";
  std::string variable_end = "}}";
  std::string comment_start = "{#";
  std::string comment_end = "#}";
  std::string line_statement_prefix{};
  std::string line_comment_prefix{};
  std::string newline_sequence = "\n";
  bool trim_blocks = false;
  bool lstrip_blocks = false;
  bool keep_trailing_newline = false;

  bool operator==(const Syntax&) const = default;
};

/// Parsed and immutable: threads may share one.
struct Template;

/// `library` must outlive the result.
std::shared_ptr<const Template> parse(std::shared_ptr<const Source> source, const Syntax& syntax,
                                      const Library& library);

/// How one branch of an `if` statement fared.
struct Decision {
  struct Reading {
    std::string expression;
    Value value;
  };

  Pos pos;                  // of the branch's tag
  std::uint32_t end = 0;    // the offset where the branch ends
  std::string condition;    // as written; under `by_earlier`, that of the earlier branch which decided
  bool by_earlier = false;  // it is an `else`, or an earlier branch was taken
  bool taken = false;
  std::string text;               // of the branch, as written
  std::vector<Reading> readings;  // what this condition and those before it read
};

/// What a render needs from the program around it.
class Host {
 public:
  struct Loaded {
    std::shared_ptr<const Template> parsed;
    Dict variables{};  // what it sees over the globals when it is used without context
  };

  virtual ~Host() = default;

  /// `from` is the file that asks. Nothing when there is no such template.
  virtual std::optional<Loaded> load(const std::string& name, const Source& from) = 0;
  /// A variable that every template of the render sees. Asked for only when a template reads it.
  virtual std::optional<Value> global(std::string_view name) = 0;

  // For "did you mean".
  virtual Strings global_names() { return {}; }
  virtual Strings template_names() { return {}; }

  /// Called only under Options::report_decisions.
  virtual void decided(const Decision& /*decision*/) {}
  /// Statements were passed over, because they depend on an Unknown (jinja/objects.h).
  virtual void skipped(Pos /*pos*/) {}
  virtual void printed_unknown(Pos /*pos*/) {}
};

struct Options {
  bool strict_undefined = true;
  bool report_decisions = false;
  Limits limits{};
};

struct Output {
  std::string text;
  SourceMap origin;
};

Output render(const std::shared_ptr<const Template>& parsed, Host& host, const Options& options = {});

}  // namespace brine::jinja
