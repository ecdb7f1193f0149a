#include "modules/shared/tool.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "os/change_watch.h"

namespace brine::modules {
namespace {

std::string output_of_success(const os::Command& command, os::CommandResult result) {
  if (result.status != 0) throw Error("{} failed: {}", command.argv.front(), complaint_of(result));
  return std::move(result.out);
}

}  // namespace

os::Command tool(Strings argv) { return {.argv = std::move(argv), .env = {{"LC_ALL", "C"}}, .cwd = "/"}; }

void extend(Strings& words, const Strings& more) { words.insert(words.end(), more.begin(), more.end()); }

os::CommandResult ask(Strings argv) { return os::run(tool(std::move(argv))); }

std::string ask_output(const os::Command& command) { return output_of_success(command, os::run(command)); }

os::CommandResult attempt_change(Context& context, const os::Command& command) {
  os::announce_program(command.argv.front());
  log::info("Executing {}", command.argv.front());
  context.machine_may_have_changed();
  return os::run(command);
}

std::string make_change(Context& context, const os::Command& command) {
  return output_of_success(command, attempt_change(context, command));
}

std::string complaint_of(const os::CommandResult& result) {
  if (result.timed_out) return "it took too long";
  const std::string_view said = strip(result.err).empty() ? strip(result.out) : strip(result.err);
  return said.empty() ? fmt::format("exit status {}", result.status) : to_valid_utf8(said);
}

const std::string& operand(const std::string& word, std::string_view what) {
  if (word.empty()) throw Error("The {} is empty", what);
  if (word.starts_with('-')) throw Error("The {} '{}' may not start with '-'", what, word);
  return single_line(word, what);
}

const std::string& single_line(const std::string& text, std::string_view what) {
  if (text.find_first_of("\r\n") != std::string::npos) throw Error("The {} may not hold a line break", what);
  return text;
}

void report_failure(Context& context, int retcode) {
  if (!context.nested) context.set_retcode(retcode);
}

}  // namespace brine::modules
