#include "base/text.h"
#include "cli/common_flags.h"
#include "formats/json.h"
#include "master/runners/runners.h"
#include "os/files.h"

namespace brine::cli {
namespace {

constexpr const char* examples = R"(  salt-run manage.status
  salt-run jobs.lookup_jid 20300131120000123456
  salt-run state.orchestrate orch.release
  salt-run -d jobs)";

std::string documentation(const Signature& signature) {
  std::string text = fmt::format("{}:\n\n    {}\n\n", signature.name, signature.doc);
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.role != Parameter::Role::unsupported)
      text += fmt::format("    {}\n        {}\n", parameter.name, parameter.doc);
  }
  for (const std::string_view example : signature.examples) text += fmt::format("\n    Example: {}\n", example);
  return text + "\n";
}

void print_documentation(const Printer& printer, const std::string& prefix) {
  std::string text;
  for (const std::string& name : master::runner_catalog().function_names()) {
    if (name.starts_with(prefix)) text += documentation(master::runner_catalog().find_function(name)->signature);
  }
  if (text.empty()) throw Exit{1, fmt::format("No runner's name starts with '{}'", prefix)};
  printer.print_text(text);
}

/// A runner may wrap its result as {data, outputter}, which a named outputter shows whole only with a `retcode`.
void print_result(const Printer& printer, const JobResult& result) {
  const Value& value = result.value;
  const bool is_wrapped = value["outputter"].is_string() && !value["data"].is_none();
  const std::string& chosen = printer.options().outputter;
  if (is_wrapped && (value["retcode"].is_none() || chosen.empty() || chosen == "highstate")) {
    printer.print(value["data"], value["outputter"] == "highstate" ? "highstate" : "");
  } else if (!value.is_none()) {
    printer.print(value, "", !result.success);
  }
}

int salt_run(const Strings& arguments) {
  CommandLine line("salt-run", "[options] FUNCTION [ARGUMENT...]", "Run a function on the master.", examples);
  ConfigFlags config_flags(line);
  Printer printer(line);
  bool wants_documentation = false;
  bool json_arguments = false;
  std::optional<double> timeout;
  line.section("Runner");
  line.flag("-d,--doc,--documentation", wants_documentation,
            "Show the documentation of all runners, or of the named ones");
  line.option("-t,--timeout", "SECONDS", timeout,
              "How long to wait before asking silent minions whether they are at work");
  line.flag("--json-args", json_arguments, "Read the function's arguments from standard input, as a JSON list");
  const Strings words = line.parse(arguments);

  const config::Config config =
      config_flags.load(config::Role::master, timeout > 0 ? Dict{{"timeout", *timeout}} : Dict());
  printer.configure(config);
  if (wants_documentation || words.empty()) {
    print_documentation(printer, words.empty() ? "" : words.front());
    return 0;
  }
  const List job_arguments = json_arguments ? formats::parse_json(os::read_file("/dev/stdin")).as_list()
                                            : parse_job_arguments({words.begin() + 1, words.end()});
  const JobResult result = master::run_runner(config, words.front(), job_arguments,
                                              [&](std::string_view text) { printer.print_text(text); });

  print_result(printer, result);
  return result.success ? 0 : 1;
}

}  // namespace
}  // namespace brine::cli

int main(int argc, char** argv) { return brine::cli::run_command(argc, argv, &brine::cli::salt_run); }
