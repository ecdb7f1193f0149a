#include <optional>

#include "base/text.h"
#include "cli/common_flags.h"
#include "cli/run_profile.h"
#include "config/identity.h"
#include "function/job.h"
#include "messages/job_return.h"
#include "minion/daemon_client.h"
#include "minion/session/session.h"
#include "modules/catalog.h"
#include "modules/config/sdb.h"
#include "modules/grains/load.h"
#include "modules/local_trees.h"
#include "modules/returners/returners.h"
#include "modules/undo/hooks.h"
#include "os/files.h"
#include "os/path.h"
#include "os/timeline.h"
#include "python/attachment.h"
#include "wire/names.h"

namespace brine::cli {
namespace {

constexpr int key_not_accepted_status = 2;
constexpr int unavailable_status = 255;

constexpr const char* examples = R"(Examples:
  salt-call grains.get os
  salt-call state.apply test=True
  salt-call --local --file-root ./salt --pillar-root ./pillar state.apply nginx
  salt-call --doc pkg.install)";

struct CallFlags {
  bool local = false;
  bool grains = false;
  bool doc = false;
  bool skip_grains = false;
  bool retcode_passthrough = false;
  bool metadata = false;
  bool no_return_event = false;
  std::string returners;
  std::string id;
  std::string master;
  std::string cachedir;
  std::optional<double> timeout;
  Strings file_roots;
  Strings pillar_roots;

  explicit CallFlags(CommandLine& line) {
    line.flag("--local", local, "Use this machine's own states and pillar, and no master");
    line.option("--file-root", "FOLDER", file_roots, "With --local: take states from here; may be repeated");
    line.option("--pillar-root", "FOLDER", pillar_roots, "With --local: take pillar from here; may be repeated");
    line.option("--id", "ID", id, "Act as this minion");
    line.option("--master", "HOST", master, "Use this master");
    line.option("--return", "NAMES", returners, "Also give the return to these returners");
    line.option("--cachedir", "FOLDER", cachedir, "Keep fetched files and locks here");
    line.option("-t,--timeout", "SECONDS", timeout, "Wait this long for the master to answer a sign-in");
    line.flag(
        "--hard-crash", [] {}, "Has no effect: errors are always printed in full");
    line.flag("-g,--grains", grains, "Print the grains");
    line.flag("-d,--doc,--documentation", doc, "Describe a function, a module or all of them");
    line.flag("--skip-grains", skip_grains, "Detect no grains");
    line.flag(
        "--refresh-grains-cache", [] {}, "Grains are never cached, so they are always fresh");
    line.flag("--retcode-passthrough", retcode_passthrough, "Exit with the function's own return code");
    line.flag("--metadata", metadata, "Print the whole return, with the function and its return code");
    line.flag("--no-return-event", no_return_event, "Do not tell the master of the result");
  }

  Dict settings() const {
    Dict changed;
    if (timeout) changed.set("auth_timeout", *timeout);
    if (local) changed.set("file_client", "local");
    for (const auto& [name, value] :
         {std::pair("id", id), std::pair("master", master), std::pair("cachedir", cachedir)}) {
      if (!value.empty()) changed.set(name, value);
    }
    for (auto [name, roots] : {std::pair("file_roots", file_roots), std::pair("pillar_roots", pillar_roots)}) {
      for (std::string& root : roots) {
        if (!os::is_directory(root)) throw Error("The folder {} does not exist", root);
        root = os::normalize_path(os::join_path(os::current_directory(), root));
      }
      if (!roots.empty()) changed.set(name, Dict{{"base", roots}});
    }
    return changed;
  }
};

JobResult call(const config::Config& config, Services services, const CallFlags& flags, const std::string& jid,
               const std::string& function, const List& arguments) {
  services.registry = &modules::catalog();
  services.load_grains = flags.skip_grains ? nullptr : &modules::load_grains;
  Context context(config, services);
  context.cache<modules::undo::CallId>().jid = jid;
  const python::Attachment own_code(context);
  JobResult result = run_function(context, function, arguments);
  if (result.available && !flags.returners.empty()) {
    const JobReturn returned{.jid = jid,
                             .minion = context.minion_id(),
                             .value = result.value,
                             .retcode = result.retcode,
                             .success = result.success,
                             .outputter = result.outputter,
                             .function = function,
                             .arguments = arguments};
    returners::hand_over(context, returners::names_in({flags.returners}), returned.to_load());
  }
  return result;
}

JobResult call_locally(const config::Config& config, const CallFlags& flags, const std::string& function,
                       const List& arguments) {
  modules::LocalTrees trees(config);
  return call(config, trees.services(), flags, wire::make_jid(), function, arguments);
}

JobResult call_with_master(const config::Config& config, const CallFlags& flags, const std::string& function,
                           const List& arguments) {
  if (!flags.file_roots.empty() || !flags.pillar_roots.empty()) {
    throw Exit{usage_status, "--file-root and --pillar-root need --local: without it, files come from the master"};
  }
  try {
    config::remember_minion_id(config);
    minion::Session session(config);
    minion::DaemonClient daemon(config, session.pillar());
    const std::string jid = wire::make_jid();
    JobResult result = call(
        config, daemon.added_to({.files = &session.files(), .pillar = &session.pillar(), .master = &session.master()}),
        flags, jid, function, arguments);
    if (result.available && !flags.no_return_event) session.report(jid, function, arguments, result);
    return result;
  } catch (const minion::KeyNotAccepted& error) {
    throw Exit{key_not_accepted_status, error.message()};
  }
}

JobResult call_anywhere(const config::Config& config, const CallFlags& flags, const std::string& function,
                        const List& arguments) {
  const os::Timed timed(function.c_str());
  const bool needs_no_master = flags.grains || flags.doc || config.text("file_client") == "local";
  return (needs_no_master ? call_locally : call_with_master)(config, flags, function, arguments);
}

int salt_call(const Strings& arguments) {
  CommandLine line("salt-call", "[options] <function> [arguments]", "Run one function on this machine.", examples);
  CallFlags flags(line);
  ArgumentFlags argument_flags(line);
  ConfigFlags config_flags(line);
  Printer printer(line);
  RunProfile profile(line);
  Strings words = line.parse(arguments);
  if (flags.grains || flags.doc) words.insert(words.begin(), flags.doc ? "sys.doc" : "grains.items");
  if (words.empty()) line.fail("name a function to run, such as test.ping");

  const config::Config config = modules::with_sdb_values(config_flags.load(config::Role::minion, flags.settings()));
  config_flags.share_log_of_daemon(config);
  printer.configure(config);
  const std::string& function = words.front();
  const List job_arguments = argument_flags.job_arguments({words.begin() + 1, words.end()});
  profile.start(printer);
  // Never destroyed: freeing a large result piece by piece would only delay the exit.
  static const JobResult* finished = nullptr;
  try {
    finished = new JobResult(call_anywhere(config, flags, function, job_arguments));
  } catch (...) {
    profile.write_trace();  // it shows the wait for a master that did not answer
    throw;
  }
  profile.write_trace();
  const JobResult& result = *finished;

  if (!result.available) throw Exit{unavailable_status, result.value.str()};
  if (result.threw) throw Exit{1, result.value.str()};
  if (flags.metadata) {
    printer.print(Dict{{"local", Dict{{"return", result.value},
                                      {"retcode", result.retcode},
                                      {"id", config.get("id")},
                                      {"fun", function},
                                      {"fun_args", job_arguments}}}});
  } else {
    printer.print(Dict{{"local", result.value}}, result.outputter, result.retcode != 0);
  }
  profile.print_tables(printer);
  return flags.retcode_passthrough ? result.retcode : static_cast<int>(result.retcode != 0);
}

}  // namespace
}  // namespace brine::cli

int main(int argc, char** argv) { return brine::cli::run_command(argc, argv, &brine::cli::salt_call); }
