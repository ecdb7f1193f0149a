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
  Applicant(Core& core, const Value& load) : core_(core), load_(load), id_(load["id"].str()), pem_(load["pub"].str()) {}

  std::string answer(const wire::Request& request) {
    const auto refuse = [&](const Value& verdict) { return core_.identity.refuse_sign_in(request, verdict); };
    if (!has_valid_id()) return refuse(false);
    if (const Value& token = load_["token"]; !token.is_none() && !token.is_string() && !token.is_bytes()) {
      complain(fmt::format("the token of '{}' is not a string", id_));
      return refuse(false);
    }
    if (!core_.config.flag("salt_protocol")) {
      complain(fmt::format("'{}' speaks Salt's protocol, and salt_protocol is off", id_));
      return refuse("full");  // unlike a rejection, this does not make a minion exit
    }
    // The key is taken first: if the minion is revoked from here on, the key that it gets has been replaced.
    const auto publish_key = core_.publisher.key();
    const auto current = core_.roster.refresh_key(id_);
    const auto key = offered_key(current);
    if (!key) return refuse(false);

    const Decision decision = decide(current);
    const auto peer = decision == Decision::accept ? core_.roster.admit(id_, pem_, *key) : nullptr;
    if (!peer) return refuse(announce_refusal(decision));
    announce_acceptance();
    return core_.identity.accept_sign_in(request, *peer, *publish_key);
  }

  std::string_view judge() {
    if (!has_valid_id()) return "rejected";
    Decision decision = is_full() ? Decision::full : Decision::accept;
    if (!core_.roster.has_accepted(id_, pem_)) {
      const auto current = core_.roster.refresh_key(id_);
      if (!offered_key(current)) return "rejected";
      decision = decide(current);
    }
    if (decision == Decision::accept) {
      announce_acceptance();
      return "accepted";
    }
    const Value verdict = announce_refusal(decision);
    return verdict == "full" ? "full" : verdict.truthy() ? "pending" : "rejected";
  }

 private:
  void complain(std::string_view reason) const {
    ++core_.metrics.refused_sign_ins;
    warn_sparingly(fmt::format("Refused a sign-in: {}", reason));
  }

  bool has_valid_id() const {
    if (load_["id"].is_string() && wire::is_valid_id(id_)) return true;
    complain("its id is not valid");
    return false;
  }

  bool holds(const std::optional<store::Keys::Current>& current) const {
    return current && wire::same_key(current->pem, pem_);
  }

  std::optional<wire::PublicKey> offered_key(const std::optional<store::Keys::Current>& current) const {
    if (const auto peer = holds(current) ? core_.roster.find_peer(id_) : nullptr) return peer->key;
    try {
      if (pem_.size() > max_pem_size) throw Error("A key is longer than {} bytes", max_pem_size);
      const auto key = wire::PublicKey::parse(pem_);
      // The text is stored and shown to operators, so it must be the key and nothing else.
      const bool is_plain = holds(current) || wire::is_plain_key(pem_);
      if (is_plain && key.bits() >= wire::min_key_bits && key.bits() <= wire::max_key_bits) return key;
    } catch (const Error& error) {
      log::debug("{}", error.message());
    }
    complain(fmt::format("'{}' offers no RSA key of {} bits or more", id_, wire::min_key_bits));
    return std::nullopt;
  }

  bool is_full() const {
    const auto limit = static_cast<std::size_t>(core_.config.integer("max_minions"));
    if (limit == 0 || core_.roster.find_peer(id_) || core_.presence.is_here(id_)) return false;
    return core_.roster.session_count() + core_.presence.count_here() >= limit;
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

  bool may_accept() const { return is_auto_accepted(core_.config, id_, load_["autosign_grains"]); }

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

  void announce_acceptance() {
    ++core_.metrics.sign_ins;
    announce("accept", true);
  }

  /// Gives the `ret` of the answer.
  Value announce_refusal(Decision decision) {
    ++core_.metrics.refused_sign_ins;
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
  const Value& load_;
  const std::string id_;
  const std::string pem_;
};

}  // namespace

std::string answer_sign_in(Core& core, const wire::Request& request) {
  return Applicant(core, request.load).answer(request);
}

std::string_view judge_hello(Core& core, const Value& hello) { return Applicant(core, hello).judge(); }

}  // namespace brine::master
