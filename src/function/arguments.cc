// The arguments of a job, from the words of a command line.

#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "function/job.h"

namespace brine {
namespace {

constexpr std::string_view keyword_mark = "__kwarg__";

/// Splits "name=value". The name is one word that does not start with a digit; "a==b" is a comparison.
std::optional<std::pair<std::string_view, std::string_view>> split_keyword(std::string_view word) {
  const std::size_t equals = word.find('=');
  if (equals == 0 || equals == std::string_view::npos || word.substr(equals + 1).starts_with('=')) return std::nullopt;
  for (std::size_t at = 0; at < equals; ++at) {
    const auto character = static_cast<unsigned char>(word[at]);
    const bool is_letter = std::isalpha(character) || character == '_' || character >= 0x80;
    if (!is_letter && (at == 0 || !(std::isdigit(character) || character == '.' || character == '-'))) {
      return std::nullopt;
    }
  }
  return std::pair(word.substr(0, equals), word.substr(equals + 1));
}

/// YAML reads more than an operator means by an argument; this says which of its readings count.
bool is_meant(std::string_view text, const Value& reading) {
  if (reading.is_dict()) return text.starts_with('{');
  if (reading.is_list()) return text.starts_with('[');
  if (reading.is_none()) return contains(Strings{"null", "Null", "NULL", "~"}, strip(text));
  if (contains(text, "#")) return false;                 // YAML would drop the rest as a comment
  if (reading.is_number()) return !contains(text, "_");  // job ids have the form 20240101_1234
  return !contains(strip(text), "\n") && (reading.truthy() || (strip(text) != "|" && strip(text) != ">"));
}

}  // namespace

Value parse_argument(std::string_view text) {
  if (text == "None") return {};
  if (!is_utf8(text)) return Value::bytes(std::string(text));
  try {
    Value reading = formats::parse_yaml(text);
    if (is_meant(text, reading)) return reading;
  } catch (const Error&) {
    // What is not YAML is plain text.
  }
  return text;
}

List parse_job_arguments(const Strings& words, const Strings& unparsed) {
  Args args;
  for (const std::string& word : words) {
    if (const auto keyword = split_keyword(word)) {
      const auto [name, text] = *keyword;
      args.keywords.set(name,
                        contains(unparsed, name) ? Value::text_or_bytes(std::string(text)) : parse_argument(text));
    } else {
      args.positional.push_back(parse_argument(word));
    }
  }
  return to_job_arguments(std::move(args));
}

List to_job_arguments(Args args) {
  if (!args.keywords.empty()) {
    Dict marked{{keyword_mark, true}};
    marked.update(args.keywords);
    args.positional.emplace_back(std::move(marked));
  }
  return std::move(args.positional);
}

Args to_args(const List& job_arguments) {
  Args args;
  for (const Value& argument : job_arguments) {
    if (argument[keyword_mark].truthy()) {
      args.keywords.update(argument.as_dict());
      args.keywords.erase(keyword_mark);
    } else if (const auto keyword = argument.is_string() ? split_keyword(argument.as_string()) : std::nullopt) {
      args.keywords.set(keyword->first, parse_argument(keyword->second));
    } else {
      args.positional.push_back(argument);
    }
  }
  return args;
}

}  // namespace brine
