#include "modules/cron/crontab.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

constexpr std::string_view marker = "# Lines below here are managed by Salt, do not edit";
constexpr std::string_view identifier_tag = "SALT_CRON_IDENTIFIER:";
constexpr std::string_view disabled_tag = "#DISABLED#";
constexpr std::string_view empty_value = "\"\"";

bool is_marker(const std::string& line) { return rstrip(line) == marker; }

/// The command is not matched, because it need not be UTF-8.
std::optional<CronJob> parse_job(std::string_view line) {
  static const Regex form(R"((#DISABLED#)?[ \t]*(@\w+|-?[\d*~]\S*(?:[ \t]+\S+){4})[ \t]+)");
  const auto match = form.match(line);
  if (!match || match->start != 0) return std::nullopt;
  return CronJob{.schedule = split_words((*match)[2]),
                 .command = std::string(line.substr(match->end)),
                 .commented = !(*match)[1].empty()};
}

std::optional<std::pair<std::string, std::string>> parse_variable(const std::string& line) {
  const Strings parts = split(line, "=", 1);
  if (parts.size() < 2 || lstrip(line).starts_with('#') || parse_job(line)) return std::nullopt;
  return std::pair(std::string(strip(parts[0])), std::string(strip(parts[1])));
}

bool defines(const std::string& line, const std::string& name) {
  const auto variable = parse_variable(line);
  return variable && variable->first == name;
}

/// A job that somebody commented out says nothing about the one below it.
bool is_remark(const std::string& line) {
  static const Regex paused(R"(#+\s*(?:@[a-z]+|(?:[\d*][\d*,/~-]*\s+){3}\S+\s+\S+)\s)");
  if (!line.starts_with('#') || line.starts_with(disabled_tag)) return false;
  return contains(line, identifier_tag) || !paused.match(line);
}

/// Gives a job the comment lines directly above it, from `top` at most.
void take_heading(Crontab::Entry& entry, const Strings& lines, std::size_t top) {
  Strings remarks;
  for (; entry.first_line > top && is_remark(lines[entry.first_line - 1]); --entry.first_line) {
    const Strings parts = split(lstrip(lines[entry.first_line - 1], "# "), identifier_tag, 1);
    if (parts.size() == 2) {
      if (!entry.job.identifier.empty()) break;
      entry.job.identifier = strip(parts.back());
    }
    remarks.emplace(remarks.begin(), rstrip(parts.front()));
  }
  entry.job.comment = strip(join(remarks, "\n"));
}

Strings lines_of(const CronJob& job) {
  const std::string line =
      fmt::format("{}{} {}", job.commented ? disabled_tag : "", join(job.schedule, " "), job.command);
  const auto read_back = parse_job(single_line(line, "job"));
  if (job.command.empty() || !read_back || read_back->schedule != job.schedule)
    throw Error("'{}' is not a schedule and a command", line);
  std::string heading = job.comment.empty() ? "" : " " + replace_all(job.comment, "\n", "\n# ");
  if (!job.identifier.empty())
    heading += fmt::format(" {}{}", identifier_tag, single_line(job.identifier, "identifier"));
  Strings lines = heading.empty() ? Strings{} : split("#" + heading, "\n");
  lines.push_back(line);
  return lines;
}

/// crontab(5) takes an empty value only in quotes.
std::string line_of(const std::string& name, const std::string& value) {
  std::string line =
      fmt::format("{}={}", single_line(name, "name"), strip(single_line(value, "value")).empty() ? empty_value : value);
  if (name.empty() || !defines(line, name)) throw Error("'{}' is not the name of a variable", name);
  return line;
}

}  // namespace

Crontab::Crontab(std::string_view text) : lines_(split(text, "\n")) {
  if (lines_.back().empty()) lines_.pop_back();
}

std::string Crontab::text() const { return lines_.empty() ? "" : join(lines_, "\n") + "\n"; }

Strings Crontab::by_hand() const { return {lines_.begin(), std::find_if(lines_.begin(), lines_.end(), is_marker)}; }

std::vector<Crontab::Entry> Crontab::entries() const {
  std::vector<Entry> found;
  const std::size_t top = first_managed_line();
  for (std::size_t i = top; i < lines_.size(); ++i) {
    if (auto job = parse_job(lines_[i]))
      take_heading(found.emplace_back(Entry{std::move(*job), i, i + 1}), lines_, top);
  }
  return found;
}

Dict Crontab::variables() const {
  Dict found;
  for (std::size_t i = first_managed_line(); i < lines_.size(); ++i) {
    const auto variable = parse_variable(lines_[i]);
    if (variable && !found.contains(variable->first)) found.set(variable->first, variable->second);
  }
  return found;
}

std::optional<Crontab::Entry> Crontab::find(const std::string& identifier, const std::string& command) const {
  std::optional<Entry> nameless;
  for (Entry& entry : entries()) {
    if (entry.job.identifier == identifier) return std::move(entry);
    if (!nameless && entry.job.identifier.empty() && rstrip(entry.job.command) == command) nameless = std::move(entry);
  }
  return nameless;
}

void Crontab::add(const CronJob& job) {
  Strings lines = lines_of(job);
  require_marker();
  // As in Salt, jobs such as @daily come last.
  std::size_t place = lines_.size();
  const std::vector<Entry> all = entries();
  for (auto entry = all.rbegin(); entry != all.rend() && job.schedule.size() > 1; ++entry) {
    if (entry->end_line == place && entry->job.schedule.size() == 1) place = entry->first_line;
  }
  // A blank line keeps somebody's comment from becoming this job's.
  if (place > first_managed_line() && is_remark(lines_[place - 1])) lines.insert(lines.begin(), "");
  splice(place, place, lines);
}

bool Crontab::replace(const Entry& entry, const CronJob& job) {
  const Strings lines = lines_of(job);
  // Not every comment reads back as it was given, so its text counts too.
  const auto end = std::make_reverse_iterator(lines_.begin() + static_cast<long>(entry.end_line));
  const bool is_written = lines.size() >= entry.end_line - entry.first_line &&
                          std::mismatch(lines.rbegin(), lines.rend(), end, lines_.rend()).first == lines.rend();
  if (entry.job == job || is_written) return false;
  const bool keeps_heading = entry.job.comment == job.comment && entry.job.identifier == job.identifier;
  splice(keeps_heading ? entry.end_line - 1 : entry.first_line, entry.end_line,
         keeps_heading ? Strings{lines.back()} : lines);
  return true;
}

void Crontab::add_variable(const std::string& name, const std::string& value) {
  const std::string line = line_of(name, value);
  require_marker();
  // A variable holds for the jobs below it.
  std::size_t place = first_managed_line();
  while (place < lines_.size() && parse_variable(lines_[place])) ++place;
  splice(place, place, {line});
}

bool Crontab::replace_variable(const std::string& name, const std::string& value) {
  const std::string wanted = line_of(name, value);
  const auto line = std::find_if(lines_.begin() + static_cast<long>(first_managed_line()), lines_.end(),
                                 [&](const std::string& text) { return defines(text, name); });
  if (line == lines_.end() || parse_variable(*line) == parse_variable(wanted)) return false;
  *line = wanted;
  return true;
}

bool Crontab::remove_variable(const std::string& name) {
  const auto kept = std::remove_if(lines_.begin() + static_cast<long>(first_managed_line()), lines_.end(),
                                   [&](const std::string& line) { return defines(line, name); });
  const bool found = kept != lines_.end();
  lines_.erase(kept, lines_.end());
  return found;
}

std::size_t Crontab::first_managed_line() const { return std::min(by_hand().size() + 1, lines_.size()); }

void Crontab::require_marker() {
  if (std::none_of(lines_.begin(), lines_.end(), is_marker)) lines_.emplace_back(marker);
}

void Crontab::splice(std::size_t first, std::size_t end, const Strings& lines) {
  const auto place = lines_.erase(lines_.begin() + static_cast<long>(first), lines_.begin() + static_cast<long>(end));
  lines_.insert(place, lines.begin(), lines.end());
}

}  // namespace brine::modules
