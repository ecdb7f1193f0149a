#include "function/registry.h"
#include "pillar/vault.h"

namespace brine::modules {
namespace {

struct SecretArgs {
  std::string path;
  Value key;
  bool with_metadata = false;
  std::optional<Value> fallback;
  Dict data;
  List versions;
};

Value read_secret(Context& context, const SecretArgs& args) {
  const auto secret = pillar::Vault(context).read(args.path, args.with_metadata && args.key.is_none());
  if (secret && args.key.is_none()) return *secret;
  if (const Value* value = secret && secret->is_dict() ? secret->as_dict().find(args.key.str()) : nullptr)
    return *value;
  if (args.fallback) return *args.fallback;
  if (secret) throw Error("Failed to read secret! {} has no key '{}'", args.path, args.key);
  throw Error("Failed to read secret! Vault has no {}", args.path);
}

Value list_secrets(Context& context, const SecretArgs& args) {
  if (const auto keys = pillar::Vault(context).list(args.path)) return *keys;
  if (args.fallback) return *args.fallback;
  throw Error("Failed to list secrets! Vault has none under {}", args.path);
}

Value write_secret(Context& context, const SecretArgs& args) {
  const Value version = pillar::Vault(context).write(args.path, args.data);
  return version.is_none() ? true : version;
}

Value delete_secret(Context& context, const SecretArgs& args) {
  pillar::Vault(context).remove(args.path);
  return true;
}

Value destroy_secret(Context& context, const SecretArgs& args) {
  pillar::Vault(context).destroy(args.path, args.versions);
  return true;
}

}  // namespace

void declare_vault(Module& module) {
  const auto of_path = [&](std::string_view name, Value (*body)(Context&, const SecretArgs&), std::string_view doc) {
    return module.function(name, body, doc).required("path", &SecretArgs::path, "As `vault kv` takes it.");
  };
  constexpr std::string_view fallback_doc = "Returned when there is none; never when Vault fails or refuses.";
  of_path("vault.read_secret", &read_secret, "Return a secret from Vault or OpenBao.")
      .optional("key", &SecretArgs::key, "Only this key of it.")
      .optional("metadata", &SecretArgs::with_metadata, "From version 2 of KV, return its `data` and its `metadata`.")
      .optional("default", &SecretArgs::fallback, fallback_doc)
      .example("salt '*' vault.read_secret secret/db password");
  of_path("vault.list_secrets", &list_secrets, "List the secrets under a path.")
      .optional("default", &SecretArgs::fallback, fallback_doc);
  of_path("vault.write_secret", &write_secret, "Store a secret.").keywords("kwargs", &SecretArgs::data, "Its keys.");
  of_path("vault.write_raw", &write_secret, "Store a secret that is given as a dictionary.")
      .required("raw", &SecretArgs::data, "The dictionary.");
  of_path("vault.delete_secret", &delete_secret, "Remove a secret; in version 2 of KV, its latest version.");
  of_path("vault.destroy_secret", &destroy_secret, "Erase versions of a secret for good.")
      .rest("args", &SecretArgs::versions, "Their numbers.");
}

}  // namespace brine::modules
