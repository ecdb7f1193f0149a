// The arguments of a job, from the words of a command line.

#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "function/job.h"
#include "function/signature.h"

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

/// Salt takes "a=1\n2" for plain text, as a script that starts with an assignment needs. One line end is dropped.
bool spans_lines(std::string_view value) { return contains(value.substr(0, value.size() - 1), "\n"); }

std::string_view without_line_end(std::string_view value) {
  return value.ends_with('\n') ? value.substr(0, value.size() - 1) : value;
}

bool is_never_yaml(std::string_view text) {
  const std::string_view word = strip(text);
  const bool is_like_job_id = contains(word, "_") && word.find_first_not_of("0123456789_") == std::string_view::npos;
  return word.empty() || word == "---" || word == "..." || is_like_job_id ||
         text.find_first_of("\t\r\n") != std::string_view::npos;
}

/// YAML reads more than an operator means by an argument; this says which of its readings count.
bool is_meant(std::string_view text, const Value& reading) {
  if (reading.is_dict()) return text.starts_with('{');
  if (reading.is_list()) return text.starts_with('[');
  if (text == "!" || text == "|" || text == ">") return false;  // an empty tag, and the heads of empty blocks
  return !contains(text, "#") || !(reading.is_string() || reading.is_none());  // the rest would be lost as a comment
}

Value read_if_meant(std::string_view text) {
  try {
    Value reading = formats::parse_yaml(text);
    if (is_meant(text, reading)) return reading;
  } catch (const Error&) {
    // What is not YAML is plain text.
  }
  return text;
}

/// Only a bracketed collection may take several lines.
Value parse_keyword_value(std::string_view text) {
  if (!spans_lines(text)) return parse_argument(without_line_end(text));
  return text.starts_with('{') || text.starts_with('[') ? read_if_meant(text) : parse_argument(text);
}

}  // namespace

Value parse_argument(std::string_view text) {
  if (text == "None") return {};
  if (!is_utf8(text)) return Value::bytes(std::string(text));
  return is_never_yaml(text) ? text : read_if_meant(text);
}

List parse_job_arguments(const Strings& words, const Strings& unparsed) {
  Args args;
  for (const std::string& word : words) {
    const auto keyword = split_keyword(word);
    if (keyword && contains(unparsed, keyword->first)) {
      args.keywords.set(keyword->first, Value::text_or_bytes(std::string(keyword->second)));
    } else if (keyword && !spans_lines(keyword->second)) {
      args.keywords.set(keyword->first, parse_keyword_value(keyword->second));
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

bool may_be_keyword_or_text(const Value& argument) {
  const auto keyword = argument.is_string() ? split_keyword(argument.as_string()) : std::nullopt;
  return keyword && spans_lines(keyword->second);
}

Args to_args(const List& job_arguments, const Signature* signature) {
  Args args;
  for (const Value& argument : job_arguments) {
    const auto keyword = argument.is_string() ? split_keyword(argument.as_string()) : std::nullopt;
    if (argument[keyword_mark].truthy()) {
      args.keywords.update(argument.as_dict());
      args.keywords.erase(keyword_mark);
    } else if (keyword && (!spans_lines(keyword->second) || (signature && signature->find(keyword->first)))) {
      args.keywords.set(keyword->first, parse_keyword_value(keyword->second));
    } else {
      args.positional.push_back(argument);
    }
  }
  return args;
}

}  // namespace brine
