#include "modules/cron/crontab.h"

#include "base/regex.h"
#include "base/text.h"

namespace brine::modules {
namespace {

constexpr std::string_view marker = "# Lines below here are managed by Salt, do not edit";
constexpr std::string_view identifier_tag = "SALT_CRON_IDENTIFIER:";
constexpr std::string_view disabled_tag = "#DISABLED#";

/// Gives a job the comment lines above it.
void take_comment(CronJob& job, const Strings& lines) {
  const Strings parts = split(join(lines, "\n"), identifier_tag, 1);
  job.comment = rstrip(parts.front());
  if (parts.size() == 2) job.identifier = parts.back();
}

std::string text_of(const CronJob& job) {
  std::string heading = job.comment.empty() ? "" : " " + replace_all(job.comment, "\n", "\n# ");
  if (!job.identifier.empty()) heading += fmt::format(" {}{}", identifier_tag, job.identifier);
  return fmt::format("{}{}{} {}\n", heading.empty() ? "" : "#" + heading + "\n", job.commented ? disabled_tag : "",
                     join(job.schedule, " "), job.command);
}

}  // namespace

Crontab Crontab::parse(std::string_view text) {
  static const Regex job_form(R"((#DISABLED#)?\s*(@\w+|[\d*]\S*(?:\s+\S+){4})\s+(.*))");
  Crontab table;
  bool is_managed = false;
  Strings comment;
  for (const std::string& line : split_lines(text)) {
    if (line == marker || !is_managed) {
      is_managed = line == marker;
      if (!is_managed) table.by_hand.push_back(line);
    } else if (const auto match = job_form.match(line)) {
      CronJob& job = table.jobs.emplace_back(
          CronJob{split_words((*match)[2]), std::string((*match)[3]), "", "", !(*match)[1].empty()});
      take_comment(job, comment);
      comment.clear();
    } else if (line.starts_with('#')) {
      comment.emplace_back(lstrip(line, "# "));
    } else if (const Strings parts = split(line, "=", 1); parts.size() == 2) {
      table.variables.set(strip(parts[0]), parts[1]);
    } else if (!strip(line).empty()) {
      table.by_hand.push_back(line);
    }
  }
  return table;
}

std::string Crontab::text() const {
  std::string result;
  for (const std::string& line : by_hand) result += line + "\n";
  result.append(marker).append("\n");
  for (const auto& [name, value] : variables) result += fmt::format("{}={}\n", name, value);
  for (const std::size_t fields : {5, 1}) {
    for (const CronJob& job : jobs) result += job.schedule.size() == fields ? text_of(job) : "";
  }
  return result;
}

CronJob* Crontab::find(const std::string& identifier, const std::string& command) {
  for (CronJob& job : jobs) {
    if (job.identifier.empty() ? job.command == command : job.identifier == identifier) return &job;
  }
  return nullptr;
}

}  // namespace brine::modules
