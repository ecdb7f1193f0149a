#include "modules/pkg/apt_keys.h"

#include <algorithm>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

/// Empty when no key is given. Without signed-by, the key is trusted for every source, as apt-key would have it.
std::string keyring_of(const AptSource& source, const RepositoryArgs& args) {
  const bool origins[] = {!args.key_url.empty(), !args.key_text.empty(), !args.keyid.empty()};
  const auto count = std::count(std::begin(origins), std::end(origins), true);
  if (count > 1) throw Error("You may use only one of \"keyid\"/\"keyserver\", \"key_url\" and \"key_text\".");
  if (count == 0) return "";
  if (args.key_url.starts_with("http:") && !args.allow_insecure_key) {
    throw Error("Cannot have 'key_url' using http unless 'allow_insecure_key' is set to True");
  }
  if (source.options.contains("signed-by")) return source.options.get("signed-by").str();
  constexpr std::size_t name_digits = 16;
  return fmt::format("/etc/apt/trusted.gpg.d/brine-{}.gpg",
                     hex_digest("sha256", args.key_url + args.key_text + join(args.keyid, ",")).substr(0, name_digits));
}

/// apt reads a keyring as armour or as bytes, by its name.
std::string in_form_of(const std::string& keyring, const std::string& key) {
  return keyring.ends_with(".asc") ? key : dearmor(key);
}

/// Every OpenPGP packet starts with its highest bit set.
bool is_openpgp(const std::string& key) {
  const std::string packets = dearmor(key);
  return !packets.empty() && (static_cast<unsigned char>(packets.front()) & 0x80U) != 0;
}

std::string given_key(Context& context, const RepositoryArgs& args) {
  if (!args.key_text.empty()) return args.key_text;
  return os::read_file(fetch_source(context, {.url = args.key_url, .saltenv = args.saltenv, .skip_verify = true}));
}

os::Command gpg(const os::TemporaryDirectory& home, const Strings& words) {
  Strings argv{"gpg", "--batch", "--homedir", home.path()};
  extend(argv, words);
  return tool(argv);
}

/// Without gpg, a keyring that exists is believed.
bool has_key_ids(const std::string& keyring, const Strings& ids) {
  if (!os::exists(keyring)) return false;
  if (!os::which("gpg")) return true;
  const os::WriteAccess scratch(os::WriteAccess::allowed);
  const os::TemporaryDirectory home;
  const std::string listing = os::run(gpg(home, {"--with-colons", "--show-keys", keyring})).out;
  return std::all_of(ids.begin(), ids.end(), [&](const std::string& id) {
    return contains(listing, replace_all(replace_all(to_upper(id), "0X", ""), " ", "") + ":");
  });
}

/// Beside the keys that the keyring has, which may be other states'.
std::string received_keys(Context& context, const RepositoryArgs& args, const std::string& keyring) {
  if (args.keyserver.empty()) throw Error("both keyserver and keyid options required.");
  const os::TemporaryDirectory home;
  if (const auto old = os::status(keyring); old && old->size > 0)
    make_change(context, gpg(home, {"--no-autostart", "--import", keyring}));
  Strings words{"--keyserver", args.keyserver, "--recv-keys", "--"};
  extend(words, args.keyid);
  make_change(context, gpg(home, words));
  return ask_output(gpg(home, {"--armor", "--export"}));
}

}  // namespace

void save_keyring(const std::string& keyring, const std::string& key) {
  const std::string content = in_form_of(keyring, key);
  os::make_directories(os::dir_name(keyring), {.mode = 0755});
  os::write_file(os::real_path(keyring), content, {.mode = 0644});
}

std::string dearmor(const std::string& key) {
  if (!contains(key, "-----BEGIN PGP")) return key;
  std::string bytes;
  std::optional<std::string> block;
  for (const std::string& raw : split_lines(key)) {
    const std::string_view line = strip(raw);
    if (contains(line, "-----BEGIN PGP")) {
      block.emplace();
    } else if (block && line.starts_with("-----END PGP")) {
      const auto decoded = base64_decode(*block);
      if (!decoded) throw Error("The key is not valid ASCII armour");
      bytes += *decoded;
      block.reset();
    } else if (block && !contains(line, ":") &&
               !(line.starts_with('=') && line.size() == 5)) {  // no header, no checksum
      *block += line;
    }
  }
  return bytes;
}

RepositoryChange configure_apt_key(Context& context, const AptSource& source, const RepositoryArgs& args) {
  const std::string keyring = keyring_of(source, args);
  if (keyring.empty()) return {};
  if (!os::is_absolute(keyring) || contains(keyring, ","))
    throw Error("signed-by must name one file for the key to be saved in, not '{}'", keyring);
  const Dict changes{{"key", keyring}};
  if (!args.keyid.empty()) {
    if (has_key_ids(keyring, args.keyid)) return {};
    return {changes, [&context, &args, keyring] { save_keyring(keyring, received_keys(context, args, keyring)); }};
  }
  const auto saved = os::read_file_if_exists(keyring);
  if (!saved) return {changes, [&context, &args, keyring] { save_keyring(keyring, given_key(context, args)); }};
  // Vendors renew their keys under the same address.
  const std::string key = given_key(context, args);
  if (in_form_of(keyring, key) == *saved) return {};
  // An error page must not replace a keyring that works.
  if (!is_openpgp(key)) throw Error("What was given for {} is not an OpenPGP key", keyring);
  return {changes, [keyring, key] { save_keyring(keyring, key); }};
}

void remove_apt_keys(Context& context, const RepositoryArgs& args) {
  if (args.keyid.empty()) return;
  os::remove_file(keyring_of({}, args));
  if (!os::which("apt-key")) return;
  for (const std::string& id : args.keyid) make_change(context, tool({"apt-key", "del", operand(id, "key id")}));
}

}  // namespace brine::modules
