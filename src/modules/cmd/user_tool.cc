#include "modules/cmd/user_tool.h"

#include <algorithm>

#include "base/text.h"
#include "modules/cmd/command.h"
#include "modules/shared/resource.h"
#include "modules/shared/source.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

const std::string& user_of(const Context& context, const Session& session) {
  return session.user.empty() ? context.default_runas : session.user;
}

bool can_be_found(const os::Command& command) {
  const std::string& program = command.argv.front();
  if (os::which(program)) return true;
  return std::ranges::any_of(command.env, [&](const auto& variable) {
    return variable.first == "PATH" && std::ranges::any_of(split(variable.second, ":"), [&](const std::string& folder) {
             return os::which(os::join_path(folder, program)).has_value();
           });
  });
}

}  // namespace

os::Command user_tool(const Context& context, const Session& session, const Strings& argv, std::string_view package) {
  CommandOptions options;
  options.runas = user_of(context, session);
  options.cwd = session.cwd;
  options.env = session.env;
  if (!options.runas.empty() && !os::find_user(options.runas))
    throw Unavailable("User {} does not exist", options.runas);
  if (os::is_absolute(session.cwd) && !os::is_directory(session.cwd)) {
    throw Unavailable("The folder {} does not exist", session.cwd);
  }
  os::Command command = prepare_command(context, argv, options);
  if (!can_be_found(command)) throw Unavailable("'{}' was not found: install {}", argv.front(), package);
  return command;
}

Value identity_of(const Context& context, const Session& session) {
  return List{user_of(context, session), session.cwd, session.env};
}

bool holds_credentials(const std::string& text) {
  return (contains(text, "http://") || contains(text, "https://")) && without_credentials(text) != text;
}

}  // namespace brine::modules
