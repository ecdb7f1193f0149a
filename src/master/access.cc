#include "master/access.h"

#include <algorithm>
#include <set>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/job.h"

namespace brine::master {
namespace {

template <class Items, class Predicate>
bool any_of(const Items& items, Predicate predicate) {
  return std::any_of(items.begin(), items.end(), predicate);
}

/// Unlike with to_list(), None is an item, so that a rule which was left empty is refused as malformed.
List as_items(const Value& value) { return value.is_sequence() ? value.as_list() : List{value}; }

bool starts_like(const Value& pattern, std::string_view text) { return Regex(pattern.str()).match(text).has_value(); }

bool argument_fits(const Value& pattern, const Value* argument) {
  return argument != nullptr && (pattern.is_none() || Regex(pattern.str()).full_match(argument->str()));
}

bool arguments_fit(const Value& conditions, const Args& args) {
  for (const auto& [kind, patterns] : conditions.as_dict()) {
    if (kind == "args") {
      const List& listed = patterns.as_list();
      for (std::size_t index = 0; index < listed.size(); ++index) {
        if (!argument_fits(listed[index], index < args.positional.size() ? &args.positional[index] : nullptr))
          return false;
      }
    } else if (kind == "kwargs") {
      for (const auto& [name, pattern] : patterns.as_dict()) {
        if (!argument_fits(pattern, args.keywords.find(name.str()))) return false;
      }
    } else {
      throw Error(kind.pos(), "A function's conditions are 'args' and 'kwargs', not '{}'", kind);
    }
  }
  return true;
}

bool function_rule_fits(const Value& rule, const Call& call) {
  if (!rule.is_dict()) return starts_like(rule, call.function);
  // The master cannot tell which argument such a word will be, so no condition can vouch for it.
  if (any_of(call.arguments, &may_be_keyword_or_text)) return false;
  return any_of(rule.as_dict(), [&](const Dict::Entry& entry) {
    return starts_like(entry.key, call.function) && any_of(as_items(entry.value), [&](const Value& conditions) {
             return arguments_fit(conditions, to_args(call.arguments));
           });
  });
}

bool has_conditions(const Value& value) { return !value["args"].is_none() || !value["kwargs"].is_none(); }

bool permits_call(const List& rules, const Call& call, const Strings& minions,
                  const std::function<Strings(const std::string&)>& resolve) {
  std::set<std::string> allowed;
  bool named = false;
  for (const Value& rule : rules) {
    if (!rule.is_dict()) {
      if (!rule.str().starts_with('@') && function_rule_fits(rule, call)) return true;
      continue;
    }
    for (const auto& [key, value] : rule.as_dict()) {
      if (key.str().starts_with('@')) continue;  // runners and wheel functions, which are no minion's
      if (has_conditions(value)) {
        if (function_rule_fits(Dict{{key, value}}, call)) return true;
      } else if (any_of(as_items(value), [&](const Value& inner) { return function_rule_fits(inner, call); })) {
        named = true;
        for (std::string& id : resolve(key.str())) allowed.insert(std::move(id));
      }
    }
  }
  return named && std::includes(allowed.begin(), allowed.end(), minions.begin(), minions.end());
}

List rules_where(const Value& setting, const std::function<bool(const Value& key)>& applies) {
  List rules;
  for (const auto& [key, listed] : setting.as_dict()) {
    if (listed.is_none() || !applies(key)) continue;
    for (const Value& rule : as_items(listed)) rules.push_back(rule);
  }
  return rules;
}

}  // namespace

bool names(const std::string& pattern, std::string_view name) {
  if (glob_match(pattern, name)) return true;
  try {
    return Regex(pattern).full_match(name).has_value();
  } catch (const Error&) {
    return false;
  }
}

std::vector<Call> calls_of(const Value& function, const Value& arguments) {
  if (!function.is_sequence()) return {{function.as_string(), arguments.as_list()}};
  if (function.as_list().empty() || function.as_list().size() != arguments.as_list().size()) {
    throw Error("A compound job needs one list of arguments for each function");
  }
  std::vector<Call> calls;
  for (const Value& name : function.as_list())
    calls.push_back({name.as_string(), arguments.as_list()[calls.size()].as_list()});
  return calls;
}

List rules_for_user(const Value& setting, const std::string& user) {
  return rules_where(setting, [&](const Value& key) { return names(key.str(), user); });
}

List rules_for_minion(const Value& setting, const std::string& id) {
  return rules_where(setting, [&](const Value& key) { return starts_like(key, id); });
}

bool permits(const List& rules, const std::vector<Call>& calls, const Strings& minions,
             const std::function<Strings(const std::string&)>& resolve) {
  return !any_of(calls, [&](const Call& call) { return !permits_call(rules, call, minions, resolve); });
}

bool permits_function(const List& rules, const std::string& function) {
  return any_of(rules, [&](const Value& rule) { return rule.is_string() && starts_like(rule, function); });
}

bool is_blacklisted(const Value& blacklist, const std::string& user, const std::vector<Call>& calls) {
  const auto lists = [&](std::string_view section, std::string_view name) {
    return any_of(to_strings(blacklist[section]), [&](const std::string& pattern) { return names(pattern, name); });
  };
  return lists("users", user) || any_of(calls, [&](const Call& call) {
           // A module's name alone covers all of its functions.
           return lists("modules", call.function) || lists("modules", split(call.function, ".").front());
         });
}

unsigned control_socket_mode(const config::Config& config) {
  return config.flag("publisher_acl") || config.flag("external_auth") ? 0666 : 0600;
}

void check_access_settings(const config::Config& config) {
  for (const auto& [section, entries] : config.get("publisher_acl_blacklist").as_dict()) {
    if (section != "users" && section != "modules") {
      throw Error(section.pos(), "publisher_acl_blacklist takes 'users' and 'modules', not '{}'", section);
    }
  }
  for (const auto setting :
       std::initializer_list<config::SettingName>{"publisher_acl", "peer", "peer_run", "mine_get"}) {
    try {
      const List rules = rules_where(config.get(setting), [](const Value&) { return true; });
      for (const Value& rule : rules) permits({rule}, {{}}, {}, [](const std::string&) { return Strings(); });
      if (setting.text() != "publisher_acl") rules_for_minion(config.get(setting), "");
    } catch (const Error& error) {
      throw Error(error.pos(), "The setting {} is malformed: {}", setting.text(), error.message());
    }
  }
}

}  // namespace brine::master
