#include "modules/pkg/neighbours.h"

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "modules/pkg/attribution.h"
#include "modules/state/steering.h"
#include "state/lookahead.h"

namespace brine::modules {
namespace {

using state::LowState;
using States = std::vector<const LowState*>;

/// For fewer states, finding out what they may share takes as long as it saves.
constexpr std::ptrdiff_t fewest_worth_a_preview = 3;

struct Member {
  std::string tag;
  Share share;
  // Once the transaction has run:
  Dict changes{};
  std::optional<Error> failure{};
};

struct Neighbourhood {
  /// The states whose shares are known, in their order.
  std::deque<Member> foreseen;
  /// Those whose transaction has run, and whose turn is yet to come.
  std::deque<Member> served;
  /// Those for which no preview is to be tried again.
  std::set<std::string> alone;
};

/// The state at hand among those that are served.
std::deque<Member>::iterator find_served(Context& context) {
  auto& served = context.cache<Neighbourhood>().served;
  const LowState* state = served.empty() ? nullptr : context.cache<state::Lookahead>().current();
  if (state == nullptr) return served.end();
  const std::string tag = state->tag();
  return std::find_if(served.begin(), served.end(), [&](const Member& member) { return member.tag == tag; });
}

/// What neighbours must agree on. Nothing for a state that has an argument which rules out sharing.
std::optional<Value> common_options(const LowState& state) {
  Dict options = state::own_arguments(state);
  options.erase("pkgs");
  options.erase("version");
  for (const auto& [name, value] : options) {
    const bool is_harmless =
        contains(Strings{"install_recommends", "fromrepo", "skip_verify", "cache_valid_time"}, name.str());
    if (!is_harmless && !(name == "refresh" && value.same_as(false))) return std::nullopt;
  }
  return options;
}

class SharedInstallation {
 public:
  SharedInstallation(Context& context, const PackageStateArgs& args)
      : context_(context),
        system_(context),
        args_(args),
        lookahead_(context.cache<state::Lookahead>()),
        known_(context.cache<Neighbourhood>()) {}

  void run(const Packages& missing, Dict& changes) {
    if (const auto served = find_served(context_); served != known_.served.end()) {
      const Member own = std::move(*served);
      known_.served.erase(served);
      changes.update(own.changes);
      if (own.failure) throw *own.failure;
      const auto is_there = [&](const Package& package) { return system_.has_version(package, args_); };
      if (is_installed(own.share) && std::all_of(missing.begin(), missing.end(), is_there)) return;
      return track(changes, [&] { system_.install(missing, args_); });
    }
    track(changes, [&] {
      system_.refresh_if_due(args_.refresh, args_);
      const States states = neighbours();
      if (!is_foreseen(states)) foresee(states, missing);
      const std::vector<Member> members = take_next_transaction(states);
      members.size() > 1 ? install_together(members, missing) : system_.install(missing, args_);
    });
  }

 private:
  /// The state at hand comes first.
  States neighbours() const {
    States states = lookahead_.plain_neighbours();
    const bool is_wanted = !context_.config().all()["pkg.share_transactions"].same_as(false);
    if (states.empty() || !is_wanted || states.front()->full_function() != "pkg.installed" || is_steered(context_))
      return {};
    const auto options = common_options(*states.front());
    const auto differs = [&](const LowState* state) { return !options || common_options(*state) != options; };
    states.erase(std::find_if(states.begin(), states.end(), differs), states.end());
    return states;
  }

  bool is_installed(const Share& share) const {
    const Versions& installed = system_.installed();
    return std::all_of(share.names.begin(), share.names.end(),
                       [&](const auto& name) { return installed.contains(name); });
  }

  /// Whether the last preview still holds, from the state at hand on.
  bool is_foreseen(const States& states) {
    auto& foreseen = known_.foreseen;
    while (!foreseen.empty() && foreseen.front().share.names.empty()) foreseen.pop_front();
    if (foreseen.empty() || foreseen.size() > states.size()) return false;
    const auto has_come = [&](const std::string& name) { return system_.installed().contains(name); };
    for (std::size_t index = 0; index < foreseen.size(); ++index) {
      const Member& member = foreseen[index];
      if (member.tag != states[index]->tag() || std::ranges::any_of(member.share.names, has_come)) return false;
    }
    return true;
  }

  /// What a later state lacks, with exact versions. Throws where only its own turn can tell.
  Packages wish_of(const LowState& state) const {
    PackageStateArgs args = args_;
    const Value& version = state.arguments.get("version");
    if (!state.name.is_string() || !(version.is_none() || version.is_string()))
      throw Error("its arguments are not text");
    args.name = state.name.as_string();
    args.version = version.is_none() ? "" : version.as_string();
    args.pkgs = state.arguments.get("pkgs");
    Packages wish = asks_for_nothing(args) ? Packages() : system_.requested(args);
    if (std::ranges::any_of(wish, [](const Package& package) { return package.version == "latest"; }))
      throw Error("it asks for the latest version");
    std::erase_if(wish, [&](const Package& package) { return system_.has_version(package, args); });
    return system_.resolve(wish, args);
  }

  std::vector<Packages> wishes_of(const States& states, const Packages& missing) const {
    std::vector<Packages> wishes;
    try {
      wishes.push_back(system_.resolve(missing, args_));
      while (wishes.size() < states.size()) wishes.push_back(wish_of(*states[wishes.size()]));
    } catch (const Error& error) {
      log::debug("A package state shares no transaction: {}", error.message());
    }
    return wishes;
  }

  std::vector<Share> shares_of(const std::vector<Packages>& wishes) const {
    const auto lacks_something = [](const Packages& wish) { return !wish.empty(); };
    if (std::ranges::count_if(wishes, lacks_something) < fewest_worth_a_preview) return {};
    if (!system_.manager().unfinished().empty()) return {};
    Packages all;
    for (const Packages& wish : wishes) all.insert(all.end(), wish.begin(), wish.end());
    try {
      const std::unique_ptr<Preview> preview = system_.manager().preview(all, args_);
      if (preview) return share_out(*preview, wishes, system_.installed(), system_.manager().scheme());
    } catch (const Error& error) {
      log::debug("Package states share no transaction: {}", error.message());
    }
    return {};
  }

  void foresee(const States& states, const Packages& missing) {
    known_.foreseen.clear();
    if (std::ssize(states) < fewest_worth_a_preview || known_.alone.contains(states.front()->tag())) return;
    const std::vector<Packages> wishes = wishes_of(states, missing);
    std::vector<Share> shares = shares_of(wishes);
    for (std::size_t index = 0; index < shares.size(); ++index)
      known_.foreseen.push_back({states[index]->tag(), std::move(shares[index])});
    // The state that was in doubt would be so again. After a preview that has gained little, so might many.
    const std::size_t end = std::ssize(shares) < fewest_worth_a_preview ? wishes.size() : shares.size() + 1;
    for (std::size_t index = 0; index < std::min(end, states.size()); ++index)
      known_.alone.insert(states[index]->tag());
  }

  /// It ends with the first state whose packages have scripts. So scripts run in the order of the states, find what
  /// earlier states installed and nothing of later ones, and can fail only the last.
  std::vector<Member> take_next_transaction(const States& states) {
    std::vector<Member> members;
    auto& foreseen = known_.foreseen;
    while (!foreseen.empty() && !states.empty() && (members.empty() || !members.back().share.has_scripts)) {
      members.push_back(std::move(foreseen.front()));
      foreseen.pop_front();
    }
    while (!members.empty() && members.back().share.names.empty()) members.pop_back();
    return members;
  }

  void install_together(const std::vector<Member>& members, const Packages& missing) {
    Packages all;
    for (const Member& member : members) {
      all.insert(all.end(), member.share.requested.begin(), member.share.requested.end());
      if (&member != &members.front() && !member.share.names.empty()) known_.served.push_back(member);
    }
    lookahead_.turn.served = members.size() - 1;
    log::info("Installing the packages of {} states in one transaction", members.size());
    try {
      system_.install(all, args_);
    } catch (const Error& error) {
      known_.foreseen.clear();
      const auto others_are_installed = [&] {
        return std::all_of(members.begin(), members.end() - 1,
                           [&](const auto& one) { return is_installed(one.share); });
      };
      if (!others_are_installed()) system_.manager().finish_interrupted(args_);
      // Where the fault is not plainly the last state's, each that still lacks something tries by itself.
      if (others_are_installed()) known_.served.back().failure = error;
      if (!is_installed(members.front().share)) system_.install(missing, args_);
    }
  }

  void track(Dict& changes, const std::function<void()>& work) {
    try {
      system_.track(changes, work);
    } catch (const Error&) {
      known_.foreseen.clear();
      hand_out(changes);
      throw;
    }
    hand_out(changes);
  }

  /// Moves what belongs to later states out of `changes`.
  void hand_out(Dict& changes) {
    for (Member& member : known_.served) {
      for (const std::string& name : member.share.names) {
        if (changes.contains(name)) member.changes.set(name, changes.get(name));
        changes.erase(name);
      }
    }
  }

  Context& context_;
  PackageSystem system_;
  const PackageStateArgs& args_;
  state::Lookahead& lookahead_;
  Neighbourhood& known_;
};

}  // namespace

bool is_installed_ahead(Context& context, const std::string& name) {
  const auto served = find_served(context);
  return served != context.cache<Neighbourhood>().served.end() && served->share.names.contains(name);
}

void install_with_neighbours(Context& context, const Packages& missing, const PackageStateArgs& args, Dict& changes) {
  SharedInstallation(context, args).run(missing, changes);
}

}  // namespace brine::modules
