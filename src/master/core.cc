#include "master/core.h"

#include <map>

#include "base/digest.h"
#include "base/log.h"
#include "client/client.h"
#include "master/access.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::master {
namespace {

/// Under `master_sign_pubkey`, the master's key is vouched for by a second one.
std::function<std::string(wire::Hash)> key_signature(const config::Config& config, const std::string& public_pem) {
  if (!config.flag("master_sign_pubkey")) return {};
  const std::string folder = config.text("pki_dir");
  if (config.flag("master_use_pubkey_signature")) {
    return [text = os::read_file(os::join_path(folder, config.text("master_pubkey_signature")))](wire::Hash) {
      return text;
    };
  }
  const auto signer =
      wire::KeyPair::load_or_create(folder, config.text("master_sign_key_name"),
                                    static_cast<int>(config.integer("keysize")), config.text("signing_key_pass"));
  std::map<wire::Hash, std::string> signatures;
  for (const wire::Hash hash : {wire::Hash::sha1, wire::Hash::sha224}) {
    signatures[hash] = base64_encode(signer.key.sign(public_pem, hash)) + "\n";
  }
  return [signatures](wire::Hash hash) { return signatures.at(hash); };
}

wire::MasterIdentity load_identity(const config::Config& config) {
  auto keys = wire::KeyPair::load_or_create(config.text("pki_dir"), "master",
                                            static_cast<int>(config.integer("keysize")), config.text("key_pass"));
  auto signature = key_signature(config, keys.public_pem);
  return {std::move(keys), static_cast<int>(config.integer("publish_port")), std::move(signature)};
}

}  // namespace

Core::Core(config::Config settings)
    : config(std::move(settings)),
      identity(load_identity(config)),
      keys(store::Keys::open(config)),
      recorder(config),
      events(recorder),
      publisher(config, identity),
      roster(config, *keys, recorder, [this](const std::string& id, bool had_session) {
        // A minion that has used only the private channel holds no secret that others have.
        const bool may_have_publish_key = had_session || !presence.uses_channel(id);
        channel.close(id);
        presence.forget(id);
        kept.forget(id);
        if (!may_have_publish_key || !config.flag("rotate_aes_key")) return;
        publisher.rotate();
        events.fire("key", {{"rotate_aes_key", true}});
      }) {}

// Writes that still wait call back into the members that go first.
Core::~Core() { recorder.flush(); }

config::Config Core::permissions() const {
  const std::lock_guard lock(permissions_mutex_);
  return permissions_;
}

void Core::replace_permissions(config::Config settings) {
  check_access_settings(settings);
  os::set_attributes(client::control_socket_path(config), {.mode = control_socket_mode(settings)});
  const std::lock_guard lock(permissions_mutex_);
  permissions_ = std::move(settings);
}

void warn_sparingly(std::string_view message) {
  constexpr int per_period = 20;
  constexpr double period_seconds = 10;
  static std::mutex mutex;
  static double period_end = 0;
  static int count = 0;
  const std::lock_guard lock(mutex);
  if (const double now = os::monotonic_time(); now > period_end) {
    if (count > per_period) log::warning("{} more refusals were not logged", count - per_period);
    period_end = now + period_seconds;
    count = 0;
  }
  constexpr std::size_t max_size = 1000;
  if (++count <= per_period) log::warning("{}", message.substr(0, max_size));
}

}  // namespace brine::master
