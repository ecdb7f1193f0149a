#include "state/slots.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"

namespace brine::state {
namespace {

constexpr std::string_view slot_mark = "__slot__:";
constexpr std::string_view salt_slot_mark = "__slot__:salt:";

std::string unquoted(std::string_view text) {
  text = strip(text);
  const bool quoted = text.size() >= 2 && text.front() == text.back() && contains("'\"", text.substr(0, 1));
  return std::string(quoted ? text.substr(1, text.size() - 2) : text);
}

/// Reads the arguments that follow "(" and takes them, with their ")", off `text`. All are strings, as in Salt.
Args take_arguments(std::string_view& text) {
  Args args;
  std::size_t start = 0;
  std::size_t equals = std::string_view::npos;
  int depth = 0;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char character = text[at];
    if (quote || character == '"' || character == '\'') {
      quote = !quote ? character : character == quote ? '\0' : quote;
    } else if (depth == 0 && (character == ',' || character == ')')) {
      if (equals != std::string_view::npos) {
        args.keywords.set(strip(text.substr(start, equals - start)),
                          unquoted(text.substr(equals + 1, at - equals - 1)));
      } else if (!strip(text.substr(start, at - start)).empty()) {
        args.positional.emplace_back(unquoted(text.substr(start, at - start)));
      }
      if (character == ')') {
        text.remove_prefix(at + 1);
        return args;
      }
      start = at + 1;
      equals = std::string_view::npos;
    } else if (character == '=' && depth == 0) {
      equals = std::min(equals, at);
    } else {
      depth +=
          static_cast<int>(contains("([{", text.substr(at, 1))) - static_cast<int>(contains(")]}", text.substr(at, 1)));
    }
  }
  throw Error("the '(' of this slot is never closed");
}

Value evaluate(Context& context, const Slot& slot) {
  Value result = context.call(slot.function, slot.args);
  if (!slot.path.empty()) {
    const Value* picked = traverse(result, slot.path, ".");
    result = picked ? Value(*picked) : Value();
  }
  if (!slot.suffix) return result;
  if (!result.is_string()) throw Error("text can only be appended to a string, and this slot gives {}", result.repr());
  return result.as_string() + *slot.suffix;
}

}  // namespace

Slot Slot::parse(std::string_view text) {
  const std::size_t open = text.find('(');
  if (!text.starts_with(salt_slot_mark) || open == std::string_view::npos) {
    throw Error("a slot must have the form {}module.function(arguments)", salt_slot_mark);
  }
  Slot slot;
  slot.function = strip(text.substr(salt_slot_mark.size(), open - salt_slot_mark.size()));
  text.remove_prefix(open + 1);
  slot.args = take_arguments(text);
  const Strings path_and_suffix = split(text, "~", 1);
  slot.path = lstrip(strip(path_and_suffix[0]), ".");
  if (path_and_suffix.size() == 2) slot.suffix = unquoted(path_and_suffix[1]);
  return slot;
}

bool is_slot(const Value& value) { return value.is_string() && value.as_string().starts_with(slot_mark); }

bool has_slots(const Value& value) {
  if (value.is_list()) return std::any_of(value.as_list().begin(), value.as_list().end(), has_slots);
  if (!value.is_dict()) return is_slot(value);
  return std::any_of(value.as_dict().begin(), value.as_dict().end(),
                     [](const Dict::Entry& entry) { return has_slots(entry.value); });
}

Value fill_slots(Context& context, const Value& value) {
  if (!has_slots(value)) return value;
  if (value.is_list()) {
    List items = value.as_list();
    for (Value& item : items) item = fill_slots(context, item);
    return items;
  }
  if (value.is_dict()) {
    Dict entries = value.as_dict();
    for (auto& entry : entries) entry.value = fill_slots(context, entry.value);
    return entries;
  }
  try {
    return evaluate(context, Slot::parse(value.as_string()));
  } catch (Error& error) {
    error.at(value.pos());
    throw;
  }
}

}  // namespace brine::state
