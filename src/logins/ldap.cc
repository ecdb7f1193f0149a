#include <ldap.h>

#include <memory>

#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "jinja/library.h"
#include "jinja/template.h"
#include "logins/sources.h"
#include "os/certificates.h"

#define LIBLDAP(name) BRINE_IMPORT(libldap(), name)

namespace brine::logins {
namespace {

/// Each release of OpenLDAP gives its library another name, and the calls that are made here have not changed.
SharedLibrary open_libldap() {
  for (const char* name : {"libldap.so.2", "libldap-2.5.so.0"}) {
    try {
      return SharedLibrary(name);
    } catch (const Error&) {
      continue;
    }
  }
  try {
    return SharedLibrary("libldap-2.4.so.2");
  } catch (const Error&) {
    throw Error("OpenLDAP's library, libldap, is not installed");
  }
}

const SharedLibrary& libldap() {
  static const SharedLibrary library = open_libldap();
  return library;
}

/// Both filters (RFC 4515) and names (RFC 4514) take a backslash and two digits for any byte.
std::string escaped(std::string_view text, std::string_view special) {
  std::string safe;
  for (const char byte : text)
    safe += special.find(byte) == std::string_view::npos ? std::string(1, byte) : fmt::format("\\{:02x}", int{byte});
  return safe;
}

std::string in_filter(std::string_view text) { return escaped(text, "\\*()"); }
std::string in_name(std::string_view text) { return escaped(text, "\\\"#+,;<=>"); }

/// A setting is a template that knows one variable.
std::string with_user(const std::string& text, std::string user) {
  struct Host : jinja::Host {
    std::optional<Loaded> load(const std::string& /*name*/, const Source& /*from*/) override { return std::nullopt; }
    std::optional<Value> global(std::string_view name) override {
      return name == "username" ? std::optional<Value>(user) : std::nullopt;
    }
    std::string user;
  } host;
  host.user = std::move(user);
  const jinja::Library library;
  return jinja::render(jinja::parse(register_source("auth.ldap", text), {}, library), host).text;
}

/// "ops" of "cn=ops,ou=Groups,dc=example".
std::string first_value(const std::string& name) { return split(split(name, ",").front(), "=").back(); }

struct Entry {
  std::string name;
  std::vector<Strings> values;  // of each attribute that was asked for
};

class Directory {
 public:
  explicit Directory(const config::Config& config) {
    const bool starts_tls = config.flag("auth.ldap.starttls");
    if (starts_tls && config.flag("auth.ldap.tls")) throw Error("Set only one of auth.ldap.tls and auth.ldap.starttls");
    std::string uri = config.text("auth.ldap.uri");
    if (uri.empty()) {
      uri = fmt::format("{}://{}:{}", config.flag("auth.ldap.tls") ? "ldaps" : "ldap", config.text("auth.ldap.server"),
                        config.integer("auth.ldap.port"));
    }
    // A connection takes its TLS settings from the library's own.
    const int never = LDAP_OPT_X_TLS_NEVER;
    if (config.flag("auth.ldap.no_verify"))
      require(LIBLDAP(ldap_set_option)(nullptr, LDAP_OPT_X_TLS_REQUIRE_CERT, &never), "apply auth.ldap.no_verify");
    trust_the_hosts_authorities();

    LDAP* opened = nullptr;
    require(LIBLDAP(ldap_initialize)(&opened, uri.c_str()), "use the server's address");
    connection_.reset(opened, [](LDAP* ldap) { LIBLDAP(ldap_unbind_ext_s)(ldap, nullptr, nullptr); });
    const int version = LDAP_VERSION3;
    require(LIBLDAP(ldap_set_option)(opened, LDAP_OPT_PROTOCOL_VERSION, &version), "choose version 3");
    require(LIBLDAP(ldap_set_option)(opened, LDAP_OPT_REFERRALS, LDAP_OPT_OFF), "turn referrals off");
    if (starts_tls) require(LIBLDAP(ldap_start_tls_s)(opened, nullptr, nullptr), "start TLS");
  }

  /// The libldap that the packages bring has no ldap.conf to name them.
  static void trust_the_hosts_authorities() {
    for (const int option : {LDAP_OPT_X_TLS_CACERTFILE, LDAP_OPT_X_TLS_CACERTDIR}) {
      char* place = nullptr;
      LIBLDAP(ldap_get_option)(nullptr, option, &place);
      if (place != nullptr) return LIBLDAP(ldap_memfree)(place);
    }
    const std::string store = os::certificate_store();
    if (!store.empty()) LIBLDAP(ldap_set_option)(nullptr, LDAP_OPT_X_TLS_CACERTFILE, store.c_str());
  }

  /// False when the server says no.
  bool bind(const std::string& name, std::string password) const {
    berval secret{password.size(), password.data()};
    const int status = LIBLDAP(ldap_sasl_bind_s)(connection_.get(), name.c_str(), LDAP_SASL_SIMPLE, &secret, nullptr,
                                                 nullptr, nullptr);
    if (status == LDAP_INVALID_CREDENTIALS || status == LDAP_NO_SUCH_OBJECT) return false;
    require(status, "bind");
    return true;
  }

  std::vector<Entry> search(const std::string& base, int scope, const std::string& filter, Strings attributes) const {
    LDAP* ldap = connection_.get();
    std::vector<char*> wanted;
    for (std::string& attribute : attributes) wanted.push_back(attribute.data());
    wanted.push_back(nullptr);
    LDAPMessage* found = nullptr;
    const int status = LIBLDAP(ldap_search_ext_s)(ldap, base.c_str(), scope, filter.c_str(), wanted.data(), 0, nullptr,
                                                  nullptr, nullptr, LDAP_NO_LIMIT, &found);
    const std::unique_ptr<LDAPMessage, int (*)(LDAPMessage*)> owner(found, LIBLDAP(ldap_msgfree));
    if (status == LDAP_NO_SUCH_OBJECT) return {};
    require(status, "search");

    std::vector<Entry> entries;
    for (LDAPMessage* at = LIBLDAP(ldap_first_entry)(ldap, found); at != nullptr;
         at = LIBLDAP(ldap_next_entry)(ldap, at)) {
      const std::unique_ptr<char, void (*)(void*)> name(LIBLDAP(ldap_get_dn)(ldap, at), LIBLDAP(ldap_memfree));
      if (!name) throw Error("An entry of the directory has no name");
      Entry& entry = entries.emplace_back(Entry{name.get()});
      for (const std::string& attribute : attributes) entry.values.push_back(values_of(at, attribute));
    }
    return entries;
  }

 private:
  static void require(int status, std::string_view action) {
    if (status != LDAP_SUCCESS) throw Error("Cannot {}: {}", action, LIBLDAP(ldap_err2string)(status));
  }

  Strings values_of(LDAPMessage* entry, const std::string& attribute) const {
    const std::unique_ptr<berval*, void (*)(berval**)> held(
        LIBLDAP(ldap_get_values_len)(connection_.get(), entry, attribute.c_str()), LIBLDAP(ldap_value_free_len));
    Strings values;
    for (berval** at = held.get(); at != nullptr && *at != nullptr; ++at)
      values.emplace_back((*at)->bv_val, (*at)->bv_len);
    return values;
  }

  std::shared_ptr<LDAP> connection_;
};

/// Nothing unless exactly one entry fits.
std::optional<std::string> search_user(const config::Config& config, const Directory& directory,
                                       const std::string& user) {
  const std::string filter = config.text("auth.ldap.filter");
  if (!contains(filter, "username")) throw Error("auth.ldap.filter needs {{{{ username }}}} in it");
  const auto entries =
      directory.search(config.text("auth.ldap.basedn"), static_cast<int>(config.integer("auth.ldap.scope")),
                       with_user(filter, in_filter(user)), {LDAP_NO_ATTRS});
  if (entries.size() > 1) throw Error("auth.ldap.filter finds {} entries for '{}'", entries.size(), user);
  return entries.empty() || entries.front().name.empty() ? std::nullopt : std::optional(entries.front().name);
}

std::string of_class(const std::string& attribute, const std::string& value, const std::string& object_class) {
  return fmt::format("(&({}={})(objectClass={}))", attribute, in_filter(value), object_class);
}

Strings active_directory_groups(const config::Config& config, const Directory& directory, const std::string& user) {
  const auto search = [&](const std::string& filter) {
    return directory.search(config.text("auth.ldap.basedn"), LDAP_SCOPE_SUBTREE, filter, {"cn"});
  };
  const auto people =
      search(of_class(config.text("auth.ldap.accountattributename"), user, config.text("auth.ldap.persontype")));
  if (people.size() != 1) return {};
  Strings groups;
  for (const Entry& group : search(of_class("member", people.front().name, config.text("auth.ldap.groupclass")))) {
    if (!group.values[0].empty()) groups.push_back(group.values[0].front());
  }
  return groups;
}

Strings freeipa_groups(const config::Config& config, const Directory& directory, const std::string& user) {
  if (!config.flag("auth.ldap.group_basedn") || !config.flag("auth.ldap.group_filter"))
    throw Error("auth.ldap.freeipa needs auth.ldap.group_basedn and auth.ldap.group_filter");
  Strings groups;
  for (const Entry& group :
       directory.search(config.text("auth.ldap.group_basedn"), LDAP_SCOPE_SUBTREE,
                        with_user(config.text("auth.ldap.group_filter"), in_filter(user)),
                        {config.text("auth.ldap.accountattributename"), config.text("auth.ldap.groupattribute")})) {
    for (const Strings& members : group.values) {
      for (const std::string& member : members) {
        if (first_value(member) == user) groups.push_back(first_value(group.name));
      }
    }
  }
  return groups;
}

/// The search finds groups that list the user or, when the settings point it at people, the user's own entry.
Strings posix_groups(const config::Config& config, const Directory& directory, const std::string& user) {
  const std::string unit = config.text("auth.ldap.groupou");
  const std::string account = config.text("auth.ldap.accountattributename");
  Strings groups;
  for (const Entry& entry :
       directory.search((unit.empty() ? "" : "ou=" + unit + ",") + config.text("auth.ldap.basedn"), LDAP_SCOPE_SUBTREE,
                        of_class(account, user, config.text("auth.ldap.groupclass")),
                        {account, "cn", config.text("auth.ldap.groupattribute")})) {
    const bool is_own_entry = to_lower(entry.name).starts_with(to_lower(account + "=" + user + ","));
    // People can often change their own `cn`, which must not make them members of a group of that name.
    if (!is_own_entry && contains(entry.values[0], user) && !entry.values[1].empty())
      groups.push_back(entry.values[1].front());
    if (first_value(entry.name) != user) continue;
    for (const std::string& group : entry.values[2]) groups.push_back(first_value(group));
  }
  return groups;
}

Strings groups_of(const config::Config& config, const Directory& directory, const std::string& user) {
  if (config.flag("auth.ldap.activedirectory")) return active_directory_groups(config, directory, user);
  if (config.flag("auth.ldap.freeipa")) return freeipa_groups(config, directory, user);
  return posix_groups(config, directory, user);
}

}  // namespace

std::optional<Account> check_ldap(const config::Config& config, const Credentials& credentials) {
  const std::string& user = credentials.user;
  const std::string bind_name = with_user(config.text("auth.ldap.binddn"), in_name(user));
  const bool has_searcher = !bind_name.empty() && config.flag("auth.ldap.bindpw");
  const Directory directory(config);
  if (has_searcher && !directory.bind(bind_name, config.text("auth.ldap.bindpw")))
    throw Error("The server refuses auth.ldap.binddn with auth.ldap.bindpw");

  const bool names_user = !has_searcher && contains(config.text("auth.ldap.binddn"), "username") &&
                          bind_name != config.text("auth.ldap.binddn");
  if (!names_user && !has_searcher && !config.flag("auth.ldap.anonymous"))
    throw Error("auth.ldap.binddn needs {{{{ username }}}} in it, or auth.ldap.bindpw beside it");
  const auto name = names_user ? std::optional(bind_name) : search_user(config, directory, user);

  const Directory as_user = has_searcher ? Directory(config) : directory;
  if (!name || !as_user.bind(*name, credentials.password)) return std::nullopt;
  return Account{groups_of(config, directory, user)};
}

}  // namespace brine::logins
