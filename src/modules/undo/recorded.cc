#include "modules/undo/recorded.h"

#include "base/log.h"
#include "function/master_probe.h"
#include "function/sources.h"
#include "modules/undo/undoing.h"
#include "os/process.h"

namespace brine::modules::undo {
namespace {

MasterProbe* probe_of(Context& context) { return dynamic_cast<MasterProbe*>(context.services().master); }

/// A rules file that a command or a service loads changes the firewall too. An undo goes through these backwards, and
/// so leaves the tables of iptables-nft to iptables, which alone can load them.
void watch_firewall(Context& context, Recorder& recorder) {
  const state::LowState owner{"firewall", "firewall", "state", "confirm_within"};
  const auto watch = [&](const char* program, const SettingKind& kind, const Value& key) {
    if (!os::which(program)) return;
    try {
      kind.read(context, key);
    } catch (const Error& error) {
      return log::warning("confirm_within cannot put back the rules of {}: {}", program, error.message());
    }
    recorder.watch_throughout(context, owner, kind, key);
  };
  watch("nft", nftables_tables, {});
  watch("iptables-save", iptables_tables, "ipv4");
  watch("ip6tables-save", iptables_tables, "ipv6");
}

void confirm_or_undo(Context& context, const std::string& jid, double seconds, Dict& report) {
  std::optional<RecordedRun> run;
  for (const Journal& journal : Journals(context.config()).list()) {
    if (journal.jid == jid && !journal.is_undo) run.emplace(journal);
  }
  if (!run || !run->changed_anything()) return;
  const auto complaint = probe_of(context)->connect_anew(seconds);
  if (!complaint) return;
  const std::string reason =
      fmt::format("No new connection to the master succeeded within {:g} seconds, so the run is being undone: {}",
                  seconds, *complaint);
  log::error("{}", reason);
  add_own_entry(report, "confirm_within", {false, reason});
  try {
    // Nobody else can get in to say `force`, and what it overwrites is kept in the undo's own journal.
    undo_run(context, *run, {.force = true}, report);
  } catch (const Error& error) {
    add_own_entry(report, "undo", {false, error.message()});
  }
}

}  // namespace

void check_confirmable(Context& context, double seconds) {
  if (!(seconds > 0)) throw Error("confirm_within must be a number of seconds above 0");
  if (probe_of(context) == nullptr) {
    throw Error("confirm_within needs a minion with a master to connect to, which salt-call --local and salt-ssh lack");
  }
  if (!context.config().flag("undo_journal"))
    throw Error("confirm_within cannot undo a run while `undo_journal` is off");
  if (context.cache<state::CurrentRun>().recorder != nullptr)
    throw Error("confirm_within belongs to the outermost state run");
}

Value run_recorded(Context& context, std::optional<double> confirm_within, const std::function<Value()>& run) {
  const config::Config& config = context.config();
  if (config.flag("test") || config.role() == config::Role::master || !config.flag("undo_journal") ||
      context.cache<state::CurrentRun>().recorder != nullptr) {
    return run();
  }
  std::optional<Recorder> recorder(context);
  const std::string jid = recorder->jid();
  if (confirm_within) {
    watch_firewall(context, *recorder);
    probe_of(context)->limit_patience(confirm_within);
  }
  Value report = Dict();
  try {
    report = run();
  } catch (const Error& error) {
    // As when `reload_pillar` finds the master gone, which is when the undo is needed most.
    if (!confirm_within) throw;
    add_own_entry(report.edit_dict(), "apply", {false, error.message()});
  }
  try {
    recorder->finish();
  } catch (const Error& error) {
    add_own_entry(report.edit_dict(), "sync", {false, error.message()});
  }
  recorder.reset();
  if (confirm_within) {
    probe_of(context)->limit_patience(std::nullopt);
    confirm_or_undo(context, jid, *confirm_within, report.edit_dict());
  }
  return report;
}

}  // namespace brine::modules::undo
