#include "store/tokens.h"

#include "base/digest.h"

namespace brine::store {
namespace {

/// A token is random, so its hash needs neither a salt nor to be slow.
std::string hash_of(std::string_view token) { return hex_digest("sha256", token); }

}  // namespace

void make_token_table(Store& store) {
  store.database().run_script(R"(
CREATE TABLE IF NOT EXISTS tokens (hash TEXT PRIMARY KEY, expires BIGINT NOT NULL, content BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS tokens_by_age ON tokens (expires);
)");
}

void add_token(Store& store, std::string_view token, const Value& holder, std::int64_t expires) {
  store.database().run("INSERT INTO tokens VALUES ($1, $2, $3)", {hash_of(token), expires, Value::bytes(pack(holder))});
}

std::optional<Value> find_token(Store& store, std::string_view token) {
  std::optional<Value> holder;
  store.database().run("SELECT content FROM tokens WHERE hash = $1", {hash_of(token)},
                       [&](const List& row) { holder = unpack(row[0].as_string()); });
  return holder;
}

void remove_token(Store& store, std::string_view token) {
  store.database().run("DELETE FROM tokens WHERE hash = $1", {hash_of(token)});
}

void expire_tokens(Store& store, std::int64_t time) {
  store.database().run("DELETE FROM tokens WHERE expires < $1", {time});
}

}  // namespace brine::store
