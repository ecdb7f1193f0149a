#include "changes/alike.h"

#include <algorithm>
#include <cctype>
#include <optional>
#include <unordered_map>

#include "base/text.h"
#include "formats/json.h"

namespace brine::changes {
namespace {

/// Only where the id is a word of its own: web1 is not in web10.
std::string without_id(const std::string& text, const std::string& id) {
  const auto is_in_word = [&](std::size_t index) {
    return index < text.size() && std::isalnum(static_cast<unsigned char>(text[index])) != 0;
  };
  std::string general;
  std::size_t copied = 0;
  for (std::size_t at = text.find(id); at != std::string::npos; at = text.find(id, std::max(copied, at + 1))) {
    if ((at > 0 && is_in_word(at - 1)) || is_in_word(at + id.size())) continue;
    general.append(text, copied, at - copied).append(own_id);
    copied = at + id.size();
  }
  return general.append(text, copied);
}

Value without_id(const Value& value, const std::string& id) {
  if (value.is_string()) return without_id(value.as_string(), id);
  if (value.is_dict()) {
    Dict entries;
    for (const auto& [key, item] : value.as_dict()) {
      // Other keys are the names of fields, which a minion may happen to share.
      const bool is_path = key.is_string() && key.as_string().starts_with('/');
      entries.set(is_path ? without_id(key, id) : key, without_id(item, id));
    }
    return entries;
  }
  if (!value.is_sequence()) return value;
  List items;
  for (const Value& item : value.as_list()) items.push_back(without_id(item, id));
  return items;
}

std::string key_of(const Value& value) { return formats::write_json(value, {.sort_keys = true, .compact = true}); }

/// How many sightings could be put one way, and the group of those that were.
struct Form {
  std::size_t count = 0;
  std::optional<std::size_t> group;
};

}  // namespace

std::vector<Likeness> group_alike(const std::vector<Sighting>& sightings) {
  std::unordered_map<std::string, Form> literal_forms;
  std::unordered_map<std::string, Form> general_forms;
  std::vector<std::pair<Form*, Form*>> choices;
  for (const Sighting& sighting : sightings) {
    const std::string literal = key_of(sighting.what);
    // Text that holds the placeholder already could not be told from text that held the id.
    const std::string general =
        contains(literal, own_id) ? literal : key_of(without_id(sighting.what, sighting.minion));
    Form* as_it_is = &literal_forms[literal];
    Form* in_general = general == literal ? nullptr : &general_forms[general];
    ++as_it_is->count;
    if (in_general != nullptr) ++in_general->count;
    choices.emplace_back(as_it_is, in_general);
  }

  std::vector<Likeness> groups;
  for (std::size_t index = 0; index < sightings.size(); ++index) {
    const Sighting& sighting = sightings[index];
    const auto [as_it_is, in_general] = choices[index];
    // When a line about db1 is missing everywhere, db1 belongs with the rest.
    const bool is_general = in_general != nullptr && in_general->count > as_it_is->count;
    Form& form = is_general ? *in_general : *as_it_is;
    if (!form.group) {
      form.group = groups.size();
      groups.push_back({is_general ? without_id(sighting.what, sighting.minion) : sighting.what, {}, {}});
    }
    groups[*form.group].members.push_back(index);
    groups[*form.group].minions.push_back(sighting.minion);
  }
  for (Likeness& group : groups) {
    std::ranges::sort(group.minions);
    group.minions.erase(std::unique(group.minions.begin(), group.minions.end()), group.minions.end());
    if (group.minions.size() == 1) group.what = sightings[group.members.front()].what;
  }
  std::stable_sort(groups.begin(), groups.end(), [](const Likeness& left, const Likeness& right) {
    return left.minions.size() > right.minions.size();
  });
  return groups;
}

}  // namespace brine::changes
