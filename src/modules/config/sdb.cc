#include "modules/config/sdb.h"

#include <algorithm>
#include <utility>

#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"
#include "config/settings.h"
#include "function/extensions.h"
#include "function/observer.h"
#include "function/registry.h"
#include "jinja/objects.h"
#include "modules/catalog.h"
#include "modules/config/sdb_drivers.h"
#include "pillar/sources.h"
#include "pillar/vault.h"
#include "python/attachment.h"
#include "render/file_roots.h"

namespace brine::modules {
namespace {

constexpr std::string_view scheme = "sdb://";

bool is_address(const Value& value) { return value.is_string() && value.as_string().starts_with(scheme); }

struct Address {
  Value profile;
  std::string key;

  std::string driver() const { return profile["driver"].str(); }
};

/// Nothing when it is malformed, or its profile is not set.
std::optional<Address> parse(Context& context, const Value& written) {
  const Strings parts = is_address(written) ? split(written.as_string().substr(scheme.size()), "/", 1) : Strings();
  if (parts.size() != 2 || parts[1].empty()) return std::nullopt;
  const Value& own = context.config().all()[parts[0]];
  // A profile can name any file, so it must not come from what a minion asks to have laid over its pillar.
  const Value* compiled = context.cache<pillar::Subject>().pillar;
  const Value profile = own.truthy() ? own : (compiled != nullptr ? *compiled : context.pillar())[parts[0]];
  return profile["driver"].is_string() ? std::optional(Address{profile, parts[1]}) : std::nullopt;
}

Address parse_strictly(Context& context, const Value& written) {
  if (auto address = parse(context, written)) return std::move(*address);
  throw Error("'{}' is not of the form sdb://PROFILE/KEY, with a profile that is set and names a driver", written);
}

/// Null where the tree's own Python supplies the driver, or nobody does.
const SdbDriver* own_driver(Context& context, const Address& address) {
  Extensions* extensions = context.services().extensions;
  const bool is_replaced = extensions != nullptr && extensions->has("sdb", address.driver() + ".get");
  return is_replaced ? nullptr : find_sdb_driver(address.driver());
}

Value ask_python(Context& context, const Address& address, std::string_view action, const List& more) {
  if (context.services().extensions == nullptr)
    throw Error("The sdb driver '{}' cannot be used here", address.driver());
  Args args{{address.key}, {{"profile", address.profile}}};
  args.positional.insert(args.positional.end(), more.begin(), more.end());
  return context.services().extensions->call(context, "sdb", fmt::format("{}.{}", address.driver(), action),
                                             std::move(args));
}

Value read(Context& context, const Address& address) {
  const SdbDriver* driver = own_driver(context, address);
  if (driver == nullptr) return ask_python(context, address, "get", {});
  Observer* observer = context.services().observer;
  if (observer != nullptr && !observer->allows_machine("sdb.get", {})) return make_object<jinja::Unknown>();
  return driver->get(context, address.profile, address.key);
}

Value write(Context& context, const Address& address, const Value& value) {
  const SdbDriver* driver = own_driver(context, address);
  if (driver == nullptr) return ask_python(context, address, "set", {value});
  if (driver->set == nullptr) throw Error("The sdb driver '{}' can only read", driver->name);
  return driver->set(context, address.profile, address.key, value);
}

struct SdbArgs {
  Value address;
  Value value;
  bool strict = false;
  std::int64_t length = 8;
  std::string characters = "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)";
};

Value get(Context& context, const SdbArgs& args) {
  const auto address = args.strict ? parse_strictly(context, args.address) : parse(context, args.address);
  return address ? read(context, *address) : args.address;
}

Value set(Context& context, const SdbArgs& args) {
  return write(context, parse_strictly(context, args.address), args.value);
}

Value remove(Context& context, const SdbArgs& args) {
  const Address address = parse_strictly(context, args.address);
  if (own_driver(context, address) != nullptr) throw Error("The sdb driver '{}' cannot delete", address.driver());
  return ask_python(context, address, "delete", {});
}

Value get_or_make(Context& context, const SdbArgs& args) {
  constexpr std::int64_t longest = 1 << 20;
  constexpr std::size_t byte_values = 256;
  const std::string& choices = args.characters;
  if (choices.empty() || choices.size() > byte_values || !is_ascii(choices) || args.length < 1 || args.length > longest)
    throw Error("`chars` must be 1 to {} characters of ASCII, and `length` 1 to {}", byte_values, longest);
  const Address address = parse_strictly(context, args.address);
  if (Value known = read(context, address); !known.is_none()) return known;
  std::string made;
  while (std::cmp_less(made.size(), args.length)) {
    const std::size_t drawn = static_cast<unsigned char>(random_bytes(1).front());
    if (drawn < byte_values - byte_values % choices.size()) made += choices[drawn % choices.size()];
  }
  write(context, address, made);
  return made;
}

bool holds_address(const Value& value) {
  if (value.is_list()) return std::ranges::any_of(value.as_list(), holds_address);
  if (!value.is_dict()) return is_address(value);
  return std::ranges::any_of(value.as_dict(), [](const Dict::Entry& entry) { return holds_address(entry.value); });
}

/// Looks up the addresses in settings.
class Resolver {
 public:
  explicit Resolver(const config::Config& config)
      : no_files_(config.with({{"file_roots", Dict()}}), "file_roots"),
        context_(config, {.registry = &catalog(), .files = &no_files_}),
        own_code_(context_) {
    context_.set_grains(Dict());
    context_.set_pillar(Dict());
  }

  /// A profile may take its own password from another, so the drivers that need none go first.
  Dict settings() {
    for (const bool all_drivers : {false, true}) {
      Value values = context_.config().all();
      resolve(values, all_drivers);
      context_.set_config(context_.config().with(values.as_dict()));
    }
    return context_.config().all().as_dict();
  }

 private:
  void resolve(Value& value, bool all_drivers) {
    if (!holds_address(value)) return;
    if (value.is_list()) {
      for (Value& item : value.edit_list()) resolve(item, all_drivers);
    } else if (value.is_dict()) {
      for (auto& entry : value.edit_dict()) resolve(entry.value, all_drivers);
    } else if (const auto address = parse(context_, value)) {
      if (all_drivers || contains({"env", "yaml", "sqlite3"}, address->driver())) value = value_of(*address, value);
    }
  }

  /// What needs a master or a sync stays an address, which `config.get` looks up when it is read.
  Value value_of(const Address& address, const Value& written) {
    const bool is_own = own_driver(context_, address) != nullptr;
    if (is_own && address.driver() == "vault" && !pillar::has_vault_login(context_.config())) return written;
    try {
      return read(context_, address);
    } catch (const Error& error) {
      if (is_own) throw Error("The settings hold {}, which cannot be looked up: {}", written, error.message());
      log::warning("The settings hold {}, which cannot be looked up yet: {}", written, error.message());
      return written;
    }
  }

  render::FileRoots no_files_;
  Context context_;
  python::Attachment own_code_;
};

}  // namespace

Value look_up_sdb(Context& context, const std::string& address) { return get(context, {.address = address}); }

config::Config with_sdb_values(const config::Config& config) {
  if (!holds_address(config.all())) return config;
  const Dict settings = Resolver(config).settings();
  for (const auto& [name, value] : settings) {
    const config::Setting* setting = is_address(value) ? config::find_setting(config.role(), name.str()) : nullptr;
    if (setting != nullptr) throw Error("The setting '{}' is {}, which no profile of the settings gives", name, value);
  }
  return config::Config::from(config.role(), settings);
}

void declare_sdb(Module& module) {
  constexpr std::string_view address_doc = "sdb://PROFILE/KEY.";
  module.function("sdb.get", &get, "Return a value through a driver: env, yaml, sqlite3, rest, vault or one of `_sdb`.")
      .required("uri", &SdbArgs::address, address_doc)
      .optional("strict", &SdbArgs::strict, "Fail for what is no such address, and do not return it as it is.")
      .example("salt '*' sdb.get sdb://secrets/db:password");
  module.function("sdb.set", &set, "Store a value through such a driver.")
      .required("uri", &SdbArgs::address, address_doc)
      .required("value", &SdbArgs::value, "The value.");
  module.function("sdb.delete", &remove, "Remove a value through such a driver.")
      .required("uri", &SdbArgs::address, address_doc);
  module.function("sdb.get_or_set_hash", &get_or_make, "Return a value, first storing a random one if there is none.")
      .required("uri", &SdbArgs::address, address_doc)
      .optional("length", &SdbArgs::length, "How many characters the random one has.")
      .optional("chars", &SdbArgs::characters, "Those that it is made of.");
}

}  // namespace brine::modules
