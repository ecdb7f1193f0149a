#include "base/data.h"
#include "base/fingerprint.h"
#include "base/regex.h"
#include "base/text.h"
#include "client/key_changes.h"
#include "formats/yaml.h"
#include "messages/runner_job.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"
#include "runners/declarations.h"
#include "runners/runner_state.h"
#include "wire/names.h"
#include "wire/rsa.h"

/// Salt's wheel functions for keys and settings, beside the everyday ones of manage.cc.
namespace brine::runners {
namespace {

using client::KeyChange;
using store::KeyState;

const std::vector<KeyState>& all_states() {
  static const std::vector<KeyState> states(store::key_states.begin(), store::key_states.end());
  return states;
}

struct KeyArgs {
  Value match;
  bool include_accepted = false;
  bool include_rejected = false;
  bool include_denied = false;
  std::string hash_type;
};

Value list_state(Context& context, const KeyArgs& a) {
  constexpr std::pair<std::string_view, KeyState> prefixes[] = {{"acc", KeyState::accepted},
                                                                {"pre", KeyState::pending},
                                                                {"un", KeyState::pending},
                                                                {"rej", KeyState::rejected},
                                                                {"den", KeyState::denied}};
  if (a.match == "all") return context.call("key.list_all", {});
  for (const auto& [prefix, state] : prefixes) {
    if (a.match.str().starts_with(prefix))
      return Dict{{store::folder_name(state), store::Keys::open(context.config())->list(state)}};
  }
  throw Error("'{}' is none of accepted, unaccepted, rejected, denied and all", a.match);
}

Value glob_keys(Context& context, const KeyArgs& a) {
  return client::match_keys(*store::Keys::open(context.config()), comma_list(a.match), all_states());
}

Value print_keys(Context& context, const KeyArgs& a) {
  const auto keys = store::Keys::open(context.config());
  return client::describe_keys(*keys, client::match_keys(*keys, comma_list(a.match), all_states()),
                               [](const std::string& pem) { return pem; });
}

bool may_change(KeyChange change, KeyState state, const KeyArgs& a) {
  return change == KeyChange::remove || state == KeyState::pending ||
         (state == KeyState::accepted && a.include_accepted) || (state == KeyState::rejected && a.include_rejected) ||
         (state == KeyState::denied && a.include_denied);
}

/// Only ids that the store lists are acted on, so no name can lead out of its folders.
template <KeyChange change>
Value change_listed(Context& context, const KeyArgs& a) {
  const auto keys = store::Keys::open(context.config());
  Strings named;
  for (const auto& [folder, ids] : a.match.as_dict()) {
    for (std::string& id : to_strings(ids)) named.push_back(std::move(id));
  }
  const auto held = [&](KeyState state, const Strings& wanted) {
    Strings ids = keys->list(state);
    std::erase_if(ids, [&](const std::string& id) { return !contains(wanted, id); });
    return ids;
  };
  Dict chosen;
  for (const KeyState state : store::key_states) {
    const std::string_view folder = store::folder_name(state);
    if (may_change(change, state, a)) chosen.set(folder, held(state, to_strings(a.match[folder])));
  }
  client::change_keys(context.config(), *keys, change, chosen);
  Dict afterwards;
  for (const KeyState state : store::key_states) {
    if (const Strings ids = held(state, named); !ids.empty()) afterwards.set(store::folder_name(state), ids);
  }
  return afterwards;
}

std::string master_key(Context& context) {
  return os::read_file(os::join_path(context.config().text("pki_dir"), "master.pub"));
}

Value master_key_text(Context& context, const NoArgs& /*a*/) {
  return Dict{{"local", Dict{{"master.pub", master_key(context)}}}};
}

Value master_fingerprint(Context& context, const KeyArgs& a) {
  const std::string hash = a.hash_type.empty() ? context.config().text("hash_type") : a.hash_type;
  return Dict{{"local", Dict{{"master.pub", fingerprint(master_key(context), hash)}}}};
}

struct NewKeyArgs {
  std::string id;
  std::int64_t bits = wire::min_key_bits;
  bool force = false;
};

Value generate(Context& /*context*/, const NewKeyArgs& a) {
  if (a.bits < wire::min_key_bits || a.bits > wire::max_key_bits)
    throw Error("keysize must be from {} to {}", wire::min_key_bits, wire::max_key_bits);
  const auto key = wire::PrivateKey::generate(static_cast<int>(a.bits));
  return Dict{{"priv", key.private_pem()}, {"pub", key.pem()}};
}

Value generate_accepted(Context& context, const NewKeyArgs& a) {
  if (!wire::is_valid_id(a.id)) throw Error("{} is not a valid minion id", Value(a.id).repr());
  const auto keys = store::Keys::open(context.config());
  if (keys->current(a.id) && !a.force) return Dict();
  Value pair = generate(context, a);
  if (a.force) {
    for (const KeyState state : store::key_states) keys->remove(state, a.id);
  }
  if (!keys->add(KeyState::accepted, a.id, pair["pub"].str())) throw Error("'{}' got another key meanwhile", a.id);
  master_of(context).request("keys_changed", {{"ids", List{a.id}}, {"act", "accept"}});
  return pair;
}

/// Whoever may read the settings must not learn how to log in as somebody else, or to reach the store.
Value without_secrets(const Value& value) {
  static const Regex secret_name("pass(word|wd|phrase)?$|secret|bindpw$|token$|api_?key$|^store_postgres$",
                                 {.ignore_case = true});
  static const Regex login_in_address("://[^/@\\s]+@");
  if (value.is_string()) return login_in_address.replace(value.as_string(), "://**********@");
  Value shown = value;
  if (value.is_sequence()) {
    for (Value& item : shown.edit_list()) item = without_secrets(item);
  } else if (value.is_dict()) {
    for (auto& [name, item] : shown.edit_dict()) {
      const bool is_secret = (item.is_string() || item.is_number()) && item.truthy() && secret_name.search(name.str());
      item = is_secret ? Value("**********") : without_secrets(item);
    }
  }
  return shown;
}

Value settings(Context& context, const NoArgs& /*a*/) {
  Dict shown;
  for (const auto& [name, value] : context.config().all().as_dict()) {
    if (!name.str().starts_with("__")) shown.set(name, value);
  }
  return without_secrets(shown);
}

struct DropInArgs {
  std::string name;
  Dict settings;
};

Value write_drop_in(Context& context, const DropInArgs& a) {
  if (!Regex("[\\w-][\\w.-]*", {.ascii = true}).full_match(a.name)) throw Error("Invalid path: {}", a.name);
  config::Config::from(config::Role::master, a.settings);  // what it throws for would keep the master from starting
  const Value& pattern = context.config().all()["default_include"];
  const std::string folder =
      os::join_path(context.config().text("config_dir"), pattern.truthy() ? os::dir_name(pattern.str()) : "master.d");
  os::make_directories(folder);
  os::write_file(os::join_path(folder, a.name + ".conf"), formats::write_yaml(a.settings));
  return fmt::format("Wrote {}.conf", a.name);
}

template <RunnerKind kind>
Value documentation(Context& context, const NoArgs& /*a*/) {
  Dict texts;
  for (const std::string& name : context.registry().function_names()) {
    if (kind_of_runner(name) == kind) texts.set(name, context.registry().find_function(name)->signature.doc);
  }
  return texts;
}

}  // namespace

void declare_wheel_key_runners(Module& module) {
  constexpr std::string_view globs_doc = "Globs for the ids.";
  constexpr std::string_view listed_doc = "Ids by the folder that they are in, as `key.list_all` gives them.";
  constexpr std::string_view denied_doc = "Denied keys too.";
  constexpr std::string_view bits_doc = "Its size in bits.";
  module.function("key.list", &list_state, "List the keys of one state.")
      .required("match", &KeyArgs::match, "accepted, unaccepted, rejected, denied or all.");
  module.function("key.glob_match", &glob_keys, "List the keys that match, by their state.")
      .required("match", &KeyArgs::match, globs_doc);
  module.function_alias("key.name_match", "key.glob_match");
  module.function("key.print", &print_keys, "Return public keys.").required("match", &KeyArgs::match, globs_doc);
  module.function_alias("key.key_str", "key.print");
  module.function("key.accept_dict", &change_listed<KeyChange::accept>, "Accept the listed keys.")
      .required("match", &KeyArgs::match, listed_doc)
      .optional("include_rejected", &KeyArgs::include_rejected, "Rejected keys too.")
      .optional("include_denied", &KeyArgs::include_denied, denied_doc);
  module.function("key.reject_dict", &change_listed<KeyChange::reject>, "Reject the listed keys.")
      .required("match", &KeyArgs::match, listed_doc)
      .optional("include_accepted", &KeyArgs::include_accepted, "Accepted keys too.")
      .optional("include_denied", &KeyArgs::include_denied, denied_doc);
  module.function("key.delete_dict", &change_listed<KeyChange::remove>, "Delete the listed keys.")
      .required("match", &KeyArgs::match, listed_doc);
  module.function("key.master_key_str", &master_key_text, "Return the master's public key.");
  module.function("key.finger_master", &master_fingerprint, "Return the fingerprint of the master's key.")
      .optional("hash_type", &KeyArgs::hash_type, "The hash; the setting `hash_type` without it.");
  module.function("key.gen", &generate, "Return a new pair of keys, and keep neither.")
      .inert({"id_"}, "A key holds no name.")
      .optional("keysize", &NewKeyArgs::bits, bits_doc);
  module.function("key.gen_accept", &generate_accepted, "Return a new pair of keys, and accept the public one.")
      .required("id_", &NewKeyArgs::id, "The minion's id.")
      .optional("keysize", &NewKeyArgs::bits, bits_doc)
      .optional("force", &NewKeyArgs::force, "Replace any key that the id has. Without it, nothing is returned then.");
}

void declare_config_runners(Module& module) {
  module.function("config.values", &settings, "Return the master's settings, with stars for passwords.");
  module.function("config.update_config", &write_drop_in, "Write a file of settings into `master.d`.")
      .required("file_name", &DropInArgs::name, "Its name, without `.conf`.")
      .required("yaml_contents", &DropInArgs::settings, "The settings.");
}

void declare_doc_runners(Module& module) {
  module.function("doc.runner", &documentation<RunnerKind::runner>, "Say what each runner does.");
  module.function("doc.wheel", &documentation<RunnerKind::wheel>, "Say what each wheel function does.");
}

}  // namespace brine::runners
