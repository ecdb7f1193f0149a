#include "master/ports/mine.h"

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "master/access.h"
#include "master/jobs/publishing.h"

namespace brine::master {
namespace {

std::string checked_name(const Value& name) {
  constexpr std::size_t max_size = 255;
  std::string text = name.str();
  if (text.size() > max_size || !is_utf8(text) || text.find('\0') != std::string::npos) {
    throw Error("a mine entry's name is not short text");
  }
  return text;
}

/// The value of an entry, unless its owner keeps it from `reader`.
const Value* visible_value(Core& core, const std::string& reader, const Value& entry) {
  if (entry["__saltmine_acl__"].is_none()) return &entry;
  try {
    const Job allowed{entry["allow_tgt"], entry["allow_tgt_type"].truthy() ? entry["allow_tgt_type"].str() : "glob"};
    if (reader.empty() || entry["allow_tgt"].is_none() ||
        core.roster.matches(parse_target(core.permissions(), allowed), reader)) {
      return &entry["__data__"];
    }
  } catch (const BadTarget& error) {
    warn_sparingly("A mine entry is withheld, because its allow_tgt is malformed: " + error.message());
  }
  return nullptr;
}

Dict read_function(Core& core, const std::string& reader, const std::string& function, const Strings& minions) {
  const Value limits = core.permissions().get("mine_get");
  if (!reader.empty() && limits.truthy() && !permits_function(rules_for_minion(limits, reader), function)) return {};
  Dict entries;
  core.recorder.read([&](store::Store& store) { entries = store.mine_of_function(checked_name(function)); });
  Dict visible;
  for (const std::string& id : minions) {
    const Value* entry = entries.find(id);
    if (const Value* value = entry != nullptr ? visible_value(core, reader, *entry) : nullptr) visible.set(id, *value);
  }
  return visible;
}

/// A pattern over pillar would let a minion read another's secrets, one letter at a time.
bool probes_pillar(const match::Target& target) {
  const Strings words = target.reads_pillar() ? target.compound_words() : Strings();
  return std::any_of(words.begin(), words.end(), [](const std::string& word) {
    const std::size_t mark = word.find('@');
    const bool is_typed = mark == 1 || mark == 2;
    return is_typed && (word.starts_with('J') || (word.starts_with('I') && has_glob_characters(word)));
  });
}

}  // namespace

Value update_mine(Core& core, const std::string& id, const Value& load) {
  Dict entries;
  for (const auto& [name, value] : load["data"].as_dict()) entries.set(checked_name(name), value);
  core.recorder.write([&](store::Store& store) {
    if (load["clear"].truthy()) store.remove_mine(id);
    for (const auto& [name, value] : entries) store.put_mine(id, name.str(), value);
  });
  return true;
}

Value delete_from_mine(Core& core, const std::string& id, const Value& load) {
  const std::string name = checked_name(load["fun"]);
  core.recorder.write([&](store::Store& store) { store.remove_mine(id, name); });
  return true;
}

Value flush_mine(Core& core, const std::string& id, const Value& /*load*/) {
  core.recorder.write([&](store::Store& store) { store.remove_mine(id); });
  return true;
}

Value read_mine(Core& core, const std::string& id, const Value& load) {
  const match::Target target = parse_target(core.permissions(), Job::from_load(load));
  if (!id.empty() && probes_pillar(target)) throw Error("it matches pillar with a pattern");
  const Strings minions = core.roster.match(target, false);
  const Strings functions = comma_list(load["fun"]);
  if (functions.size() == 1 && !load["fun"].is_sequence()) return read_function(core, id, functions[0], minions);
  Dict by_function;
  for (const std::string& function : functions) {
    if (Dict entries = read_function(core, id, function, minions); !entries.empty())
      by_function.set(function, std::move(entries));
  }
  return by_function;
}

}  // namespace brine::master
