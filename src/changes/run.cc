#include "changes/run.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/mask.h"
#include "base/text.h"
#include "function/job.h"

namespace brine::changes {
namespace {

constexpr std::string_view tag_separator = "_|-";
constexpr std::size_t longest_text = 64 << 10;
constexpr int deepest_changes = 32;

std::string bounded_text(const Value& value) {
  const std::string text = value.is_bytes() ? value.as_string() : value.str();
  if (text.size() <= longest_text) return to_valid_utf8(text);
  return fmt::format("{}\n[{} more bytes are left out]", to_valid_utf8(text.substr(0, longest_text)),
                     text.size() - longest_text);
}

Value bounded(const Value& value, int depth = 0) {
  if (value.is_none() || value.is_bool() || value.is_number()) return value;
  if (!value.is_dict() && !value.is_sequence()) return bounded_text(value);
  if (depth == deepest_changes) return "[deeper data is left out]";
  if (value.is_dict()) {
    Dict entries;
    for (const auto& [key, item] : value.as_dict()) entries.set(bounded_text(key), bounded(item, depth + 1));
    return entries;
  }
  List items;
  for (const Value& item : value.as_list()) items.push_back(bounded(item, depth + 1));
  return items;
}

/// Salt's schedule reports its keywords as a last argument that nothing marks.
Args arguments_of(const Value& given) {
  Args args;
  try {
    args = to_args(to_list(given));
  } catch (const Error&) {
    return {.positional = to_list(given)};  // the minion could not read them either
  }
  if (!args.positional.empty() && args.positional.back().is_dict()) {
    args.keywords.update(args.positional.back().as_dict());
    args.positional.pop_back();
  }
  return args;
}

/// Whether a dry run was asked for. One that a minion's own settings make dry shows only in results of None.
bool is_dry(std::string_view function, const Args& args) {
  const auto is_true_at = [&](std::size_t index) {
    return index < args.positional.size() && args.positional[index].is_bool() && args.positional[index].truthy();
  };
  if (function == "state.test" || args.keywords.get("test").truthy()) return true;
  if (function == "state.highstate") return is_true_at(0);
  return function == "state.single" || function == "state.sls_id" ? is_true_at(2) : is_true_at(1);
}

bool is_whole_highstate(std::string_view function, const Args& args) {
  // Any other may choose, leave out or change states.
  constexpr std::string_view harmless[] = {"test",  "queue",         "concurrent",   "failhard",
                                           "terse", "state_events",  "sync_mods",    "orchestration_jid",
                                           "force", "state_verbose", "state_output", "confirm_within"};
  const auto is_harmless = [&](const Dict::Entry& keyword) {
    const std::string name = keyword.key.str();
    return !keyword.value.truthy() || name.starts_with("__") || std::ranges::count(harmless, name) > 0;
  };
  if (!std::all_of(args.keywords.begin(), args.keywords.end(), is_harmless)) return false;
  if (function == "state.highstate") return args.positional.size() <= 1;
  return (function == "state.apply" || function == "state.test") &&
         std::ranges::none_of(args.positional, &Value::truthy);
}

/// A run that gave way to another says nothing about the machine.
bool gave_way(const Strings& errors) {
  return std::ranges::any_of(errors, [](const std::string& error) {
    return contains(error, "is running as PID") || error.starts_with("Another state run is under way");
  });
}

bool is_state_result(const Value& value) { return value.is_dict() && value.as_dict().contains("result"); }

/// `tag` is "module_|-id_|-name_|-function". A state that did not run may have its id and name nowhere else.
Dict state_from(const std::string& tag, const Value& reported) {
  Strings parts = split(tag, tag_separator);
  const std::string function = parts.size() >= 4 ? parts.front() + "." + parts.back() : "";
  parts.resize(std::max<std::size_t>(parts.size(), 3));
  const std::string id = bounded_text(reported["__id__"].is_none() ? parts[1] : reported["__id__"]);
  Value name = bounded_text(reported["name"].is_none() ? parts[2] : reported["name"]);
  const Value& said = reported["comment"];
  const Value comment = bounded_text(said.is_sequence() || said.is_none() ? join(to_strings(said), "\n") : said);
  // `no_log` masks the comment and the changes. The name may be as secret, as that of `cmd.run` often is.
  const bool is_hidden = (comment.truthy() && comment == masked(comment)) ||
                         comment.as_string().starts_with("The state has no_log");  // as `state.undo` says
  if (is_hidden && name != id && !function.starts_with("file.")) name = masked(name);
  const Value& result = reported["result"];
  return {{"id", id},
          {"name", std::move(name)},
          {"function", bounded_text(function)},
          {"sls", reported["__sls__"].truthy() ? Value(bounded_text(reported["__sls__"])) : Value()},
          {"result", result.is_none() ? Value() : Value(result.truthy())},
          {"comment", comment},
          {"changes", reported["changes"].truthy() ? bounded(reported["changes"]) : Dict()}};
}

void take_state(Run& run, const std::string& tag, const Value& reported, bool dry) {
  Dict state = state_from(tag, reported);
  if (dry && state.get("result").truthy()) state.set("result", {});  // some of Salt's states say True all the same
  if (!dry && !state.get("result").is_none() && state.get("changes").truthy()) {
    run.changed.emplace_back(state);
    if (reported["start_time"].truthy())
      run.timing += fmt::format("{} {}\n", reported["start_time"], reported["duration"]);
  }
  if (state.get("result").truthy()) return;
  // It would make the same failure look different on each minion.
  if (Value& changes = state.at("changes"); changes["pid"].is_int()) changes.edit_dict().erase("pid");
  run.findings.states.emplace_back(std::move(state));
}

/// False, with nothing taken, when `report` does not map tags to the results of states.
bool take_states(Run& run, const Dict& report, bool dry) {
  std::vector<const Dict::Entry*> eventful;
  for (const Dict::Entry& entry : report) {
    if (!entry.value.is_dict()) return false;
    const Value* result = entry.value.as_dict().find("result");
    if (result == nullptr) return false;
    if (!result->truthy() || entry.value["changes"].truthy()) eventful.push_back(&entry);
  }
  const auto number = [](const Dict::Entry* entry) {
    return entry->value["__run_num__"].is_int() ? entry->value["__run_num__"].as_int() : 0;
  };
  std::stable_sort(eventful.begin(), eventful.end(),
                   [&](const Dict::Entry* left, const Dict::Entry* right) { return number(left) < number(right); });
  for (const Dict::Entry* entry : eventful) take_state(run, entry->key.str(), entry->value, dry);
  return true;
}

Run read_run(const std::string& function, const Value& arguments, const Value& report) {
  const Args args = arguments_of(arguments);
  const bool dry = is_dry(function, args);
  Run run{bounded_text(function), is_whole_highstate(function, args)};
  if (function == "state.low" && is_state_result(report)) {  // Salt's gives the one result without a tag
    take_states(run, {{"", report}}, dry);
  } else if (!report.is_dict() || !take_states(run, report.as_dict(), dry)) {
    if (!run.is_highstate) return run;
    for (const Value& error : to_list(report)) run.findings.errors.push_back(bounded_text(error));
    if (run.findings.errors.empty()) run.findings.errors.emplace_back("The minion returned nothing");
    run.is_highstate = !gave_way(run.findings.errors);
  }
  return run;
}

bool is_state_function(const Value& function) {
  return function.is_string() && function.as_string().starts_with("state.");
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::converged ? "converged" : verdict == Verdict::drifted ? "drifted" : "failed";
}

Verdict Findings::verdict() const {
  const auto has_failed = [](const Value& state) { return state["result"].same_as(false); };
  if (!errors.empty() || std::ranges::any_of(states, has_failed)) return Verdict::failed;
  return states.empty() ? Verdict::converged : Verdict::drifted;
}

Findings Findings::from_value(const Value& value) { return {to_strings(value["errors"]), to_list(value["states"])}; }
Value Findings::to_value() const { return Dict{{"errors", errors}, {"states", states}}; }

bool runs_states(const Value& function) {
  return function.is_sequence() ? std::ranges::any_of(function.as_list(), is_state_function)
                                : is_state_function(function);
}

std::vector<Run> runs_in(const JobReturn& returned) {
  if (!runs_states(returned.function)) return {};
  const Value& arguments = returned.arguments.is_none() ? returned.other.get("arg") : returned.arguments;
  if (!returned.function.is_sequence()) return {read_run(returned.function.str(), arguments, returned.value)};

  const auto item = [](const Value& list, std::size_t index) {
    return list.is_sequence() && index < list.as_list().size() ? list.as_list()[index] : Value();
  };
  // Results are keyed by function, so that the last call of one counts, unless the minion has `multifunc_ordered`.
  const bool is_keyed = returned.value.is_dict();
  const List& functions = returned.function.as_list();
  Dict calls;
  for (std::size_t index = 0; index < functions.size(); ++index) {
    if (is_state_function(functions[index])) calls.set(is_keyed ? functions[index] : Value(index), index);
  }
  std::vector<Run> runs;
  for (const Dict::Entry& call : calls) {
    const auto index = static_cast<std::size_t>(call.value.as_int());
    const std::string& function = functions[index].as_string();
    runs.push_back(
        read_run(function, item(arguments, index), is_keyed ? returned.value[function] : item(returned.value, index)));
  }
  return runs;
}

Strings names_of(const Value& state) {
  Strings names{state["id"].str()};
  if (state["name"] != state["id"]) names.push_back(state["name"].str());
  if (!state["changes"].is_dict()) return names;
  const auto add_paths = [&](const Value& listed) {
    for (const Value& path : to_list(listed)) {
      if (path.is_string() && path.as_string().starts_with('/')) names.push_back(path.as_string());
    }
  };
  const auto add_packages = [&](const Value& versions) {
    if (!state["function"].str().starts_with("pkg.") || !versions.is_dict()) return;
    for (const auto& [package, change] : versions.as_dict()) {
      if (change.is_dict() && change.as_dict().contains("new")) names.push_back(package.str());
    }
  };
  add_packages(state["changes"]);
  add_packages(state["changes"]["packages"]);  // of an undo
  for (const auto& [key, change] : state["changes"].as_dict()) {
    add_paths(key);
    if (key == "removed") add_paths(change);
  }
  return names;
}

}  // namespace brine::changes
