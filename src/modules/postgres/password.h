#pragma once

#include <string>
#include <string_view>

/// The forms in which PostgreSQL stores passwords. They are made here, so that no password reaches the server's log.
namespace brine::modules::postgres {

enum class Hashing { none, md5, scram };

/// Of what pg_authid holds, or of a password that is given already hashed.
Hashing hashing_of(std::string_view text);

/// One that is already hashed stays as it is, as it does on the server.
std::string stored_form(const std::string& role, const std::string& password, Hashing hashing);

bool is_password(const std::string& role, const std::string& password, const std::string& stored);

}  // namespace brine::modules::postgres
