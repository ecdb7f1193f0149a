#include "inspect/reactors.h"

#include "base/data.h"
#include "base/regex.h"
#include "function/job.h"
#include "function/reaction.h"
#include "jinja/objects.h"
#include "os/files.h"
#include "os/path.h"
#include "render/sls_files.h"

namespace brine::inspect {
namespace {

Strings local_paths(Compilation& compilation, const Value& file) {
  const auto url = SaltUrl::parse(file.str(), "base");
  Strings paths = url ? Strings() : os::glob_paths(file.str());
  if (const auto path = url ? compilation.context.files().fetch(url->saltenv, url->path) : std::nullopt)
    paths = {*path};
  if (!paths.empty()) return paths;
  // Without its folder, this is probably not the master's machine.
  const bool is_elsewhere = !url && !os::is_directory(os::dir_name(file.str()));
  compilation.report(
      rules::reactor,
      Error(file.pos(), "the reactor's file {} is not {}", file, url ? "in the trees" : "on this machine"),
      is_elsewhere);
  return paths;
}

void check_reaction(CallChecker& calls, const Value& name, const Value& fields) {
  if (holds_unknown(name)) return;
  try {
    const Reaction reaction = Reaction::parse(name, fields);
    const Args args = to_args(to_job_arguments(reaction.args));
    if (reaction.is_runner) {
      calls.runner(reaction.function, args, name.pos());
    } else {
      calls.function(reaction.function, args, name.pos());
    }
  } catch (Error& error) {
    Compilation& compilation = calls.compilation();
    compilation.report(rules::reactor, error.at(name.pos()),
                       compilation.state_trace.has_gaps || compilation.state_trace.is_doubtful(error));
  }
}

/// Most reactions stand under a test of the event, which is skipped. Their functions can still be read from the text.
void check_written_names(CallChecker& calls, const std::string& path) {
  const Regex action(R"(^[ \t]+((local|cmd|runner|wheel)\.(\w+\.\w+)):?[ \t]*$)", {.multiline = true});
  const auto source = register_source(path, decode_text(os::read_file(path), path));
  for (const RegexMatch& match : action.find_all(source->text)) {
    const Pos place = source->at(match[1].data() - source->text.data());
    if (match[2] == "runner" || match[2] == "wheel") {
      calls.runner(match[3], std::nullopt, place);
    } else {
      calls.function(match[3], std::nullopt, place);
    }
  }
}

void check_reactor_file(CallChecker& calls, const std::string& path, Pos named_at) {
  Compilation& compilation = calls.compilation();
  const Value unknown = make_object<jinja::Unknown>();
  compilation.state_trace.has_gaps = false;  // those of another file do not bear on this one
  try {
    const Value reactions = render::render_sls(
        compilation.context, {.local_path = path, .variables = {{"tag", unknown}, {"data", unknown}}}, named_at);
    for (const auto& [id, actions] : reactions.is_none() ? Dict() : reactions.as_dict()) {
      for (const auto& [name, fields] : actions.is_string() ? Dict{{actions, nullptr}} : actions.as_dict())
        check_reaction(calls, name, fields);
    }
  } catch (Error& error) {
    compilation.report(rules::reactor, error.at(named_at), compilation.state_trace.is_doubtful(error));
  }
  if (compilation.state_trace.has_gaps) check_written_names(calls, path);
}

}  // namespace

void check_reactors(CallChecker& calls, const Value& setting) {
  Compilation& compilation = calls.compilation();
  for (const Value& entry : to_list(setting)) {
    if (!entry.is_dict()) {
      compilation.report(rules::reactor,
                         Error(entry.pos(), "each entry of 'reactor' must map a tag to a list of files"), false);
      continue;
    }
    for (const auto& [tag, files] : entry.as_dict()) {
      for (const Value& file : to_list(files)) {
        for (const std::string& path : local_paths(compilation, file)) check_reactor_file(calls, path, file.pos());
      }
    }
  }
}

}  // namespace brine::inspect
