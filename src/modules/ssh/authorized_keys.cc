#include <algorithm>

#include "base/data.h"
#include "base/digest.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "modules/ssh/keys.h"
#include "os/files.h"

namespace brine::modules {
namespace {

constexpr unsigned private_mode = 0600;

struct AuthArgs {
  std::string name;
  std::string user;
  std::string type = "ssh-rsa";
  std::string comment;
  std::string source;
  Value options;
  std::string config = ".ssh/authorized_keys";
  std::string hash_type;
  Strings all_keys;
};

using A = AuthArgs;
using Keys = std::vector<AuthorizedKey>;

/// An option may be written as {from: 10.0.0.0/8}.
Strings options_of(const A& args) {
  Strings options;
  for (const Value& item : to_list(args.options)) {
    if (!item.is_dict() && item.truthy()) options.push_back(item.str());
    for (const auto& [name, value] : item.is_dict() ? item.as_dict() : Dict{})
      options.push_back(fmt::format("{}=\"{}\"", name, value));
  }
  return options;
}

/// What is written must read back as one key, or a value could add a key of its own.
AuthorizedKey as_read_back(const AuthorizedKey& key) {
  const auto read_back = AuthorizedKey::parse(single_line(key.line(), "ssh key"));
  if (!read_back || read_back->key != key.key)
    throw Error("Invalid public ssh key, most likely has spaces or invalid syntax");
  return *read_back;
}

/// `written` is a whole line, or the bare key and perhaps a comment.
AuthorizedKey key_of(const std::string& written, const A& args) {
  auto key = AuthorizedKey::parse(written);
  if (!key) {
    const Strings parts = split(strip(written), " ", 1);
    key = {{}, full_key_type(args.type), parts.front(), parts.size() == 2 ? parts.back() : ""};
  }
  if (key->options.empty()) key->options = options_of(args);
  if (key->comment.empty()) key->comment = args.comment;
  return as_read_back(*key);
}

Keys keys_of(Context& context, const A& args) {
  if (args.source.empty()) return {key_of(args.name, args)};
  const auto path = find_source(context, {.url = args.source, .skip_verify = true});
  if (!path) throw Error("Failed to add the ssh key. Source file {} is missing", args.source);
  Keys keys;
  for (const std::string& line : TextLines::read(*path).lines) {
    auto key = AuthorizedKey::parse(line);
    if (!key) continue;
    if (args.options.truthy()) key->options = options_of(args);
    // Of a key that is listed twice, the last line counts.
    std::erase_if(keys, [&](const AuthorizedKey& earlier) { return earlier.key == key->key; });
    keys.push_back(as_read_back(*key));
  }
  if (keys.empty()) throw Error("Failed to add the ssh key. {} holds no key", args.source);
  return keys;
}

Step saving(const KeyFile& file, Dict changes) {
  return {.changes = std::move(changes), .forecast = Dict{}, .apply = [file](Outcome&) { file.save(private_mode); }};
}

Plan present(Context& context, const A& args) {
  KeyFile file(args.user, args.config);
  const Keys keys = keys_of(context, args);
  const std::string name = args.source.empty() ? keys.front().key : args.name;
  std::string listing;
  for (const AuthorizedKey& key : keys) {
    if (const std::string verdict = put_authorized_key(file.text.lines, key); verdict != "exists")
      listing += fmt::format("Set to {}: {}\n", verdict, key.key);
  }
  if (listing.empty())
    return Plan::nothing(fmt::format("The authorized host key {} is already present for user {}", name, args.user));
  const bool adds = contains(listing, "Set to add:");
  const char* done = adds ? "added" : "updated";
  return Plan::of(
      args.source.empty() ? fmt::format("Key {} for user {} is set to be {}", name, args.user, done) : listing,
      fmt::format("The authorized host key {} for user {} was {}", name, args.user, done),
      saving(file, {{name, adds ? "New" : "Updated"}}));
}

Plan absent(Context& context, const A& args) {
  KeyFile file(args.user, args.config);
  const Keys keys = keys_of(context, args);
  const std::string name = args.source.empty() ? keys.front().key : args.name;
  std::string listing;
  for (const AuthorizedKey& key : keys)
    listing += drop_authorized_key(file.text.lines, key.key) ? fmt::format("Set to remove: {}\n", key.key) : "";
  if (listing.empty()) return {"Key is already absent", "Key not present"};
  return Plan::of(args.source.empty() ? fmt::format("Key {} for user {} is set for removal", name, args.user) : listing,
                  "Key removed", saving(file, {{name, "Removed"}}));
}

Plan manage(Context& context, const A& args) {
  KeyFile file(args.user, args.config);
  Keys keys = args.source.empty() ? Keys{} : keys_of(context, args);
  for (const std::string& written : args.all_keys) keys.push_back(key_of(written, args));
  Dict changes;
  for (const std::string& line : Strings(file.text.lines)) {
    const auto old = AuthorizedKey::parse(line);
    const auto is_same = [&](const AuthorizedKey& key) { return key.key == old->key; };
    if (old && std::none_of(keys.begin(), keys.end(), is_same) && drop_authorized_key(file.text.lines, old->key))
      changes.set(old->key, "Removed");
  }
  for (const AuthorizedKey& key : keys) {
    if (const std::string verdict = put_authorized_key(file.text.lines, key); verdict != "exists")
      changes.set(key.key, verdict == "add" ? "New" : "Updated");
  }
  if (changes.empty())
    return Plan::nothing(fmt::format("The authorized keys of user {} are in the correct state", args.user));
  Step step = saving(file, changes);
  step.forecast.reset();
  return Plan::of(fmt::format("The authorized keys of user {} are set to be changed", args.user),
                  fmt::format("The authorized keys of user {} were changed", args.user), std::move(step));
}

Value auth_keys(Context&, const A& args) {
  Dict keys;
  for (const std::string& line : KeyFile(args.user, args.config).text.lines) {
    if (const auto key = AuthorizedKey::parse(to_valid_utf8(line))) {
      keys.set(key->key, Dict{{"enc", key->type},
                              {"comment", key->comment},
                              {"options", key->options},
                              {"fingerprint", fingerprint_of(key->key, args.hash_type)}});
    }
  }
  return keys;
}

Value set_auth_key(Context&, const A& args) {
  KeyFile file(args.user, args.config);
  const std::string verdict = put_authorized_key(file.text.lines, key_of(args.name, args));
  if (verdict == "exists") return "no change";
  file.save(private_mode);
  return verdict == "add" ? "new" : "replace";
}

Value rm_auth_key(Context&, const A& args) {
  KeyFile file(args.user, args.config);
  if (!drop_authorized_key(file.text.lines, key_of(args.name, args).key)) return "Key not present";
  file.save(private_mode);
  return "Key removed";
}

Declaration<A> with_details(Declaration<A> declaration) {
  return declaration.optional("enc", &A::type, "The type of a bare key.")
      .optional("comment", &A::comment, "The key's comment.")
      .optional("options", &A::options, "A list of options, such as no-pty.");
}

Declaration<A> with_file(Declaration<A> declaration, std::string_view example) {
  return declaration.optional("config", &A::config, "The file, from the user's home; %u and %h are filled in.")
      .optional("fingerprint_hash_type", &A::hash_type, "The hash for fingerprints; sha256 by default.")
      .example(example);
}

}  // namespace

void declare_ssh_auth(Module& module) {
  const auto state = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return with_file(with_details(module.state(name, body, doc)
                                      .required("name", &A::name, "The key, bare or as a whole line.")
                                      .required("user", &A::user, "Whose file.")),
                     example)
        .optional("source", &A::source, "A file of keys, in place of `name`.")
        .warns_of_unknown();
  };
  state("ssh_auth.present", &present, "Let a key log in.",
        "ci:\n  ssh_auth.present:\n    - user: deploy\n    - source: salt://keys/ci.pub");
  state("ssh_auth.absent", &absent, "Take a key away.",
        "ci:\n  ssh_auth.absent:\n    - user: deploy\n    - source: salt://keys/ci.pub");
  state("ssh_auth.manage", &manage, "Let these keys log in, and no others.",
        "keys:\n  ssh_auth.manage:\n    - user: deploy\n    - ssh_keys: []")
      .required("ssh_keys", &A::all_keys, "The keys.");
}

void declare_ssh_authorized_keys(Module& module) {
  const auto function = [&](std::string_view name, auto body, std::string_view doc) {
    return module.function(name, body, doc).required("user", &A::user, "Whose file.");
  };
  with_file(function("ssh.auth_keys", &auth_keys, "Return the keys that may log in."), "salt '*' ssh.auth_keys root");
  with_file(with_details(
                function("ssh.set_auth_key", &set_auth_key, "Let a key log in.").required("key", &A::name, "The key.")),
            "salt '*' ssh.set_auth_key deploy AAAAC3Nz enc=ssh-ed25519");
  with_file(function("ssh.rm_auth_key", &rm_auth_key, "Take a key away.").required("key", &A::name, "The key."),
            "salt '*' ssh.rm_auth_key deploy AAAAC3Nz");
}

}  // namespace brine::modules
