#pragma once

#include <functional>
#include <string>

#include "function/registry.h"
#include "modules/shared/resource.h"

/// Talking to PostgreSQL, through psql. Statements go in on standard input, never on a command line.
namespace brine::modules::postgres {

/// What is empty comes from the `postgres.*` settings.
struct Server {
  std::string user;
  std::string host;
  std::string port;
  std::string maintenance_db;
  std::string password;
  std::string runas;
};

struct Named : Server {
  std::string name;
};

std::string identifier(const std::string& name);
std::string literal(const std::string& text);

/// The path of one of PostgreSQL's programs. Throws Unavailable, which names `package`.
std::string program(Context& context, const std::string& name, std::string_view package);

/// The rows of a SELECT, as dicts; they are remembered. Throws Unavailable when psql is missing or cannot connect.
Value rows(Context& context, const Server& server, const std::string& select);
/// The same by their column `key`, which they then lack unless `keeps_key`.
Value rows_by(Context& context, const Server& server, const std::string& select, std::string_view key,
              bool keeps_key = false);
/// Runs statements that change something, up to the first that fails.
void execute(Context& context, const Server& server, const Strings& statements);
/// The same as one transaction.
void transact(Context& context, const Server& server, Strings statements);

/// `exists()`, or false when the database that it would look in does not exist either.
bool exists_in_database(Context& context, const Server& server, const std::function<bool()>& exists);

/// The `absent` state of a role, a database or the like. `kind` starts its comments.
Plan plan_removal(Context& context, std::string_view kind, const std::string& name, std::function<bool()> exists,
                  std::function<void()> remove);

inline constexpr std::string_view runas_doc = "The account that runs psql; postgres for the local socket.";

/// The connection arguments of a function, which `runas` follows sooner or later.
template <class A>
Declaration<A> with_server(Declaration<A> declaration) {
  return declaration.optional("user", &Server::user, "The role to connect as.")
      .optional("host", &Server::host, "The server; the local socket without it.")
      .optional("port", &Server::port, "Its port.")
      .optional("maintenance_db", &Server::maintenance_db, "The database to connect to.")
      .optional("password", &Server::password, "The password to connect with.");
}

template <class A>
Declaration<A> with_connection(Declaration<A> declaration) {
  return with_server(declaration).optional("runas", &Server::runas, runas_doc);
}

/// The connection arguments of a state, but for the database.
template <class A>
Declaration<A> with_login(Declaration<A> declaration) {
  return declaration.optional("user", &Server::runas, runas_doc)
      .optional("db_user", &Server::user, "The role to connect as.")
      .optional("db_password", &Server::password, "The password to connect with.")
      .optional("db_host", &Server::host, "The server; the local socket without it.")
      .optional("db_port", &Server::port, "Its port.");
}

template <class A>
Declaration<A> with_database(Declaration<A> declaration) {
  return with_login(declaration).optional("maintenance_db", &Server::maintenance_db, "The database to connect to.");
}

}  // namespace brine::modules::postgres
