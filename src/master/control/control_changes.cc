// The control socket's commands for `brine history` and `brine drift`. As with jobs, a caller who has rules sees only
// what came of their own.

#include "base/data.h"
#include "base/text.h"
#include "changes/lookup.h"
#include "master/access.h"
#include "master/control/control_commands.h"
#include "wire/names.h"

namespace brine::master {
namespace {

/// A machine's history outlives its key, and is then found by its id alone.
Strings with_former_minions(Core& core, store::Store& store, const match::Target& target, Strings minions) {
  if (target.reads_grains() || target.reads_pillar()) return minions;
  const auto named = target.named_ids();
  for (const std::string& id : named ? *named : store::HistoryTables(store).minions()) {
    if (wire::is_valid_id(id) && !core.roster.is_accepted(id) && core.roster.matches(target, id)) minions.push_back(id);
  }
  minions = sorted(std::move(minions));
  minions.erase(std::unique(minions.begin(), minions.end()), minions.end());
  return minions;
}

}  // namespace

/// One page of runs, and the place to go on from, if there are more.
Value ControlCommands::history(const Value& request) {
  constexpr std::int64_t most_runs = 5000;
  const Identity caller = identify(request);
  const changes::Reader reader = caller.rules ? std::optional(caller.user) : std::nullopt;
  const Strings accepted = to_strings(match(request));
  const match::Target target = parse_target(core_.permissions(), Job::from_load(request["job"]));
  const auto limit = static_cast<std::size_t>(std::clamp<std::int64_t>(request["limit"].as_int(), 1, most_runs));
  changes::HistoryPage page;
  core_.historian.read([&](store::Store& store) {
    const store::HistorySearch search{with_former_minions(core_, store, target, accepted), request["name"].as_string(),
                                      request["oldest"].as_int(), request["newest"].as_int()};
    page = changes::read_history(store, search, limit, reader);
  });
  return Dict{{"runs", std::move(page.runs)},
              {"next", page.next ? Value(*page.next) : Value()},
              {"is_complete", core_.historian.has_caught_up()}};
}

/// Of the first few of `minions`, or of all.
Value ControlCommands::standings(const Value& request) {
  const Identity caller = identify(request);
  const changes::Reader reader = caller.rules ? std::optional(caller.user) : std::nullopt;
  const Strings minions = to_strings(request["minions"]);
  for (const std::string& id : minions) {
    if (!wire::is_valid_id(id))
      throw client::BadRequest("{} is not a valid minion id", Value::text_or_bytes(id).repr());
  }
  Dict found;
  core_.historian.read([&](store::Store& store) {
    found = changes::read_standings(store, minions, request["only_restless"].truthy(), reader);
  });
  return Dict{{"standings", std::move(found)}, {"is_complete", core_.historian.has_caught_up()}};
}

}  // namespace brine::master
