#include <algorithm>

#include "base/digest.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/shared/tool.h"
#include "modules/ssh/host_keys.h"
#include "modules/ssh/keys.h"
#include "os/files.h"

namespace brine::modules {
namespace {

constexpr int usual_port = 22;

struct KnownHostArgs {
  std::string name;
  std::string user;
  std::string fingerprint;
  std::string key;
  std::int64_t port = usual_port;
  std::string type;
  std::string config;
  bool hash_known_hosts = true;
  std::int64_t timeout = 5;
  std::string hash_type;

  std::string host() const { return port == usual_port ? name : fmt::format("[{}]:{}", name, port); }
  /// Without the comment or line end that may have been pasted with it.
  std::string bare_key() const { return strip(key).empty() ? "" : split_words(key).front(); }
  unsigned mode() const { return user.empty() ? 0644 : 0600; }
  std::string file() const {
    return !config.empty() ? config : user.empty() ? "/etc/ssh/ssh_known_hosts" : ".ssh/known_hosts";
  }
};

using A = KnownHostArgs;

/// The fingerprint may also be as ssh-keygen shows it: "SHA256:" and base64.
bool is_wanted(const HostKey& key, const A& args) {
  if (!args.key.empty()) return key.key == args.bare_key();
  if (!args.type.empty() && !contains(key.type, args.type)) return false;
  constexpr std::string_view openssh_prefix = "SHA256:";
  if (!args.fingerprint.starts_with(openssh_prefix))
    return args.fingerprint.empty() || fingerprint_of(key.key, args.hash_type) == to_lower(args.fingerprint);
  Digest digest("sha256");
  digest.update(base64_decode(key.key).value_or(""));
  return rstrip(base64_encode(digest.finish()), "=") == args.fingerprint.substr(openssh_prefix.size());
}

Value report_on(const HostKeys& keys, const A& args) {
  List entries;
  for (const HostKey& key : keys) {
    Dict entry{{"hostname", key.hosts}, {"enc", key.type}, {"key", key.key}};
    if (key.key != args.bare_key()) entry.set("fingerprint", fingerprint_of(key.key, args.hash_type));
    entries.emplace_back(entry);
  }
  return entries.empty() ? Value() : Value(entries);
}

HostKeys keys_from_host(const A& args) {
  Strings argv{"ssh-keyscan", "-p", std::to_string(args.port), "-T", std::to_string(args.timeout)};
  if (!args.type.empty()) extend(argv, {"-t", args.type});
  argv.push_back(operand(args.name, "host name"));
  return host_keys_in(split_lines(ask(argv).out), args.host());
}

void hash_name(HostKey& key, const A& args) {
  constexpr std::size_t salt_bytes = 20;
  if (args.hash_known_hosts) key.hosts = hashed_host(args.host(), random_bytes(salt_bytes));
}

HostKeys keys_to_save(const A& args) {
  if (!args.key.empty()) return {{args.host(), full_key_type(args.type), args.bare_key()}};
  HostKeys keys = keys_from_host(args);
  if (keys.empty()) throw Error("Unable to receive remote host keys");
  std::erase_if(keys, [&](const HostKey& key) { return !is_wanted(key, args); });
  if (keys.empty())
    throw Error("Remote host public keys found but none of their fingerprints match the one you have provided");
  return keys;
}

void save_keys(KeyFile file, const A& args, Outcome& outcome) {
  HostKeys keys = keys_to_save(args);
  const HostKeys replaced = remove_host_keys(file.text.lines, args.host(), [&](const HostKey& old) {
    return std::any_of(keys.begin(), keys.end(), [&](const HostKey& key) { return key.type == old.type; });
  });
  for (HostKey& key : keys) {
    hash_name(key, args);
    file.text.lines.push_back(single_line(fmt::format("{} {} {}", key.hosts, key.type, key.key), "host key"));
  }
  file.save(args.mode());
  outcome.changes = {{"old", report_on(replaced, args)}, {"new", report_on(keys, args)}};
}

Plan present(Context&, const A& args) {
  if (split_words(operand(args.name, "host name")).size() != 1) throw Error("'{}' is not a host name", args.name);
  if (!args.key.empty() && (args.bare_key().empty() || !base64_decode(args.bare_key())))
    throw Error("The key of {} is not in base64; its type belongs in 'enc'", args.name);
  if (!args.key.empty() && !args.fingerprint.empty())
    throw Error("Specify either \"key\" or \"fingerprint\", not both.");
  if (!args.key.empty() && args.type.empty()) throw Error("Required argument \"enc\" if using \"key\" argument.");
  const KeyFile file(args.user, args.file());
  const HostKeys known = host_keys_in(file.text.lines, args.host());
  if (std::any_of(known.begin(), known.end(), [&](const HostKey& key) { return is_wanted(key, args); })) {
    return {fmt::format("Host {} is already in {}", args.name, args.file()),
            fmt::format("{} already exists in {}", args.name, args.file())};
  }
  const std::string detail = !args.key.empty()          ? " (key: " + args.key + ")"
                             : args.fingerprint.empty() ? ""
                                                        : " (fingerprint: " + args.fingerprint + ")";
  return Plan::of(
      fmt::format("Key for {} is set to be {} {}", args.name, known.empty() ? "added to" : "updated in", args.file()),
      fmt::format("{}'s key saved to {}{}", args.name, args.file(), detail),
      {.apply = [file, &args](Outcome& outcome) { save_keys(file, args, outcome); }});
}

Plan absent(Context&, const A& args) {
  KeyFile file(args.user, args.file());
  const HostKeys removed = remove_host_keys(file.text.lines, args.host(), [](const HostKey&) { return true; });
  if (removed.empty()) return Plan::nothing("Host is already absent");
  return Plan::of(fmt::format("Key for {} is set to be removed from {}", args.name, args.file()),
                  fmt::format("Key for {} was removed from {}", args.name, args.file()),
                  {.changes = {{"old", report_on(removed, args)}, {"new", {}}},
                   .forecast = Dict{},
                   .apply = [file, &args](Outcome&) { file.save(args.mode()); }});
}

Value received_entries(Context&, const A& args) {
  HostKeys keys = keys_from_host(args);
  for (HostKey& key : keys) hash_name(key, args);
  return report_on(keys, args);
}

HostKeys recorded_keys(const A& args) { return host_keys_in(KeyFile(args.user, args.file()).text.lines, args.host()); }
Value recorded_entries(Context&, const A& args) { return report_on(recorded_keys(args), args); }

Value check_host(Context&, const A& args) {
  const HostKeys known = recorded_keys(args);
  if (known.empty()) return "add";
  return std::ranges::any_of(known, [&](const HostKey& key) { return is_wanted(key, args); }) ? "exists" : "update";
}

Value set_host(Context& context, const A& args) {
  const Outcome outcome = perform(present(context, args));
  if (outcome.result == false) return Dict{{"status", "error"}, {"error", outcome.comment}};
  if (outcome.changes.empty()) return Dict{{"status", "exists"}, {"keys", recorded_entries(context, args)}};
  return Dict{{"status", "updated"}, {"old", outcome.changes.get("old")}, {"new", outcome.changes.get("new")}};
}

Value remove_host(Context& context, const A& args) {
  const Outcome outcome = perform(absent(context, args));
  if (outcome.result == false) return Dict{{"status", "error"}, {"error", outcome.comment}};
  return Dict{{"status", "removed"}, {"comment", outcome.comment}};
}

struct OwnKeyArgs {
  std::string folder = "/etc/ssh";
  bool with_private = true;
  bool with_certificates = true;
};

Value own_keys(Context&, const OwnKeyArgs& args) {
  const Regex pattern(R"(ssh_host_(.+)_key((-cert)?\.pub)?)");
  Dict keys;
  for (const std::string& name : os::list_directory(args.folder)) {
    const auto match = pattern.full_match(name);
    if (!match || ((*match)[2].empty() && !args.with_private) || (!(*match)[3].empty() && !args.with_certificates))
      continue;
    keys.set(fmt::format("{}{}", (*match)[1], (*match)[2]), strip(os::read_file(args.folder + "/" + name)));
  }
  return keys;
}

}  // namespace

void declare_ssh_hosts(Module& module) {
  constexpr std::string_view user_doc = "Whose file; the system's without it.";
  constexpr std::string_view file_doc = "The file, from the user's home.";
  constexpr std::string_view port_doc = "The host's ssh port.";
  constexpr std::string_view hash_doc = "The hash for fingerprints; sha256 by default.";
  const auto of_host = [&](std::string_view name, auto body, std::string_view doc) {
    return module.function(name, body, doc)
        .optional("user", &A::user, user_doc)
        .optional("hostname", &A::name, "The host.");
  };
  const auto asking = [&](Declaration<A> declaration) {
    declaration.optional("hash_known_hosts", &A::hash_known_hosts, "Give the hash of the host's name.")
        .optional("timeout", &A::timeout, "Seconds to wait for the host.")
        .optional("fingerprint_hash_type", &A::hash_type, hash_doc);
  };
  asking(module.function("ssh.recv_known_host_entries", &received_entries, "Ask a host for its keys.")
             .required("hostname", &A::name, "The host.")
             .optional("enc", &A::type, "Only this type of key.")
             .optional("port", &A::port, port_doc));
  asking(of_host("ssh.set_known_host", &set_host, "Record a host's key.")
             .optional("fingerprint", &A::fingerprint, "The fingerprint that the host's answer must have.")
             .optional("key", &A::key, "The key. Without it, the host is asked.")
             .optional("port", &A::port, port_doc)
             .optional("enc", &A::type, "The type of the key.")
             .optional("config", &A::config, file_doc));
  of_host("ssh.get_known_host_entries", &recorded_entries, "Return the recorded keys of a host.")
      .optional("config", &A::config, file_doc)
      .optional("port", &A::port, port_doc)
      .optional("fingerprint_hash_type", &A::hash_type, hash_doc);
  of_host("ssh.check_known_host", &check_host, "Say whether a host's key `exists`, or needs an `add` or an `update`.")
      .optional("key", &A::key, "The key.")
      .optional("fingerprint", &A::fingerprint, "Its fingerprint.")
      .optional("config", &A::config, file_doc)
      .optional("port", &A::port, port_doc)
      .optional("fingerprint_hash_type", &A::hash_type, hash_doc);
  of_host("ssh.rm_known_host", &remove_host, "Forget a host's keys.")
      .optional("config", &A::config, file_doc)
      .optional("port", &A::port, port_doc);
  module.function("ssh.host_keys", &own_keys, "Return this machine's own keys.")
      .optional("keydir", &OwnKeyArgs::folder, "Their folder.")
      .optional("private", &OwnKeyArgs::with_private, "The private ones too.")
      .optional("certs", &OwnKeyArgs::with_certificates, "The certificates too.");
}

void declare_ssh_known_hosts(Module& module) {
  const auto state = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.state(name, body, doc)
        .required("name", &A::name, "The host.")
        .optional("user", &A::user, "Whose file; the system's without it.")
        .optional("config", &A::config, "The file, from the user's home.")
        .optional("port", &A::port, "The host's ssh port.")
        .example(example);
  };
  state("ssh_known_hosts.present", &present, "Record a host's key.",
        "git.example.com:\n  ssh_known_hosts.present:\n    - user: deploy\n    - enc: ssh-ed25519\n    - key: AAAAC3Nz")
      .optional("key", &A::key, "The key. Without it, the host is asked.")
      .optional("enc", &A::type, "The type of the key.")
      .optional("fingerprint", &A::fingerprint, "The fingerprint that the host's answer must have.")
      .optional("fingerprint_hash_type", &A::hash_type, "Its hash; sha256 by default.")
      .optional("hash_known_hosts", &A::hash_known_hosts, "Record the hash of the host's name.")
      .optional("timeout", &A::timeout, "Seconds to wait for the host.");
  state("ssh_known_hosts.absent", &absent, "Forget a host's keys.",
        "git.example.com:\n  ssh_known_hosts.absent:\n    - user: deploy");
}

}  // namespace brine::modules
