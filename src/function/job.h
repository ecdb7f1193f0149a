#pragma once

#include <string>
#include <string_view>

#include "function/context.h"

namespace brine {

struct Signature;

/// Types one command-line argument as Salt does: numbers, booleans, null and bracketed collections.
Value parse_argument(std::string_view text);

/// Turns the words of a command line into a job's `arg` list. Words of the form name=value gather in one dict that is
/// marked `__kwarg__`.
/// The values of the keywords in `unparsed` stay text.
List parse_job_arguments(const Strings& words, const Strings& unparsed = {});

/// The `arg` list of a job with these arguments.
List to_job_arguments(Args args);

/// Reads a job's `arg` list, in which a name=value string is a keyword too. One of several lines is that only if
/// `signature` has the name.
Args to_args(const List& job_arguments, const Signature* signature = nullptr);
/// Whether it is such a string of several lines.
bool may_be_keyword_or_text(const Value& argument);

struct JobResult {
  Value value;
  int retcode = 0;
  bool success = false;   // the function returned, and with a return code of 0
  bool available = true;  // false when there is no such function
  bool threw = false;     // `value` is then the message
  std::string outputter;  // empty: nested
};

/// Runs one function for a person, turning every failure into Salt's wording and return code.
JobResult run_function(Context& context, std::string_view function, const List& job_arguments);

}  // namespace brine
