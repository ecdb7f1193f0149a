#include "cli/target_flags.h"

#include <unistd.h>

#include <algorithm>

#include "base/data.h"
#include "base/text.h"
#include "os/descriptor.h"

namespace brine::cli {
namespace {

constexpr int no_match_status = 2;

struct TargetType {
  const char* names;
  const char* type;
  const char* help;
};

constexpr TargetType target_types[] = {
    {"-E,--pcre", "pcre", "A regular expression for ids"},
    {"-L,--list", "list", "Ids, separated by commas"},
    {"-G,--grain", "grain", "A grain and a glob, as in os:Debian"},
    {"-P,--grain-pcre", "grain_pcre", "A grain and a regular expression"},
    {"-I,--pillar", "pillar", "A pillar key and a glob"},
    {"-J,--pillar-pcre", "pillar_pcre", "A pillar key and a regular expression"},
    {"-S,--ipcidr", "ipcidr", "An address or a subnet"},
    {"-C,--compound", "compound", "Several kinds, as in 'web* and not G@os:Arch'"},
    {"-N,--nodegroup", "nodegroup", "The name of a node group"},
};

}  // namespace

TargetFlags::TargetFlags(CommandLine& line, bool takes_dash_c) : line_(line) {
  line.section("Target (a glob for ids, unless one of these says otherwise)");
  for (const TargetType& entry : target_types) {
    const std::string names = takes_dash_c ? entry.names : replace_all(entry.names, "-C,", "");
    line.flag(
        names, [this, &entry] { types_.emplace_back(entry.type); }, entry.help);
  }
  line.option("--delimiter", "TEXT", delimiter_, "What separates the keys of a grain or pillar, in place of ':'");
  line.option("-t,--timeout", "SECONDS", timeout_,
              "How long to wait before asking silent minions whether they are at work");
}

bool TargetFlags::is_type_flag(std::string_view word) {
  return std::any_of(std::begin(target_types), std::end(target_types),
                     [&](const TargetType& entry) { return contains(split(entry.names, ","), word); });
}

Job TargetFlags::job(const std::string& target) const {
  if (types_.size() > 1) line_.fail("Only one type of target may be given; -C combines several");
  Job job{target, types_.empty() ? "glob" : types_.front()};
  if (job.target_type == "list") job.target = contains(target, ",") ? comma_list(target) : split_words(target);
  if (!delimiter_.empty()) job.delimiter = delimiter_;
  return job;
}

client::Patience TargetFlags::patience(const config::Config& config) const {
  client::Patience patience = client::Patience::of(config);
  if (timeout_ > 0) patience.timeout = *timeout_;
  return patience;
}

void exit_for_no_match(const Job& job, std::string cause) {
  os::write_all(STDOUT_FILENO, "No minions matched the target. No command was sent, no jid was assigned.\n",
                "standard output");
  if (cause.empty() && find_typographic_quote(job.target.str())) {
    cause = fmt::format("The target {} holds a typographic quote, which the shell does not remove; type ' instead.",
                        job.target);
  }
  if (cause.empty() && job.target_type == "glob" && contains(job.target.str(), ",")) {
    cause = fmt::format("The target is a glob. For a list of ids, write: salt -L {}", shell_quote(job.target.str()));
  }
  throw Exit{no_match_status, cause.empty() ? "No accepted minion matches; salt-key -L lists them." : cause};
}

void tell_user(std::string_view line) { os::write_all(STDERR_FILENO, fmt::format("{}\n", line), "standard error"); }

}  // namespace brine::cli
