#include "modules/module/calls.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"

namespace brine::modules {
namespace {

/// "function: [arguments]", in which a dict gives keywords.
Args listed_arguments(const Value& written) {
  Args args;
  for (const Value& item : to_list(written)) {
    if (item.is_dict()) {
      args.keywords.update(item.as_dict());
    } else {
      args.positional.push_back(item);
    }
  }
  return args;
}

bool takes_any_keyword(const Signature& signature) {
  return std::any_of(signature.parameters.begin(), signature.parameters.end(),
                     [](const Parameter& parameter) { return parameter.role == Parameter::Role::keywords; });
}

bool names_rest(const Signature& signature, std::string_view name) {
  return std::any_of(signature.parameters.begin(), signature.parameters.end(), [&](const Parameter& parameter) {
    return parameter.role == Parameter::Role::rest && parameter.name == name;
  });
}

/// Those that clash with a state's own have "m_" before them.
Args arguments_beside(const Dict& given, const Signature& signature, std::vector<Error>& passed_over) {
  Args call;
  List rest;
  for (const auto& [key, value] : given) {
    const std::string written = key.str();
    if (written == "returner") continue;  // the state's own
    const std::string name = written.starts_with("m_") && !signature.find(written) ? written.substr(2) : written;
    if (name == "kwargs" && value.is_dict()) {
      call.keywords.update(value.as_dict());
    } else if (names_rest(signature, name)) {
      rest = to_list(value);
    } else if (signature.find(name) || (takes_any_keyword(signature) && name != "sfun")) {
      call.keywords.set(name, value);
    } else if (name != "sfun") {
      passed_over.push_back(Error(key.pos(), "{}, so it is ignored", unknown_argument_message(signature, name)));
    }
  }
  // What comes before the remaining arguments has to be given by position too.
  for (const Parameter& parameter : signature.parameters) {
    if (rest.empty() || !call.keywords.contains(parameter.name)) break;
    call.positional.push_back(call.keywords.get(parameter.name));
    call.keywords.erase(parameter.name);
  }
  call.positional.insert(call.positional.end(), rest.begin(), rest.end());
  return call;
}

}  // namespace

std::string ModuleCalls::Call::function() const { return split(label.str(), ":", 1).front(); }

ModuleCalls::ModuleCalls(const Registry& registry, const Value& name, const Dict& given) {
  for (const auto& [key, value] : given) {
    if (contains(key.str(), ".")) calls.push_back({key, listed_arguments(value)});
  }
  is_older_form = calls.empty();
  if (is_older_form) {
    const Function* function = registry.find_function(name.str());
    calls.push_back({name, function ? arguments_beside(given, function->signature, passed_over) : Args()});
    return;
  }
  for (const auto& [key, value] : given) {
    if (contains(key.str(), ".") || key == Value("sfun") || key == Value("returner")) continue;
    passed_over.push_back(Error(key.pos(), "'{}' is ignored; indent it under '{}' if it is an argument of that", key,
                                calls.front().label));
  }
}

}  // namespace brine::modules
