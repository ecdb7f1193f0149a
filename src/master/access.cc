#include "master/access.h"

#include <algorithm>
#include <set>

#include "base/data.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/job.h"
#include "messages/runner_job.h"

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

bool permits_call(const List& rules, const Call& call, const Strings& minions, const Resolver& resolve) {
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

/// `file` and `rest` keep their own settings among the users, under names such as '^filename'.
bool is_option(const Dict::Entry& entry) { return entry.key.str().starts_with('^') && !entry.value.is_list(); }

/// Read as regular expressions too, `ada.king` would give its rights to ada-king, and `admin_*` to admin.
bool names_login(const std::string& key, const std::string& user) {
  const bool is_regex = contains(key, ".*") || contains(key, ".+") || key.find_first_of("\\^([{|") != std::string::npos;
  return is_regex ? names(key, user) : glob_match(key, user);
}

void check_rules(const List& rules) {
  for (const Value& rule : rules) permits({rule}, {{}}, {}, [](const std::string&) { return Strings(); });
}

/// A mistake here keeps only its users out, and so does not stop the master.
void warn_about_logins(const Value& external_auth) {
  for (const auto& [source, users] : external_auth.as_dict()) {
    try {
      if (!logins::is_source(source.str())) throw Error("Brine has pam, ldap, file, sharedsecret and rest");
      if (users.is_none()) continue;
      for (const Dict::Entry& entry : users.as_dict()) {
        if (!is_option(entry)) check_rules(to_list(entry.value));
        if (contains(entry.value.repr(), "{'ldap("))
          throw Error("Brine does not support targets of the form ldap(...)");
      }
    } catch (const Error& error) {
      log::warning("Logins by '{}' will be refused some or all of what external_auth gives them: {}", source,
                   error.message());
    }
  }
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

std::optional<List> rules_for_login(const config::Config& settings, const Login& login) {
  const Dict& sources = settings.get("external_auth").as_dict();
  if (!sources.get(login.source).is_dict()) return std::nullopt;
  const Dict& users = sources.get(login.source).as_dict();
  List rules = login.account.rules;
  bool is_named = !rules.empty();
  bool is_in_group = false;
  const auto add = [&](const Value& listed) {
    for (const Value& rule : to_list(listed)) rules.push_back(rule);
  };
  for (const Dict::Entry& entry : users) {
    const std::string key = entry.key.str();
    if (key == "*" || is_option(entry)) continue;
    const bool is_group = key.ends_with('%');
    if (is_group ? !contains(login.account.groups, key.substr(0, key.size() - 1)) : !names_login(key, login.user))
      continue;
    (is_group ? is_in_group : is_named) = true;
    add(entry.value);
  }
  if (!is_named || settings.flag("permissive_acl")) add(users.get("*"));
  return is_named || is_in_group || users.contains("*") ? std::optional(std::move(rules)) : std::nullopt;
}

bool may_publish(const config::Config& settings, const Job& job, const std::optional<List>& rules,
                 const Strings& minions, const Resolver& resolve) {
  const std::vector<Call> calls = calls_of(job.function, job.arguments);
  return !is_blacklisted(settings.get("publisher_acl_blacklist"), job.user, calls) &&
         (!rules || permits(*rules, calls, minions, resolve));
}

bool may_run_on_master(const config::Config& settings, const Job& job, const List& rules) {
  if (!is_runner_job(job) || is_blacklisted(settings.get("publisher_acl_blacklist"), job.user, {})) return false;
  const std::string name = runner_name(job);
  const Strings parts = split(name, ".");
  // Both kinds are in one catalog, so `@wheel` would otherwise reach every runner, and `@runner` every key.
  const RunnerKind kind = kind_of_runner(name);
  if (parts.size() != 2 || job.function != runner_job(name, {}, kind).function) return false;

  const std::string all = kind == RunnerKind::wheel ? "@wheel" : "@runner";
  const auto names_kind = [&](const Value& word) { return word == all || word == all + "s"; };
  const auto names_module = [&](const Value& word) { return word == "@" + parts[0]; };
  // Salt's `jobs` only read, so a rule that was written for them must not come to end everybody's jobs.
  const bool must_be_named = name == "jobs.kill" || name == "jobs.cancel";
  return any_of(rules, [&](const Value& rule) {
    if (must_be_named && !names_kind(rule) && !contains(rule.repr(), parts[1])) return false;
    if (!rule.is_dict()) return names_kind(rule) || names_module(rule);
    return any_of(rule.as_dict(), [&](const Dict::Entry& entry) {
      if (!names_kind(entry.key) && !names_module(entry.key)) return false;
      const Call call{names_kind(entry.key) ? name : parts[1], job.arguments};
      return any_of(to_list(entry.value), [&](const Value& inner) { return function_rule_fits(inner, call); });
    });
  });
}

bool permits(const List& rules, const std::vector<Call>& calls, const Strings& minions, const Resolver& resolve) {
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
      check_rules(rules_where(config.get(setting), [](const Value&) { return true; }));
      if (setting.text() != "publisher_acl") rules_for_minion(config.get(setting), "");
    } catch (const Error& error) {
      throw Error(error.pos(), "The setting {} is malformed: {}", setting.text(), error.message());
    }
  }
  warn_about_logins(config.get("external_auth"));
}

}  // namespace brine::master
