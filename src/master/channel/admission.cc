#include "master/channel/admission.h"

#include <algorithm>

#include "master/keys/sign_in.h"
#include "wire/capabilities.h"
#include "wire/names.h"

namespace brine::master {
namespace {

using wire::channel::Link;

constexpr double shortest_heartbeat_seconds = 0.1;
constexpr double longest_heartbeat_seconds = 3600;
constexpr std::size_t max_listener_size = 64;
/// About what a connection holds while it waits in a queue, with the longest hello.
constexpr std::size_t bytes_of_a_stranger = 32 << 10;

void turn_down(Link& link, std::string_view verdict) {
  try {
    link.send(wire::channel::Kind::verdict, Dict{{"verdict", verdict}});
    link.write();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it has gone, and will ask again
  }
}

void welcome(Core& core, const std::shared_ptr<Link>& link, const Value& hello) {
  const std::string id = hello["id"].str();
  // Written so that what is not a number gets the shortest.
  const double asked = hello["heartbeat"].as_float();
  const double heartbeat =
      asked >= shortest_heartbeat_seconds ? std::min(asked, longest_heartbeat_seconds) : shortest_heartbeat_seconds;
  Dict verdict{{"verdict", "accepted"}, {"lacks_facts", core.roster.lacks_data(id)}};
  wire::Capabilities::of_this_program().add_to(verdict);
  core.channel.adopt(link, {id, hello["listener"].as_string().substr(0, max_listener_size), heartbeat},
                     std::move(verdict),
                     [&core, id, pem = hello["pub"].str()] { return core.roster.has_accepted(id, pem); });
}

void judge(Core& core, const std::shared_ptr<Link>& link, const Value& hello) {
  const std::string_view verdict = judge_hello(core, hello);
  verdict == "accepted" ? welcome(core, link, hello) : turn_down(*link, verdict);
}

}  // namespace

void admit_to_channel(Core& core, WorkQueue& strangers, const std::shared_ptr<Link>& link, const Value& hello) {
  const std::string& pem = hello["pub"].as_string();
  if (!wire::is_valid_id(hello["id"].as_string())) return turn_down(*link, judge_hello(core, hello));
  if (link->tls().peer_key() != wire::PublicKey::parse(pem)) throw Error("it does not hold the key that it names");
  if (core.roster.has_accepted(hello["id"].as_string(), pem)) return judge(core, link, hello);
  // A ticket proves only that its holder once had an accepted key.
  if (link->tls().was_resumed()) return turn_down(*link, "afresh");
  const auto judge_later = [&core, link, hello] {
    try {
      judge(core, link, hello);
    } catch (const Error& error) {
      warn_sparingly(fmt::format("The key of '{}' cannot be judged: {}", hello["id"], error.message()));
    }
  };
  if (!strangers.submit({judge_later, bytes_of_a_stranger})) ++core.metrics.dropped_requests;
}

}  // namespace brine::master
