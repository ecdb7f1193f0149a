#include "modules/pip/requirement.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/cmd/user_tool.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"

namespace brine::modules::pip {
namespace {

using Number = std::int64_t;
constexpr Number highest = std::numeric_limits<Number>::max();

Number number(std::string_view digits) { return digits.empty() ? 0 : parse_int(digits).value_or(highest); }

struct Version {
  Number epoch = 0;
  std::vector<Number> release;
  std::string phase;  // "a", "b" or "rc", which is also their order
  Number phase_number = 0;
  std::optional<Number> post;
  std::optional<Number> dev;
  std::vector<std::pair<Number, std::string>> local;  // a word has the number -1

  bool is_prerelease() const { return !phase.empty() || dev; }

  auto base() const {
    std::vector<Number> significant = release;
    while (!significant.empty() && significant.back() == 0) significant.pop_back();
    return std::pair(epoch, significant);
  }

  /// 1.0.dev1 < 1.0a1.dev1 < 1.0a1 < 1.0 < 1.0.post1
  auto public_order() const {
    const int stage = !phase.empty() ? 1 : dev && !post ? 0 : 2;
    return std::tuple(base(), stage, phase, phase_number, post.value_or(-1), dev.value_or(highest));
  }

  auto order() const { return std::pair(public_order(), local); }

  bool starts_with(Number wanted_epoch, const std::vector<Number>& prefix) const {
    std::vector<Number> padded = release;
    padded.resize(prefix.size());
    return epoch == wanted_epoch && padded == prefix;
  }
};

std::optional<Version> parse_version(std::string_view text) {
  static const Regex form(R"(v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[-_.]?(alpha|a|beta|b|preview|pre|rc|c)[-_.]?(\d*))?)"
                          R"((?:-(\d+)|[-_.]?(?:post|rev|r)[-_.]?(\d*))?(?:[-_.]?dev[-_.]?(\d*))?(?:\+([\w.-]+))?)");
  const std::string lower = to_lower(strip(text));
  const auto match = form.full_match(lower);
  if (!match) return std::nullopt;
  const RegexMatch& parts = *match;
  Version version;
  version.epoch = number(parts[1]);
  for (const std::string& part : split(parts[2], ".")) version.release.push_back(number(part));
  if (const std::string_view phase = parts[3]; !phase.empty()) {
    version.phase = phase[0] == 'a' || phase[0] == 'b' ? phase.substr(0, 1) : "rc";
    version.phase_number = number(parts[4]);
  }
  if (parts.groups[5] || parts.groups[6]) version.post = number(parts.groups[5] ? parts[5] : parts[6]);
  if (parts.groups[7]) version.dev = number(parts[7]);
  if (parts.groups[8]) {
    for (const std::string& part : split(normal_name(parts[8]), "-")) {
      const auto digits = parse_int(part);
      version.local.emplace_back(digits.value_or(-1), digits ? "" : part);
    }
  }
  return version;
}

bool is_equal(const Version& found, std::string_view written) {
  const bool is_prefix = written.ends_with(".*");
  const Version wanted = parse_version(is_prefix ? written.substr(0, written.size() - 2) : written).value();
  if (is_prefix) return found.starts_with(wanted.epoch, wanted.release);
  return found.public_order() == wanted.public_order() && (wanted.local.empty() || found.local == wanted.local);
}

bool holds(const Requirement::Clause& clause, std::string_view version) {
  const std::string& comparison = clause.comparison;
  if (comparison == "===") return to_lower(version) == to_lower(clause.version);
  const auto found = parse_version(version);
  if (!found) return false;
  if (comparison == "==" || comparison == "!=") return is_equal(*found, clause.version) == (comparison == "==");
  const Version bound = parse_version(rstrip(clause.version, ".*")).value();
  const auto order = found->public_order() <=> bound.public_order();
  const bool has_same_base = found->base() == bound.base();
  if (comparison == "<=") return order <= 0;
  if (comparison == ">=") return order >= 0;
  if (comparison == "<") return order < 0 && !(has_same_base && found->is_prerelease() && !bound.is_prerelease());
  if (comparison == ">") return order > 0 && !(has_same_base && found->post && !bound.post);
  return order >= 0 && found->starts_with(bound.epoch, {bound.release.begin(), bound.release.end() - 1});
}

Requirement::Clause parse_clause(std::string_view clause, const Requirement& whole) {
  static const Regex form(R"((===|==|!=|~=|<=|>=|<|>)\s*(\S+?)(\.\*)?)");
  const auto match = form.full_match(strip(clause));
  if (!match && strip(clause).starts_with('=')) {
    throw Error("Invalid version specification in package {}. '=' is not supported, use '==' instead.", whole.shown());
  }
  if (!match || ((*match)[1] != "===" && !parse_version((*match)[2]))) {
    throw Error("'{}' is not a valid requirement", whole.shown());
  }
  return {std::string((*match)[1]), fmt::format("{}{}", (*match)[2], (*match)[3])};
}

/// An address or a path tells its name after "#egg=", or by being a wheel's.
void read_location(Requirement& requirement) {
  static const Regex egg(R"([#&]egg=([A-Za-z0-9][\w.-]*))");
  static const Regex wheel(R"((?:^|/)([\w.]+)-([\w.!+]+)(?:-[\w.]+){3,4}\.whl(?:[#?].*)?$)");
  if (const auto match = egg.search(requirement.text)) {
    requirement.name = normal_name((*match)[1]);
  } else if (const auto file = wheel.search(requirement.text); file && parse_version((*file)[2])) {
    requirement.name = normal_name((*file)[1]);
    requirement.clauses.push_back({"==", std::string((*file)[2])});
  }
}

}  // namespace

std::string normal_name(std::string_view name) {
  std::string normal;
  for (const char letter : to_lower(name)) {
    const bool is_separator = letter == '-' || letter == '_' || letter == '.';
    if (!is_separator || !normal.ends_with('-')) normal += is_separator ? '-' : letter;
  }
  return normal;
}

int compare_versions(std::string_view left, std::string_view right) {
  const auto first = parse_version(left);
  const auto second = parse_version(right);
  if (!first || !second) return first ? 1 : second ? -1 : left.compare(right);
  const auto order = first->order() <=> second->order();
  return order < 0 ? -1 : order > 0 ? 1 : 0;
}

std::string prerelease_kind(std::string_view version) {
  const auto parsed = parse_version(version);
  if (!parsed || !parsed->is_prerelease()) return "";
  return parsed->phase.empty() ? "dev" : parsed->phase;
}

Requirement Requirement::parse(const std::string& text) {
  static const Regex named(R"(([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*(?:@\s*\w[\w+]*:\S+|\(?([^;()/]*)\)?)\s*(;.*)?)");
  static const Regex location(R"(^\.|/|\.(whl|zip|tgz|tar(\.\w+)?)$)");
  Requirement requirement{.text = std::string(strip(text))};
  operand(requirement.shown(), "package");
  const auto match = named.full_match(requirement.text);
  const bool is_file = match && match->groups[3] && location.search(split(requirement.text, ";", 1).front());
  if (!match || is_file) {
    if (!location.search(requirement.text)) throw Error("'{}' is not a valid requirement", requirement.shown());
    read_location(requirement);
    return requirement;
  }
  requirement.name = normal_name((*match)[1]);
  requirement.has_extras = !(*match)[2].empty();
  // Salt once asked for ";" between clauses, and trees still have "name>=1;<2".
  static const Regex old_separator(R"(;(?=\s*[<>=!~]))");
  if (old_separator.search(requirement.text)) return parse(old_separator.replace(requirement.text, ","));
  requirement.has_marker = !(*match)[4].empty();
  for (const std::string& clause : split((*match)[3], ",")) {
    if (!strip(clause).empty()) requirement.clauses.push_back(parse_clause(clause, requirement));
  }
  return requirement;
}

bool Requirement::allows(std::string_view version) const {
  return std::ranges::all_of(clauses, [&](const Clause& clause) { return holds(clause, version); });
}

bool Requirement::is_met_by(const Dict& installed) const {
  const Value* version = installed.find(name);
  return version && allows(version->str());
}

std::string Requirement::shown() const { return holds_credentials(text) ? without_credentials(text) : text; }

}  // namespace brine::modules::pip
