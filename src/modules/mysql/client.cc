#include "modules/mysql/client.h"

#include "base/regex.h"
#include "base/text.h"
#include "modules/shared/answer.h"
#include "modules/shared/ask_once.h"
#include "modules/shared/ownership.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules::mysql {
namespace {

/// What literal() and the reading of SHOW GRANTS rely on, whatever the server's own mode is.
constexpr std::string_view preamble = "SET SESSION sql_mode = 'NO_ENGINE_SUBSTITUTION', sql_quote_show_create = 1;\n";

std::string quoted(const std::string& text, const std::string& mark) {
  if (text.find('\0') != std::string::npos) throw Error("MySQL takes no NUL in a name or a value");
  return mark + replace_all(text, mark, mark + mark) + mark;
}

std::string setting(Context& context, const Connection& connection, const std::string& name,
                    const std::optional<std::string>& given) {
  if (given || connection.connection_default_file) return given.value_or("");
  const Value value = context.call("config.option", {{"mysql." + name}});
  return value.truthy() ? value.str() : "";
}

struct Login {
  Login(Context& context, const Connection& given)
      : host(setting(context, given, "host", given.connection_host)),
        user(setting(context, given, "user", given.connection_user)),
        password(setting(context, given, "pass", given.connection_pass)),
        port(setting(context, given, "port", given.connection_port)),
        database(setting(context, given, "db", given.connection_db)),
        socket(setting(context, given, "unix_socket", given.connection_unix_socket)),
        option_file(setting(context, given, "default_file", given.connection_default_file)) {
    if (!setting(context, given, "default_group", {}).empty()) {
      throw Error("Brine does not support the setting mysql.default_group");
    }
  }

  std::string host;
  std::string user;
  std::string password;
  std::string port;
  std::string database;
  std::string socket;
  std::string option_file;
};

/// A password in an option file would win over $MYSQL_PWD, so one that is given goes into a later file.
class OptionFile {
 public:
  explicit OptionFile(const Login& login) {
    if (login.option_file.empty()) return;
    std::string path = expand_home(login.option_file);
    if (!os::exists(path)) throw Unavailable("MySQL's option file {} does not exist", path);
    if (!login.password.empty()) {
      const os::WriteAccess scratch(os::WriteAccess::allowed);
      const std::string password = replace_all(replace_all(login.password, "\\", "\\\\"), "\"", "\\\"");
      const std::string text = fmt::format("!include {}\n[client]\npassword=\"{}\"\n", single_line(path, "path"),
                                           replace_all(password, "\n", "\\n"));
      path = os::join_path(folder_.emplace().path(), "client.cnf");
      os::write_file(path, text, {.mode = 0600});
    }
    option_ = "--defaults-file=" + path;
  }

  const std::string& option() const { return option_; }

 private:
  std::optional<os::TemporaryDirectory> folder_;
  std::string option_ = "--no-defaults";
};

[[noreturn]] void report(const os::CommandResult& result, const std::string& secret) {
  // Only this line is passed on, because the client may also repeat the statement.
  static const Regex line(R"(^ERROR (\d+)(?: \(\w+\))?(?: at line \d+)?: (.*))", {.multiline = true});
  const std::string said = to_valid_utf8(secret.empty() ? result.err : replace_all(result.err, secret, "<redacted>"));
  const auto match = line.search(said);
  if (!match) throw Error("The MySQL client failed with status {}: {}", result.status, strip(said));
  const std::string_view code = (*match)[1];
  const bool may_quote_secret = code == "1064" && !secret.empty();
  const std::string message = fmt::format("MySQL Error {}: {}", code, may_quote_secret ? "syntax error" : (*match)[2]);
  if (code == "1045" || code == "1698") throw AccessDenied("{}", message);
  if (code == "2002" || code == "2003") throw Unavailable("{}: start the server", message);
  throw Error("{}", message);
}

std::string run_client(const Login& login, const std::string& script, const Strings& options,
                       const std::string& secret) {
  const OptionFile file(login);
  const std::string client = os::which("mariadb") ? "mariadb" : "mysql";
  // In binary mode, a statement cannot be one of the client's own commands, such as `system`.
  os::Command command = tool({require_program(client, "mariadb-client or mysql-client"), file.option(), "--batch",
                              "--xml", "--binary-mode", "--default-character-set=utf8mb4"});
  extend(command.argv, options);
  const std::pair<const char*, const std::string&> given[] = {{"host", login.host},
                                                              {"user", login.user},
                                                              {"port", login.port},
                                                              {"database", login.database},
                                                              {"socket", login.socket}};
  for (const auto& [option, value] : given) {
    if (!value.empty()) command.argv.push_back(fmt::format("--{}={}", option, value));
  }
  // MariaDB's client takes a port for a wish to use TCP, which the library under Salt does not.
  if (login.host == "localhost" || (login.host.empty() && login.option_file.empty()))
    command.argv.emplace_back("--protocol=socket");
  if (!login.password.empty()) command.env.emplace_back("MYSQL_PWD", login.password);
  command.input = script;
  os::CommandResult result = os::run(command);
  if (result.status != 0) report(result, secret);
  return std::move(result.out);
}

std::string script_of(const Strings& statements) { return fmt::format("{}{};\n", preamble, join(statements, ";\n")); }

std::string unescaped(std::string_view text) {
  std::string plain = to_valid_utf8(text);
  if (!contains(plain, "&")) return plain;
  for (const auto& [entity, letter] : {std::pair("&lt;", "<"), {"&gt;", ">"}, {"&quot;", "\""}, {"&amp;", "&"}}) {
    plain = replace_all(plain, entity, letter);
  }
  return plain;
}

/// Moves `text` past the next `mark`, and returns what came before it.
std::string_view take_until(std::string_view& text, std::string_view mark) {
  const std::string_view before = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(text.size(), before.size() + mark.size()));
  return before;
}

Dict parse_row(std::string_view xml) {
  Dict row;
  for (take_until(xml, "<field name=\""); !xml.empty(); take_until(xml, "<field name=\"")) {
    const std::string name = unescaped(take_until(xml, "\""));
    const bool is_null = take_until(xml, ">").ends_with('/');
    row.set(name, is_null ? Value() : unescaped(take_until(xml, "</field>")));
  }
  return row;
}

}  // namespace

std::string identifier(const std::string& name) { return quoted(name, "`"); }
std::string literal(const std::string& text) { return quoted(replace_all(text, "\\", "\\\\"), "'"); }

List parse_result_sets(std::string_view xml) {
  List sets;
  for (take_until(xml, "<resultset statement="); !xml.empty(); take_until(xml, "<resultset statement=")) {
    std::string_view body = take_until(xml, "</resultset>");
    List found;
    for (take_until(body, "<row>"); !body.empty(); take_until(body, "<row>"))
      found.emplace_back(parse_row(take_until(body, "</row>")));
    sets.emplace_back(std::move(found));
  }
  return sets;
}

List result_sets(Context& context, const Connection& connection, const Strings& statements) {
  const Login login(context, connection);
  const List question{"mysql",        login.host,   login.user,        login.password, login.port,
                      login.database, login.socket, login.option_file, statements};
  return ask_once(context, question,
                  [&] { return parse_result_sets(run_client(login, script_of(statements), {}, "")); })
      .as_list();
}

List rows(Context& context, const Connection& connection, const std::string& statement) {
  const List sets = result_sets(context, connection, {statement});
  return sets.empty() ? List() : sets.front().as_list();
}

List first_column(Context& context, const Connection& connection, const std::string& statement) {
  List values;
  for (const Value& row : rows(context, connection, statement)) values.push_back(row.as_dict().begin()->value);
  return values;
}

void execute(Context& context, const Connection& connection, const Strings& statements, const std::string& secret) {
  os::require_write_access("MySQL");
  context.machine_may_have_changed();
  run_client(Login(context, connection), script_of(statements), {}, secret);
}

std::string run_script(Context& context, const Connection& connection, const std::string& script) {
  return run_client(Login(context, connection), script + "\n", {"--verbose", "--verbose"}, "");
}

std::string server_version(Context& context, const Connection& connection) {
  return first_column(context, connection, "SELECT VERSION()").at(0).str();
}

bool is_mariadb(Context& context, const Connection& connection) {
  return contains(server_version(context, connection), "MariaDB");
}

std::string login_name(Context& context, const Connection& connection) {
  std::string name = Login(context, connection).user;
  const auto self = os::find_user(os::current_uid());
  return name.empty() && self ? self->name : name;
}

Value or_else(Context& context, Value fallback, const std::function<Value()>& ask) {
  answer(context, [&] { fallback = ask(); });
  return fallback;
}

}  // namespace brine::modules::mysql
