#include "modules/service/unit_states.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "modules/shared/tool.h"
#include "os/clock.h"
#include "python/turns.h"
#include "state/lookahead.h"

namespace brine::modules {
namespace {

constexpr double seconds_fresh = 1;
constexpr std::size_t most_units_ahead = 100;
constexpr std::size_t most_states_ahead = 2000;

/// The units that the next states will ask about, up to the first state that is bound to run a command.
Strings units_ahead(Context& context, const std::string& unit, std::size_t most) {
  Strings units;
  for (const state::LowState* next : context.cache<state::Lookahead>().upcoming(most_states_ahead)) {
    const Dict& arguments = next->arguments;
    if (units.size() == most || arguments.contains("unless") || arguments.contains("onlyif")) break;
    if (next->module != "service") continue;
    try {
      if (std::string other = unit_of(next->name.str()); other != unit && !contains(units, other))
        units.push_back(std::move(other));
    } catch (const Error&) {
      continue;  // its own state will say so
    }
  }
  return units;
}

/// Grows whenever this job may have changed a unit.
unsigned generation_of(Context& context) { return context.machine_generation() + context.cache<python::Turns>().count; }

/// The answers to one question. `Question` has ask_one(), and ask_all(), whose answers are too few if it fails.
template <class Question>
class Answers {
 public:
  Value about(Context& context, const std::string& unit) {
    const bool is_fresh = generation_ == generation_of(context) && os::monotonic_time() < expiry_;
    const bool may_read = unread_.erase(unit) > 0 || Question::may_be_reread;
    if (const Value* known = is_fresh && may_read ? by_unit_.find(unit) : nullptr) return *known;
    // In a run that changes much, asking ahead is wasted.
    if (is_fresh) reach_ = std::min(reach_ * 4 + 3, most_units_ahead);
    if (!is_fresh && !unread_.empty()) reach_ = 0;
    by_unit_.clear();
    unread_.clear();
    if (reach_ > 0 && can_ask_all_) ask_ahead(unit, units_ahead(context, unit, reach_));
    if (!by_unit_.contains(unit)) by_unit_.set(unit, Question::ask_one(unit));
    generation_ = generation_of(context);
    expiry_ = os::monotonic_time() + seconds_fresh;
    return by_unit_.get(unit);
  }

 private:
  void ask_ahead(const std::string& unit, Strings units) {
    if (units.empty()) return;
    units.insert(units.begin(), unit);
    const List answers = Question::ask_all(units);
    can_ask_all_ = answers.size() == units.size();
    if (!can_ask_all_) return;
    for (std::size_t index = 0; index < units.size(); ++index) by_unit_.set(units[index], answers[index]);
    unread_.insert(units.begin() + 1, units.end());
  }

  Dict by_unit_;
  std::set<std::string> unread_;
  unsigned generation_ = 0;
  double expiry_ = 0;
  std::size_t reach_ = most_units_ahead;
  bool can_ask_all_ = true;
};

os::Command systemctl(Strings argv, const Strings& units) {
  argv.insert(argv.begin(), "systemctl");
  extend(argv, units);
  return tool(std::move(argv));
}

struct Show {
  static constexpr bool may_be_reread = true;  // one state needs several of these properties

  static os::Command command(const Strings& units) {
    return systemctl({"show", "--property=Id,LoadState,ActiveState,NeedDaemonReload"}, units);
  }

  static Value ask_one(const std::string& unit) { return parse_unit_properties(ask_output(command({unit}))); }

  static List ask_all(const Strings& units) {
    const os::CommandResult result = os::run(command(units));
    List answers;
    for (const std::string& paragraph : result.status == 0 ? split(strip(result.out), "\n\n") : Strings())
      answers.emplace_back(parse_unit_properties(paragraph));
    return answers;
  }
};

struct IsEnabled {
  static constexpr bool may_be_reread = false;

  static Value ask_one(const std::string& unit) {
    const Strings lines = split_lines(os::run(systemctl({"is-enabled"}, {unit})).out);
    return lines.empty() ? "" : lines.back();
  }

  /// It answers for init scripts first, whatever their place, and says so on standard error.
  static List ask_all(const Strings& units) {
    const os::CommandResult result = os::run(systemctl({"is-enabled"}, units));
    const Strings lines = split_lines(result.out);
    const bool are_alike = std::adjacent_find(lines.begin(), lines.end(), std::not_equal_to()) == lines.end();
    return result.err.empty() || are_alike ? List(lines.begin(), lines.end()) : List();
  }
};

}  // namespace

std::string unit_of(const std::string& name) {
  if (has_glob_characters(operand(name, "service name")) || contains(name, "/"))
    throw Error("'{}' is not the name of a unit", name);
  for (const char* type : {".service", ".socket", ".device", ".mount", ".automount", ".swap", ".target", ".path",
                           ".timer", ".slice", ".scope"}) {
    if (name.ends_with(type)) return name;
  }
  return name + ".service";
}

Dict parse_unit_properties(std::string_view text) {
  Dict properties;
  for (const std::string& line : split_lines(text)) {
    const Strings parts = split(line, "=", 1);
    if (parts.size() == 2) properties.set(parts[0], parts[1]);
  }
  return properties;
}

Value state_of_unit(Context& context, const std::string& unit) {
  return context.cache<Answers<Show>>().about(context, unit);
}

std::string file_state_of_unit(Context& context, const std::string& unit) {
  return context.cache<Answers<IsEnabled>>().about(context, unit).str();
}

}  // namespace brine::modules
