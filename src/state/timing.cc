#include "state/timing.h"

#include <algorithm>
#include <unordered_map>

#include "base/mask.h"
#include "base/text.h"

namespace brine::state {
namespace {

/// Shorter values are part of too many words to be told from them.
constexpr std::size_t shortest_secret = 4;

/// The values of a pillar, for finding them in a text.
class PillarTexts {
 public:
  void learn(const Value& pillar) {
    if (pillar.same_as(pillar_)) return;
    pillar_ = pillar;
    add(pillar, 0);
  }

  std::string conceal(const std::string& text) const {
    std::string shown;
    std::size_t secret_end = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const std::size_t length = longest_at(std::string_view(text).substr(at));
      if (at >= secret_end) shown += length > 0 ? "***" : text.substr(at, 1);
      secret_end = std::max(secret_end, at + length);
    }
    return shown;
  }

 private:
  void add(const Value& value, int depth) {
    if (depth > max_value_depth) return;
    if (value.is_dict()) {
      for (const auto& entry : value.as_dict()) add(entry.value, depth + 1);
    } else if (value.is_sequence()) {
      for (const Value& item : value.as_list()) add(item, depth + 1);
    } else if (value.is_string() || value.is_bytes() || value.is_number()) {
      const std::string text(strip(value.is_number() ? value.str() : value.as_string()));
      if (text.size() >= shortest_secret) by_start_[text.substr(0, shortest_secret)].set(text, {});
    }
  }

  std::size_t longest_at(std::string_view text) const {
    const auto found = by_start_.find(std::string(text.substr(0, shortest_secret)));
    if (found == by_start_.end()) return 0;
    std::size_t longest = 0;
    for (const auto& entry : found->second) {
      if (text.starts_with(entry.key.as_string())) longest = std::max(longest, entry.key.as_string().size());
    }
    return longest;
  }

  Value pillar_;
  std::unordered_map<std::string, Dict> by_start_;
};

bool is_hidden(const LowState& state) {
  const Dict& arguments = state.arguments;
  return arguments.get("no_log").truthy() || arguments.get("hide_output").truthy() ||
         arguments.get("output_loglevel") == "quiet";
}

std::string shown_id(Context& context, const LowState& state) {
  std::string id = state.id.str();
  if (is_hidden(state)) return masked(id).str();
  if (const auto written = locate(state.id.pos()); written && contains(written->line_text, id)) return id;
  auto& texts = context.cache<PillarTexts>();
  texts.learn(context.pillar());
  return texts.conceal(id);
}

}  // namespace

os::WorkLabel timeline_label(Context& context, const LowState& state) {
  const std::string place = to_string(state.pos);
  return {shown_id(context, state), state.full_function() + (place.empty() ? "" : " at " + place)};
}

}  // namespace brine::state
