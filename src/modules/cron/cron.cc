#include <algorithm>

#include "base/digest.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/cron/crontab.h"
#include "modules/file/managed.h"
#include "modules/shared/diff.h"
#include "modules/shared/text_file.h"
#include "modules/shared/tool.h"
#include "os/accounts.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct CronArgs : SourceArgs, TemplateArgs {
  std::string name;
  std::string user = "root";
  std::string minute = "*";
  std::string hour = "*";
  std::string daymonth = "*";
  std::string month = "*";
  std::string dayweek = "*";
  std::optional<std::string> comment;
  bool commented = false;
  Value identifier = false;
  std::string special;
  std::string value;
  bool replace = true;
  Value backup;

  std::string command() const { return std::string(strip(name)); }
  std::string job_identifier() const { return identifier.truthy() ? std::string(strip(identifier.str())) : command(); }
};

using A = CronArgs;

struct Field {
  std::string A::*member;
  int least;
  int most;
};

constexpr Field fields[] = {
    {&A::minute, 0, 59}, {&A::hour, 0, 23}, {&A::daymonth, 1, 28}, {&A::month, 1, 12}, {&A::dayweek, 0, 6}};

/// Only root may name a user, even itself.
os::Command crontab_command(const std::string& user, const char* last_word) {
  const auto account = os::find_user(operand(user, "user name"));
  if (account && account->uid == os::current_uid()) return tool({"crontab", last_word});
  return tool({"crontab", "-u", user, last_word});
}

/// Debian's `crontab -l` shows a carriage return as \r, just as it shows those two characters, so the spool must tell.
std::string with_carriage_returns(const std::string& user, const std::string& listing) {
  const std::string spool = "/var/spool/cron/crontabs/" + user;
  if (!contains(listing, "\\r") || !os::is_file(spool)) return listing;
  // The listing leaves out a heading.
  for (Strings lines = split_lines(os::read_file(spool), true); !lines.empty(); lines.erase(lines.begin())) {
    if (std::string text = join(lines, ""); replace_all(text, "\r", "\\r") == listing) return text;
  }
  return listing;
}

std::string read_crontab(const std::string& user) {
  if (!os::find_user(user)) return "";  // an earlier state may be about to make the user
  const os::CommandResult result = os::run(crontab_command(user, "-l"));
  if (result.status != 0 && !contains(result.err, "no crontab") && !contains(result.err, "No such file")) {
    throw Error("Cannot read the crontab of {}: {}", user, complaint_of(result));
  }
  return with_carriage_returns(user, result.out);
}

void write_crontab(Context& context, const std::string& user, const std::string& text) {
  os::Command command = crontab_command(user, "-");
  command.input = text;
  make_change(context, command);
}

/// "random" and "random:FROM:TO" choose once, and afterwards keep what the job has.
std::string field_value(const Field& field, const std::string& wanted, const std::string& current) {
  if (split_words(wanted).size() != 1) throw Error("'{}' is not one field of a schedule", wanted);
  if (!wanted.starts_with("random")) return wanted;
  if (parse_int(current)) return current;
  const Strings parts = split(wanted, ":");
  const std::int64_t least = parts.size() == 3 ? parse_int(parts[1]).value_or(field.least) : field.least;
  const std::int64_t most = parts.size() == 3 ? parse_int(parts[2]).value_or(field.most) : field.most;
  return std::to_string(least + *parse_int(to_hex(random_bytes(4)), 16) % std::max<std::int64_t>(most - least + 1, 1));
}

/// `current` is the schedule that the job has, if any.
Strings schedule_of(const A& args, const Strings& current) {
  if (!args.special.empty()) return split_words(single_line(args.special, "schedule"));
  Strings schedule;
  for (const Field& field : fields) {
    const std::string wanted = to_lower(strip(single_line(args.*field.member, "schedule")));
    schedule.push_back(field_value(field, wanted, current.size() == std::size(fields) ? current[schedule.size()] : ""));
  }
  return schedule;
}

/// A job that has just been given an identifier is still filed under its command.
std::optional<Crontab::Entry> entry_to_update(const Crontab& table, const A& args) {
  if (auto entry = table.find(args.job_identifier(), args.command())) return entry;
  auto entry = table.find(args.command(), args.command());
  const bool is_same =
      entry && entry->job.command == args.command() && entry->job.schedule == schedule_of(args, entry->job.schedule);
  return is_same ? entry : std::nullopt;
}

/// Each of these edits the table, and returns Salt's word for what it did.
using Edit = std::string (*)(Crontab&, const A&);

std::string put_job(Crontab& table, const A& args) {
  const auto entry = entry_to_update(table, args);
  const CronJob current = entry ? entry->job : CronJob{};
  const CronJob job{schedule_of(args, current.schedule), single_line(args.command(), "command"),
                    std::string(strip(args.comment.value_or(current.comment))), args.job_identifier(), args.commented};
  if (entry) return table.replace(*entry, job) ? "updated" : "present";
  table.add(job);
  return "new";
}

std::string drop_job(Crontab& table, const A& args) {
  const auto entry = table.find(args.job_identifier(), args.command());
  if (!entry || (!args.special.empty() && entry->job.schedule != schedule_of(args, {}))) return "absent";
  table.remove(*entry);
  return "removed";
}

std::string put_variable(Crontab& table, const A& args) {
  if (table.variables().contains(args.name))
    return table.replace_variable(args.name, args.value) ? "updated" : "present";
  table.add_variable(args.name, args.value);
  return "new";
}

std::string drop_variable(Crontab& table, const A& args) {
  return table.remove_variable(args.name) ? "removed" : "absent";
}

bool is_change(const std::string& verdict) { return verdict != "present" && verdict != "absent"; }

template <Edit edit>
Value edit_function(Context& context, const A& args) {
  Crontab table(read_crontab(args.user));
  const std::string verdict = edit(table, args);
  if (is_change(verdict)) write_crontab(context, args.user, table.text());
  return verdict;
}

template <Edit edit, bool is_variable>
Plan edit_state(Context& context, const A& args) {
  Crontab table(read_crontab(args.user));
  const std::string verdict = edit(table, args);
  const std::string subject = fmt::format("Cron {}{}", is_variable ? "env " : "", args.command());
  if (verdict == "present") return Plan::nothing(subject + " already present");
  if (verdict == "absent") return {subject + " is absent", subject + " already absent"};
  const std::string done = verdict == "new" ? "added" : verdict;
  const std::string place =
      verdict == "updated" ? "" : fmt::format(" {} {}'s crontab", verdict == "new" ? "to" : "from", args.user);
  return Plan::of(
      fmt::format("{} is set to be {}", subject, done), fmt::format("{} {}{}", subject, done, place),
      {.changes = {{args.user, args.command()}},
       .forecast = Dict{},
       .apply = [&context, &args, text = table.text()](Outcome&) { write_crontab(context, args.user, text); }});
}

void keep_backup(const Context& context, const std::string& user, const std::string& text) {
  const std::string folder = os::join_path(context.config().text("cachedir"), "file_backup/crontabs");
  const std::string stamp = os::format_time(os::unix_time(), "%a_%b_%d_%H:%M:%S_%f_%Y");
  os::make_directories(folder, {.mode = 0700});
  os::write_file(fmt::format("{}/{}_{}", folder, user, stamp), text, {.mode = 0600});
}

Plan file(Context& context, const A& args) {
  const std::string current = read_crontab(args.user);
  if (!args.replace && !current.empty())
    return Plan::nothing(fmt::format("User {} already has a crontab. No changes made", args.user));
  const SourceFile source{.url = args.name, .hash = args.source_hash, .hash_name = args.source_hash_name};
  const std::string path = fetch_source(context, source);
  const std::string given =
      args.template_name.empty()
          ? os::read_file(path)
          : render_source(context, args.template_name, source, path, template_variables(args.defaults, args.variables));
  // cron would take a carriage return for part of a command, and refuses a last line without an end.
  std::string wanted;
  for (const std::string& line : TextLines::parse(given).lines) wanted.append(rstrip(line, "\r")).append("\n");
  if (wanted == current) return Plan::nothing(fmt::format("Crontab for user {} is in the correct state", args.user));
  return Plan::of(
      fmt::format("Crontab for user {} is set to be updated", args.user),
      fmt::format("Crontab for user {} was updated", args.user),
      {.changes = {{"diff", describe_change(current, wanted)}}, .apply = [&context, &args, current, wanted](Outcome&) {
         if (args.backup.truthy() && !current.empty()) keep_backup(context, args.user, current);
         write_crontab(context, args.user, wanted);
       }});
}

Value raw_cron(Context&, const A& args) { return to_valid_utf8(read_crontab(args.user)); }

Value list_tab(Context&, const A& args) {
  const Crontab table(to_valid_utf8(read_crontab(args.user)));
  const auto or_none = [](const std::string& text) { return text.empty() ? Value() : Value(text); };
  const char* field_names[] = {"minute", "hour", "daymonth", "month", "dayweek"};
  List jobs;
  List special_jobs;
  for (const Crontab::Entry& entry : table.entries()) {
    const CronJob& job = entry.job;
    const bool is_special = job.schedule.size() == 1;
    Dict facts{{"cmd", job.command},
               {"identifier", or_none(job.identifier)},
               {"comment", or_none(job.comment)},
               {"commented", job.commented}};
    for (std::size_t i = 0; i < job.schedule.size(); ++i)
      facts.set(is_special ? "spec" : field_names[i], job.schedule[i]);
    (is_special ? special_jobs : jobs).emplace_back(facts);
  }
  List variables;
  for (const auto& [name, value] : table.variables()) variables.emplace_back(Dict{{"name", name}, {"value", value}});
  return Dict{{"pre", table.by_hand()}, {"crons", jobs}, {"special", special_jobs}, {"env", variables}};
}

Declaration<A> with_schedule(Declaration<A> declaration) {
  return declaration.optional("minute", &A::minute, "The minute, or `random`, like the four after it.")
      .optional("hour", &A::hour, "The hour.")
      .optional("daymonth", &A::daymonth, "The day of the month.")
      .optional("month", &A::month, "The month.")
      .optional("dayweek", &A::dayweek, "The day of the week.");
}

Declaration<A> with_labels(Declaration<A> declaration) {
  return declaration.optional("commented", &A::commented, "Keep the job, but switched off.")
      .optional("comment", &A::comment, "A comment above it.")
      .optional("identifier", &A::identifier, "What the job is known by; its command by default.");
}

void declare_functions(Module& module) {
  const auto function = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc).required("user", &A::user, "Whose crontab.").example(example);
  };
  function("cron.raw_cron", &raw_cron, "Return a crontab as text.", "salt '*' cron.raw_cron root");
  function("cron.list_tab", &list_tab, "Return a crontab as data.", "salt '*' cron.list_tab root");
  module.function_alias("cron.ls", "cron.list_tab");
  with_labels(with_schedule(function("cron.set_job", &edit_function<put_job>, "Add or change a job.",
                                     "salt '*' cron.set_job root 0 3 '*' '*' '*' backup"))
                  .optional("cmd", &A::name, "The command."));
  with_labels(function("cron.set_special", &edit_function<put_job>, "Add or change a job such as @daily.",
                       "salt '*' cron.set_special root @daily backup")
                  .required("special", &A::special, "When it runs.")
                  .required("cmd", &A::name, "The command."));
  function("cron.rm_job", &edit_function<drop_job>, "Remove a job.", "salt '*' cron.rm_job root backup")
      .required("cmd", &A::name, "The command.")
      .optional("identifier", &A::identifier, "What the job is known by.");
  module.function_alias("cron.rm", "cron.rm_job");
  function("cron.rm_special", &edit_function<drop_job>, "Remove a job such as @daily.",
           "salt '*' cron.rm_special root backup")
      .required("cmd", &A::name, "The command.")
      .optional("identifier", &A::identifier, "What the job is known by.")
      .optional("special", &A::special, "Only if it runs then.");
  function("cron.set_env", &edit_function<put_variable>, "Set a variable.", "salt '*' cron.set_env root MAILTO ops")
      .required("name", &A::name, "The variable.")
      .optional("value", &A::value, "Its value.");
  function("cron.rm_env", &edit_function<drop_variable>, "Remove a variable.", "salt '*' cron.rm_env root MAILTO")
      .required("name", &A::name, "The variable.");
}

}  // namespace

void declare_cron(Module& module) {
  declare_functions(module);
  const auto state = [&](std::string_view name, auto body, std::string_view doc, std::string_view name_doc,
                         std::string_view example) {
    return module.state(name, body, doc)
        .required("name", &A::name, name_doc)
        .optional("user", &A::user, "Whose crontab.")
        .example(example);
  };
  const std::string_view special_doc = "Such as @reboot or @daily, in place of the five fields.";
  with_labels(
      with_schedule(state("cron.present", &edit_state<put_job, false>, "Keep a job in a crontab.", "The command.",
                          "/usr/local/bin/backup:\n  cron.present:\n    - minute: 30\n    - hour: 2")))
      .optional("special", &A::special, special_doc);
  state("cron.absent", &edit_state<drop_job, false>, "Remove a job.", "The command.",
        "/usr/local/bin/backup:\n  cron.absent")
      .optional("identifier", &A::identifier, "What the job is known by; its command by default.")
      .optional("special", &A::special, "Only if its schedule is this one, such as @daily.")
      .inert({"minute", "hour", "daymonth", "month", "dayweek", "comment", "commented"},
             "A job is removed whatever these say.")
      .warns_of_unknown();
  state("cron.env_present", &edit_state<put_variable, true>, "Set a variable in a crontab.", "The variable.",
        "MAILTO:\n  cron.env_present:\n    - value: ops")
      .optional("value", &A::value, "Its value.");
  state("cron.env_absent", &edit_state<drop_variable, true>, "Remove a variable.", "The variable.",
        "MAILTO:\n  cron.env_absent");
  auto whole =
      state("cron.file", &file, "Replace a whole crontab.", "Its source.", "salt://crontabs/root:\n  cron.file");
  declare_template_options(whole)
      .optional("source_hash", &A::source_hash, "The source's digest, when it is downloaded.")
      .optional("source_hash_name", &A::source_hash_name, "The entry to use in a checksum file.")
      .optional("replace", &A::replace, "Replace a crontab that exists.")
      .optional("backup", &A::backup, "`minion` keeps the replaced crontab in the minion's cache.")
      .warns_of_unknown();
}

}  // namespace brine::modules
