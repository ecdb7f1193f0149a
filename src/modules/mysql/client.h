#pragma once

#include <functional>
#include <string>

#include "function/registry.h"
#include "modules/shared/resource.h"

/// Talking to MySQL and MariaDB, through their command-line client. Statements go in on standard input.
namespace brine::modules::mysql {

/// What is left out comes from the `mysql.*` settings, unless `default_file` is given.
struct Connection {
  std::optional<std::string> connection_host;
  std::optional<std::string> connection_user;
  std::optional<std::string> connection_pass;
  std::optional<std::string> connection_port;
  std::optional<std::string> connection_db;
  std::optional<std::string> connection_unix_socket;
  std::optional<std::string> connection_default_file;
};

class AccessDenied : public Unavailable {
 public:
  using Unavailable::Unavailable;
};

std::string identifier(const std::string& name);
std::string literal(const std::string& text);

/// The result sets in the client's XML. Each is a list of dicts, whose values are text or None.
List parse_result_sets(std::string_view xml);

/// The result sets of some statements that only read; they are remembered. Throws Unavailable when the client is
/// missing or cannot connect.
List result_sets(Context& context, const Connection& connection, const Strings& statements);
/// The rows of one such statement.
List rows(Context& context, const Connection& connection, const std::string& statement);
/// The first column of each.
List first_column(Context& context, const Connection& connection, const std::string& statement);
/// Runs statements that change something, up to the first that fails. No error quotes `secret`.
void execute(Context& context, const Connection& connection, const Strings& statements, const std::string& secret = "");
/// Runs SQL in the server's own mode, and returns all that the client says of it. Nothing is remembered or forgotten.
std::string run_script(Context& context, const Connection& connection, const std::string& script);

std::string server_version(Context& context, const Connection& connection);
bool is_mariadb(Context& context, const Connection& connection);
/// The account that `connection` logs in as, as far as the arguments and the settings tell.
std::string login_name(Context& context, const Connection& connection);

/// Salt's functions log a failure and return something empty, so that a template which asks goes on rendering.
Value or_else(Context& context, Value fallback, const std::function<Value()>& ask);

template <class A>
void with_connection(Declaration<A> declaration) {
  declaration.optional("connection_host", &Connection::connection_host, "The server; the local socket for localhost.")
      .optional("connection_user", &Connection::connection_user, "The account to connect as.")
      .optional("connection_pass", &Connection::connection_pass, "Its password.")
      .optional("connection_port", &Connection::connection_port, "The server's port.")
      .optional("connection_db", &Connection::connection_db, "The database to connect to.")
      .optional("connection_unix_socket", &Connection::connection_unix_socket, "The local socket.")
      .optional("connection_default_file", &Connection::connection_default_file, "An option file, such as debian.cnf.")
      .inert({"connection_charset"}, "Text travels as UTF-8, which holds every character.")
      .unsupported({"connection_default_group", "connection_conv"})
      .warns_of_unknown();
}

}  // namespace brine::modules::mysql
