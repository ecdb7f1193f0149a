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
  /// The states whose transaction has run, and whose turn is yet to come.
  std::deque<Member> served;
  /// By a state's tag: how many states, from it on, an earlier preview has found worth another. No more of a preview
  /// is kept, because the scripts of a package may change what the manager chooses afterwards.
  std::map<std::string, std::size_t> reach;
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

/// How many in a row, from `first` on, need no transaction of their own.
std::size_t sharers_from(std::size_t first, const std::vector<Share>& shares) {
  std::size_t end = first;
  while (end < shares.size() && !shares[end].must_run_alone) ++end;
  return end - first;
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
      const std::vector<Member> members = next_transaction(neighbours(), missing);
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

  std::vector<Member> next_transaction(States states, const Packages& missing) {
    if (states.empty()) return {};
    if (const auto reach = known_.reach.find(states.front()->tag()); reach != known_.reach.end())
      states.resize(std::min(states.size(), reach->second));
    if (std::ssize(states) < fewest_worth_a_preview) return {};
    const std::vector<Packages> wishes = wishes_of(states, missing);
    const std::vector<Share> shares = shares_of(wishes);
    // The state that was in doubt would be so again. After a preview that has gained little, so might many.
    const std::size_t end = std::ssize(shares) < fewest_worth_a_preview ? wishes.size() : shares.size() + 1;
    for (std::size_t index = 0; index < std::min(end, states.size()); ++index)
      known_.reach[states[index]->tag()] = sharers_from(index, shares);

    std::vector<Member> members;
    for (std::size_t index = 0, count = sharers_from(0, shares); index < count; ++index)
      members.push_back({states[index]->tag(), shares[index]});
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
      if (std::ranges::all_of(members, [&](const Member& member) { return is_installed(member.share); })) {
        // A hook or a trigger has failed, and nothing tells for whose sake it ran.
        for (Member& member : known_.served) member.failure = error;
        throw;
      }
      // Each state that still lacks something tries by itself.
      system_.manager().finish_interrupted(args_);
      if (!is_installed(members.front().share)) system_.install(missing, args_);
    }
  }

  void track(Dict& changes, const std::function<void()>& work) {
    try {
      system_.track(changes, work);
    } catch (const Error&) {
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
