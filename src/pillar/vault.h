#pragma once

#include <optional>
#include <string>

#include "function/context.h"

/// HashiCorp Vault and OpenBao, as the setting `vault` describes them.
namespace brine::pillar {

/// The secrets of the KV engines, in either version: a path is written as `vault kv` takes it. It acts with the
/// credentials of the settings or, for a minion of a master, with tokens that have that minion's policies. Failures
/// throw, and name no secret.
class Vault {
 public:
  explicit Vault(Context& context) : context_(context) {}

  /// Nothing when there is no such secret. Version 2 with `with_metadata` gives {data, metadata}.
  std::optional<Value> read(const std::string& path, bool with_metadata = false);
  /// {keys: [...]}
  std::optional<Value> list(const std::string& path);
  /// What Vault says of the new version, or None.
  Value write(const std::string& path, const Value& data);
  void remove(const std::string& path);
  void destroy(const std::string& path, const List& versions);

 private:
  std::optional<Value> ask(const std::string& method, const std::string& path, const Value& body = {});
  /// The path under a part of version 2, such as "data"; nothing for any other engine.
  std::optional<std::string> versioned(const std::string& path, std::string_view part);

  Context& context_;
};

/// Whether the settings hold credentials, so that no master need be asked for a token.
bool has_vault_login(const config::Config& config);

/// What `vault.generate_token` answers: a token with the `policies` of that minion, and where to use it.
Value issue_vault_token(const config::Config& config, const std::string& id, const Value& grains, const Value& pillar,
                        const Value& ttl = {}, const Value& uses = {});

}  // namespace brine::pillar
