#include "master/keys/sign_in.h"

#include "base/log.h"
#include "master/keys/autosign.h"
#include "wire/names.h"

namespace brine::master {
namespace {

using store::KeyState;

constexpr std::size_t max_pem_size = 4096;

enum class Decision { accept, pend, reject, denied, full };

/// One minion's claim to an id.
class Applicant {
 public:
  Applicant(Core& core, const wire::Request& request)
      : core_(core), request_(request), id_(request.load["id"].str()), pem_(request.load["pub"].str()) {}

  std::string answer() {
    if (!request_.load["id"].is_string() || !wire::is_valid_id(id_)) return refuse("its id is not valid");
    if (const Value& token = request_.load["token"]; !token.is_none() && !token.is_string() && !token.is_bytes()) {
      return refuse(fmt::format("the token of '{}' is not a string", id_));
    }
    // The key is taken first: if the minion is revoked from here on, the key that it gets has been replaced.
    const auto publish_key = core_.publisher.key();
    const auto current = core_.roster.refresh_key(id_);
    const auto key = offered_key(current);
    if (!key) return refuse(fmt::format("'{}' offers no RSA key of {} bits or more", id_, wire::min_key_bits));

    const Decision decision = decide(current);
    const auto peer = decision == Decision::accept ? core_.roster.admit(id_, pem_, *key) : nullptr;
    if (peer) {
      ++core_.metrics.sign_ins;
      announce("accept", true);
      return core_.identity.accept_sign_in(request_, *peer, *publish_key);
    }
    ++core_.metrics.refused_sign_ins;
    return core_.identity.refuse_sign_in(request_, announce_refusal(decision));
  }

 private:
  std::string refuse(std::string_view reason) {
    ++core_.metrics.refused_sign_ins;
    warn_sparingly(fmt::format("Refused a sign-in: {}", reason));
    return core_.identity.refuse_sign_in(request_, false);
  }

  bool holds(const std::optional<store::Keys::Current>& current) const {
    return current && wire::same_key(current->pem, pem_);
  }

  std::optional<wire::PublicKey> offered_key(const std::optional<store::Keys::Current>& current) const {
    if (const auto peer = holds(current) ? core_.roster.find_peer(id_) : nullptr) return peer->key;
    if (pem_.size() > max_pem_size) return std::nullopt;
    try {
      const auto key = wire::PublicKey::parse(pem_);
      // The text is stored and shown to operators, so it must be the key and nothing else.
      const bool is_plain = holds(current) || wire::is_plain_key(pem_);
      if (is_plain && key.bits() >= wire::min_key_bits && key.bits() <= wire::max_key_bits) return key;
    } catch (const Error& error) {
      log::debug("{}", error.message());
    }
    return std::nullopt;
  }

  bool is_full() const {
    const auto limit = static_cast<std::size_t>(core_.config.integer("max_minions"));
    return limit > 0 && !core_.roster.find_peer(id_) && core_.roster.session_count() >= limit;
  }

  Decision decide(const std::optional<store::Keys::Current>& current) {
    if (is_full()) return Decision::full;
    if (core_.config.flag("open_mode")) {
      if (holds(current) && current->state == KeyState::accepted) return Decision::accept;
      for (const KeyState state : store::key_states) core_.keys->remove(state, id_);
      return file(KeyState::accepted, Decision::accept);
    }
    if (!current) return decide_on_new();
    if (current->state == KeyState::rejected) return Decision::reject;
    if (!holds(current)) {
      if (core_.keys->find(KeyState::denied, id_) != pem_) {
        core_.keys->remove(KeyState::denied, id_);
        core_.keys->add(KeyState::denied, id_, pem_);
      }
      return Decision::denied;
    }
    if (current->state == KeyState::accepted) return Decision::accept;
    if (is_auto_rejected(core_.config, id_)) return promote(KeyState::rejected, Decision::reject);
    return may_accept() ? promote(KeyState::accepted, Decision::accept) : Decision::pend;
  }

  bool may_accept() const { return is_auto_accepted(core_.config, id_, request_.load["autosign_grains"]); }

  Decision decide_on_new() {
    // Two machines that claim a new id at once must not both get it.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (const auto current = core_.roster.refresh_key(id_)) return holds(current) ? Decision::pend : Decision::denied;
    const bool rejected = is_auto_rejected(core_.config, id_);
    if (!rejected && may_accept()) return file(KeyState::accepted, Decision::accept);
    if (core_.roster.unaccepted_count() >= static_cast<std::size_t>(core_.config.integer("max_pending_keys"))) {
      warn_sparingly(fmt::format("The key of '{}' is not kept, because max_pending_keys is reached", id_));
      return rejected ? Decision::reject : Decision::full;
    }
    return rejected ? file(KeyState::rejected, Decision::reject) : file(KeyState::pending, Decision::pend);
  }

  Decision file(KeyState state, Decision decision) {
    core_.keys->add(state, id_, pem_);
    core_.roster.refresh_key(id_);
    return decision;
  }

  Decision promote(KeyState state, Decision decision) {
    core_.keys->move(id_, KeyState::pending, state);
    core_.roster.refresh_key(id_);
    return decision;
  }

  void announce(std::string_view act, bool result) {
    log::info("Sign-in of '{}': {}", id_, act);
    core_.events.fire("salt/auth", {{"result", result}, {"act", act}, {"id", id_}, {"pub", pem_}});
  }

  /// Gives the `ret` of the answer.
  Value announce_refusal(Decision decision) {
    switch (decision) {
      case Decision::full:
        announce("full", false);
        return "full";
      case Decision::denied:
        warn_sparingly(
            fmt::format("'{}' signed in with another key than the one on file; see salt-key -l denied", id_));
        announce("denied", false);
        return false;
      case Decision::reject:
        announce("reject", false);
        return false;
      case Decision::accept:  // its key changed this very moment, so it should ask again
      case Decision::pend:
        break;
    }
    announce("pend", true);
    return true;
  }

  Core& core_;
  const wire::Request& request_;
  const std::string id_;
  const std::string pem_;
};

}  // namespace

std::string answer_sign_in(Core& core, const wire::Request& request) { return Applicant(core, request).answer(); }

}  // namespace brine::master
