#include "jinja/library.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "jinja/builtins.h"

namespace brine::jinja {

void Call::bind_into(std::span<const Param> params, std::span<Value> values) {
  const std::size_t given = args.positional.size();
  if (given > params.size()) {
    throw Error("{}() takes at most {} arguments, but {} were given", name, params.size(), given);
  }
  std::move(args.positional.begin(), args.positional.end(), values.begin());
  for (const auto& [key, value] : args.keywords) {
    const std::string& keyword = key.as_string();
    const auto param =
        std::find_if(params.begin(), params.end(), [&keyword](const Param& p) { return p.name == keyword; });
    if (param == params.end()) {
      Strings known;
      for (const Param& other : params) known.emplace_back(other.name);
      throw Error("{}() got an unexpected keyword argument '{}'", name, keyword).suggest(keyword, known);
    }
    if (param < params.begin() + given) throw Error("{}() got multiple values for argument '{}'", name, keyword);
  }
  for (std::size_t i = given; i < params.size(); ++i) {
    const Value* value = args.keywords.find(params[i].name);
    if (!value && !params[i].fallback) throw Error("{}() is missing its argument '{}'", name, params[i].name);
    values[i] = value ? *value : *params[i].fallback;
  }
}

Value Call::only() { return std::move(bind({"value"})[0]); }

Value Call::shift(std::string_view parameter) {
  if (args.positional.empty()) throw Error("{}() is missing its argument '{}'", name, parameter);
  Value first = std::move(args.positional.front());
  args.positional.erase(args.positional.begin());
  return first;
}

Value Call::take_keyword(std::string_view keyword, Value fallback) {
  if (const Value* value = args.keywords.find(keyword)) fallback = *value;
  args.keywords.erase(keyword);
  return fallback;
}

List& Call::rest() {
  if (!args.keywords.empty()) {
    throw Error("{}() got an unexpected keyword argument '{}'", name, args.keywords.begin()->key);
  }
  return args.positional;
}

void NativeTable::add(std::initializer_list<std::pair<std::string_view, Native>> natives) {
  for (const auto& [name, native] : natives) natives_[name] = native;
}

Native NativeTable::find(std::string_view name) const {
  const auto found = natives_.find(name);
  return found == natives_.end() ? fallback : found->second;
}

Strings NativeTable::names() const {
  Strings names;
  for (const auto& entry : natives_) names.emplace_back(entry.first);
  return sorted(std::move(names));
}

Library::Library() {
  add_text_filters(filters);
  add_html_filters(filters);
  add_number_filters(filters);
  add_sequence_filters(filters);
  add_tests(tests);
  add_functions(functions);
}

}  // namespace brine::jinja
