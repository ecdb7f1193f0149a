#include <algorithm>

#include "function/registry.h"
#include "modules/shared/links.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/plan_once.h"
#include "modules/shared/text_file.h"
#include "modules/undo/hooks.h"

namespace brine::modules {
namespace {

struct HtpasswdArgs {
  std::string name;
  std::optional<std::string> password;
  std::string file;
  std::string options;
  bool force = false;
  std::string runas;
  bool update = false;
  bool all_results = false;
};

using A = HtpasswdArgs;

bool has_user(const A& args) {
  const Strings lines = TextLines::read(operand(args.file, "htpasswd_file")).lines;
  return std::any_of(lines.begin(), lines.end(),
                     [&](const std::string& line) { return line.starts_with(args.name + ":"); });
}

os::Command htpasswd(const A& args, Strings argv) {
  argv.insert(argv.begin(), "htpasswd");
  // htpasswd writes through any link.
  follow_link(operand(args.file, "htpasswd_file"));
  extend(argv, {args.file, operand(args.name, "user")});
  os::Command command = tool_from("apache2-utils or httpd-tools", argv);
  command.user = args.runas;
  return command;
}

/// With -i, the password is read from the standard input.
os::Command with_password(os::Command command, const A& args) {
  if (!args.password) throw Error("A password is needed for {}", args.name);
  command.input = single_line(*args.password, "password") + "\n";
  return command;
}

/// `options` are letters, which a cost or a number of rounds may follow: "B -C 10".
os::Command adding(const A& args) {
  Strings words = split_words("-i" + std::string(lstrip(args.options, "- ")));
  for (std::string& word : words) {
    if (!word.starts_with('-')) continue;
    // -b would want the password as an argument, and -c would empty a file that exists.
    std::erase_if(word, [](char letter) { return letter == 'b' || letter == 'c'; });
  }
  std::erase(words, "-");
  if (!os::exists(args.file)) words.emplace_back("-c");
  return with_password(htpasswd(args, words), args);
}

bool password_matches(const A& args) {
  constexpr int mismatch = 3;
  if (!has_user(args)) return false;
  const os::CommandResult result = os::run(with_password(htpasswd(args, {"-iv"}), args));
  if (result.status != 0 && result.status != mismatch) throw Error("htpasswd failed: {}", complaint_of(result));
  return result.status == 0;
}

/// Salt's comment is what htpasswd said.
Plan running(Context& context, const A& args, std::string would, os::Command command, bool user_remains) {
  return Plan::of(std::move(would), "",
                  {.changes = {{args.name, true}},
                   .apply = [&context, &args, command = std::move(command), user_remains](Outcome& outcome) {
                     os::CommandResult result;
                     undo::changing_files(os::Change::content, {follow_link(args.file)},
                                          [&] { result = attempt_change(context, command); });
                     outcome.comment = complaint_of(result);
                     if (result.status != 0 || has_user(args) != user_remains) outcome.fail(outcome.comment);
                   }});
}

Plan user_exists(Context& context, const A& args) {
  const std::string would = fmt::format("User '{}' is set to be added to htpasswd file", args.name);
  return plan_once(context, {.would = would}, [&] {
    if (!args.force && has_user(args) && (!args.update || password_matches(args)))
      return Plan::nothing("User already known");
    return running(context, args, would, adding(args), true);
  });
}

Plan user_absent(Context& context, const A& args) {
  const std::string would = fmt::format("User '{}' is set to be removed from htpasswd file", args.name);
  return plan_with_tool(context, {.would = would, .changes = {{args.name, true}}}, [&context, &args, would] {
    if (!has_user(args)) return Plan::nothing("User already not in file");
    return running(context, args, would, htpasswd(args, {"-D"}), false);
  });
}

Value useradd(Context& context, const A& args) { return as_run_all(attempt_change(context, adding(args))); }
Value verify(Context&, const A& args) { return password_matches(args); }

Value userdel(Context& context, const A& args) {
  if (!os::exists(args.file)) return "Error: The specified htpasswd file does not exist";
  const os::CommandResult result = attempt_change(context, htpasswd(args, {"-D"}));
  return args.all_results ? Value(as_run_all(result)) : Value(split_lines(result.out + result.err));
}

}  // namespace

void declare_webutil(Module& module) {
  const std::string_view user_doc = "The user.";
  const std::string_view file_doc = "The password file.";
  const std::string_view password_doc = "The password.";
  const std::string_view options_doc = "Letters of htpasswd's options, such as B for bcrypt.";
  const std::string_view runas_doc = "The account that runs htpasswd.";
  module.state("webutil.user_exists", &user_exists, "Have a user in an htpasswd file.")
      .required("name", &A::name, user_doc)
      .optional("password", &A::password, password_doc)
      .optional("htpasswd_file", &A::file, file_doc)
      .optional("options", &A::options, options_doc)
      .optional("force", &A::force, "Write the entry anew every time.")
      .optional("runas", &A::runas, runas_doc)
      .optional("update", &A::update, "Change a password that differs.")
      .example("ops:\n  webutil.user_exists:\n    - password: secret\n    - htpasswd_file: /etc/nginx/htpasswd");
  module.state("webutil.user_absent", &user_absent, "Remove a user from an htpasswd file.")
      .required("name", &A::name, user_doc)
      .optional("htpasswd_file", &A::file, file_doc)
      .optional("runas", &A::runas, runas_doc)
      .example("ops:\n  webutil.user_absent:\n    - htpasswd_file: /etc/nginx/htpasswd");
  const auto of_user = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc)
        .required("pwfile", &A::file, file_doc)
        .required("user", &A::name, user_doc)
        .example(example);
  };
  of_user("webutil.useradd", &useradd, "Add a user, or change a password.",
          "salt '*' webutil.useradd /etc/nginx/htpasswd ops secret")
      .required("password", &A::password, password_doc)
      .optional("opts", &A::options, options_doc)
      .optional("runas", &A::runas, runas_doc);
  of_user("webutil.verify", &verify, "Return whether a user has this password.",
          "salt '*' webutil.verify /etc/nginx/htpasswd ops secret")
      .required("password", &A::password, password_doc)
      .inert({"opts"}, "The entry says how it was hashed.")
      .optional("runas", &A::runas, runas_doc);
  of_user("webutil.userdel", &userdel, "Remove a user.", "salt '*' webutil.userdel /etc/nginx/htpasswd ops")
      .optional("runas", &A::runas, runas_doc)
      .optional("all_results", &A::all_results, "Return what cmd.run_all would.");
}

}  // namespace brine::modules
