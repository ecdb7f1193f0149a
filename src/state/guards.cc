#include "state/guards.h"

#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"
#include "state/slots.h"

namespace brine::state {
namespace {

constexpr std::string_view command_options[] = {
    "cwd", "root", "runas", "env", "prepend_path", "umask", "timeout", "success_retcodes", "shell"};

bool command_succeeds(Context& context, const Value& command, Dict options) {
  options.update({{"python_shell", true}, {"ignore_retcode", true}});
  return context.call("cmd.retcode", {{command}, std::move(options)}) == Value(0);
}

Dict options_for_commands(const Dict& arguments) {
  const Strings excluded = to_strings(arguments.get("cmd_opts_exclude"));
  Dict options;
  for (const std::string_view name : command_options) {
    const Value& value = arguments.get(name);
    if (!value.is_none() && !contains(excluded, name)) options.set(name, value);
  }
  return options;
}

bool function_holds(Context& context, const Value& guard) {
  Args args = arguments_of_guard(guard);

  // As for a person, the function may say through its return code that it failed.
  Context caller = context;
  caller.nested = false;
  const int outer_retcode = context.retcode();
  context.set_retcode(0);
  const Value result = caller.call(guard["fun"].as_string(), std::move(args));
  const bool failed = context.retcode() != 0;
  context.set_retcode(outer_retcode);

  const Value* picked = guard["get_return"].truthy() ? traverse(result, guard["get_return"].str()) : &result;
  return !failed && picked && picked->truthy();
}

bool holds(Context& context, const Value& guard, const Dict& arguments) {
  if (guard.is_dict()) return function_holds(context, fill_slots(context, guard));
  if (guard.is_bool()) return guard.truthy();  // YAML's reading of the commands `true` and `false`
  if (!guard.is_string()) throw Error(guard.pos(), "a condition must be a command or a function, not {}", guard.repr());
  const Value& folder = arguments.get("cwd");
  const Dict options = options_for_commands(arguments);
  try {
    return command_succeeds(context, guard, options);
  } catch (const Error& error) {
    // Its folder or its user may be something that is yet to be made, and then the command has not succeeded.
    if (!folder.truthy() && !options.contains("runas")) throw;
    log::info("The condition '{}' could not be run: {}", guard, error.message());
    return false;
  }
}

/// An empty item, as Jinja may leave, is no condition.
List conditions_of(const Value& guards) {
  List items = to_list(guards);
  std::erase_if(items, [](const Value& item) { return item.is_none(); });
  return items;
}

bool is_given(const Value& guards) { return !guards.is_none() && !conditions_of(guards).empty(); }

bool all_hold(Context& context, const Value& guards, const Dict& arguments) {
  const List items = conditions_of(guards);
  return std::all_of(items.begin(), items.end(), [&](const Value& guard) { return holds(context, guard, arguments); });
}

/// A state's `cwd` may have been cleaned away since the state did its work. An empty folder then stands in for it, so
/// that a test of a path outside it gets its true answer, and one of a path inside it finds nothing.
bool unless_holds(Context& context, const Value& guards, const Dict& arguments) {
  const Dict options = options_for_commands(arguments);
  const Value& folder = options.get("cwd");
  if (!folder.is_string() || !folder.as_string().starts_with('/') || options.contains("root") ||
      os::exists(folder.as_string())) {
    return all_hold(context, guards, arguments);
  }
  const os::TemporaryDirectory scratch;
  const std::string empty = os::join_path(scratch.path(), "gone");  // so that nothing is found through ".." either
  os::make_directories(empty);
  for (const std::string& path : {scratch.path(), empty}) os::set_attributes(path, {.mode = 0755});  // for `runas`
  Dict moved = arguments;
  moved.set("cwd", empty);
  return all_hold(context, guards, moved);
}

}  // namespace

std::optional<std::string> check_guards(Context& context, const Dict& arguments) {
  Strings comments;
  bool skip = false;
  if (const Value& onlyif = arguments.get("onlyif"); is_given(onlyif)) {
    skip = !all_hold(context, onlyif, arguments);
    comments.emplace_back(skip ? "onlyif condition is false" : "onlyif condition is true");
  }
  if (const Value& unless = arguments.get("unless"); is_given(unless)) {
    const bool met = unless_holds(context, unless, arguments);
    skip = skip || met;
    comments.emplace_back(met ? "unless condition is true" : "unless condition is false");
  }
  if (const Value& creates = arguments.get("creates"); is_given(creates)) {
    const Strings paths = to_strings(fill_slots(context, creates));
    const bool exist = std::all_of(paths.begin(), paths.end(), os::exists);
    skip = skip || exist;
    comments.push_back(!exist              ? "Creates files not found"
                       : creates.is_list() ? "All files in creates exist"
                                           : paths[0] + " exists");
  }
  if (!skip) return std::nullopt;
  return join(comments, "\n");
}

Args arguments_of_guard(const Value& guard) {
  if (!guard["fun"].is_string()) {
    throw Error(guard.pos(), "no `fun` argument in the condition {}; a command with a colon in it needs quotes", guard);
  }
  Args args{to_list(guard["args"]), guard.as_dict()};
  for (const std::string_view own : {"fun", "args", "get_return"}) args.keywords.erase(own);
  return args;
}

bool is_used_by_guards(const Dict& arguments, std::string_view name) {
  return std::find(std::begin(command_options), std::end(command_options), name) != std::end(command_options) &&
         (arguments.contains("onlyif") || arguments.contains("unless"));
}

void apply_check_cmd(Context& context, const Value& commands, Outcome& outcome) {
  if (!is_given(commands)) return;
  outcome.result = all_hold(context, commands, {});
  outcome.comment =
      *outcome.result ? "check_cmd determined the state succeeded" : "check_cmd determined the state failed";
}

}  // namespace brine::state
