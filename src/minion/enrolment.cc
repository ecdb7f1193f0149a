#include "minion/enrolment.h"

#include <algorithm>
#include <random>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "modules/grains/load.h"
#include "os/files.h"
#include "os/path.h"
#include "os/sockets.h"
#include "os/write.h"
#include "wire/names.h"

namespace brine::minion {
namespace {

std::string pinned_key_path(const config::Config& config) {
  return os::join_path(config.text("pki_dir"), "minion_master.pub");
}

/// Lists the masters with which the private channel has been used. It goes with the pinned key.
std::string channel_list_path(const config::Config& config) {
  return os::join_path(config.text("pki_dir"), "minion_master.channel");
}

Strings channel_masters(const config::Config& config) {
  if (!os::exists(pinned_key_path(config))) return {};
  return split_words(os::read_file_if_exists(channel_list_path(config)).value_or(""));
}

/// Takes "host", "host:port", an IPv6 address, and "[address]:port".
MasterAddress parse_address(const std::string& text, int default_port) {
  const std::size_t colon = text.rfind(':');
  const bool has_port = colon != std::string::npos && !text.ends_with(']') && !IpAddress::parse(text);
  const auto port = has_port ? parse_int(text.substr(colon + 1)) : default_port;
  if (!port || !wire::is_port(*port)) throw Error("The master '{}' has no valid port", text);
  return {std::string(strip(has_port ? text.substr(0, colon) : text, "[]")), static_cast<int>(*port)};
}

wire::Hash algorithm(const config::Config& config, config::SettingName setting,
                     std::optional<wire::Hash> (*parse)(std::string_view)) {
  if (const auto hash = parse(config.text(setting))) return *hash;
  throw Error("'{}' is not a {} that the protocol has", config.text(setting), setting.text());
}

}  // namespace

std::vector<wire::Endpoint> MasterAddress::endpoints(const config::Config& config) const {
  const std::optional<IpAddress> source = source_address(config);
  try {
    std::vector<wire::Endpoint> found;
    for (const IpAddress& address : os::resolve_host(host, config.flag("ipv6")))
      found.push_back({address, port, source});
    return found;
  } catch (const Error& error) {
    throw Error("{}. Set 'master' in {}, or use salt-call --local", error.message(), config.text("conf_file"));
  }
}

std::vector<MasterAddress> master_addresses(const config::Config& config) {
  if (!contains({"str", "failover", "disable"}, config.text("master_type"))) {
    throw Error("master_type must be str, failover or disable; '{}' is not supported", config.text("master_type"));
  }
  std::vector<MasterAddress> addresses;
  for (const std::string& text : comma_list(config.get("master"))) {
    addresses.push_back(parse_address(text, static_cast<int>(config.integer("master_port"))));
  }
  if (addresses.empty()) throw Error("The setting 'master' names no master");
  if (config.flag("random_master")) std::shuffle(addresses.begin(), addresses.end(), std::random_device());
  return addresses;
}

wire::Identity load_identity(const config::Config& config) {
  if (!wire::is_valid_id(config.text("id"))) throw Error("{} is not a valid minion id", config.get("id").repr());
  wire::Identity identity(
      config.text("id"),
      wire::KeyPair::load_or_create(config.text("pki_dir"), "minion", static_cast<int>(config.integer("keysize"))));
  identity.algorithms = {algorithm(config, "encryption_algorithm", &wire::parse_encryption_name),
                         algorithm(config, "signing_algorithm", &wire::parse_signing_name)};
  if (config.flag("autosign_grains")) {
    const Value grains = modules::load_grains(config);
    for (const std::string& name : to_strings(config.get("autosign_grains")))
      identity.autosign_grains.set(name, grains[name]);
  }
  return identity;
}

wire::Trust load_trust(const config::Config& config) {
  wire::Trust trust{.fingerprint = to_lower(strip(config.text("master_finger"))),
                    .fingerprint_hash = config.text("hash_type")};
  std::string path = pinned_key_path(config);
  try {
    if (auto pem = os::read_file_if_exists(path)) trust.pinned = wire::MasterKey::parse(std::move(*pem));
    if (config.flag("verify_master_pubkey_sign")) {
      path = os::join_path(config.text("pki_dir"), config.text("master_sign_key_name") + ".pub");
      trust.signing_key = wire::PublicKey::parse(os::read_file(path));
    }
  } catch (const Error& error) {
    throw Error("Cannot use {}: {}", path, error.message());
  }
  return trust;
}

std::optional<IpAddress> source_address(const config::Config& config) {
  if (!config.flag("source_address")) return std::nullopt;
  if (const auto address = IpAddress::parse(config.text("source_address"))) return address;
  throw Error("source_address must be an address of this machine, not '{}'", config.text("source_address"));
}

double heartbeat_seconds(const config::Config& config) {
  constexpr double usual = 30;
  constexpr double longest = 3600;
  const double seconds = config.number("master_alive_interval");
  return seconds > 0 ? std::min(seconds, longest) : usual;
}

wire::SignIn::Answer conclude_sign_in(const config::Config& config, const wire::SignIn& attempt, std::string_view reply,
                                      const MasterAddress& address, const wire::Endpoint& endpoint) {
  try {
    wire::SignIn::Answer answer = attempt.read(reply);
    if (!answer.credentials) return answer;
    answer.credentials->endpoint = endpoint;
    remember_master(config, address, *answer.credentials);
    return answer;
  } catch (const wire::UntrustedMaster& error) {
    throw with_advice(config, error, address);
  }
}

void remember_master(const config::Config& config, const MasterAddress& address, const wire::Credentials& credentials) {
  const std::string path = pinned_key_path(config);
  const std::optional<std::string> pinned = os::read_file_if_exists(path);
  if (!pinned && os::exists(channel_list_path(config))) os::remove_file(channel_list_path(config));
  if (!wire::same_key(pinned.value_or(""), credentials.master.pem)) {
    os::write_file(path, credentials.master.pem, {.mode = 0644});
  }
  Strings masters = channel_masters(config);
  if (!credentials.is_on_channel() || contains(masters, address.str())) return;
  masters.push_back(address.str());
  try {
    os::write_file(channel_list_path(config), join(masters, "\n") + "\n", {.mode = 0644});
  } catch (const Error& error) {
    log::error("{}", error.message());  // a machine whose disk is full must stay within reach
  }
}

bool must_use_channel(const config::Config& config, const MasterAddress& address) {
  return !config.flag("salt_protocol") || contains(channel_masters(config), address.str());
}

wire::UntrustedMaster with_advice(const config::Config& config, const wire::UntrustedMaster& error,
                                  const MasterAddress& address) {
  const std::string path = pinned_key_path(config);
  if (!os::exists(path)) return error;
  return wire::UntrustedMaster("{}. If the master at {} has a new key on purpose, remove {}", error.message(),
                               address.str(), path);
}

std::string explain_no_answer(const config::Config& config, const MasterAddress& address) {
  std::string text = fmt::format("The master {} does not answer on port {}", address.host, address.port);
  if (!config.flag("salt_protocol")) return text + " over the private channel, and salt_protocol is off";
  if (!must_use_channel(config, address)) return text;
  return fmt::format("{} over the private channel. If it has gone back to Salt's protocol on purpose, remove {}", text,
                     channel_list_path(config));
}

std::string explain_refusal(wire::SignIn::Verdict verdict, const std::string& id) {
  const std::string quoted = shell_quote(id);
  if (verdict == wire::SignIn::Verdict::pending) {
    return fmt::format("The master has not accepted this minion's key yet. On the master, run: salt-key -a {}", quoted);
  }
  if (verdict == wire::SignIn::Verdict::full)
    return "The master takes no more minions; see its max_minions and max_pending_keys";
  return fmt::format(
      "The master has rejected this minion's key, or holds another key for its id. To start afresh, run on the master: "
      "salt-key -d {}",
      quoted);
}

}  // namespace brine::minion
