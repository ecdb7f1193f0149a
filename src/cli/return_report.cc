#include "cli/return_report.h"

#include "base/data.h"
#include "base/text.h"
#include "cli/target_flags.h"

namespace brine::cli {
namespace {

constexpr std::string_view rule = "-------------------------------------------\n";

Value only_changes(const Value& run) {
  if (!run.is_dict()) return run;
  Dict kept;
  for (const auto& [key, state] : run.as_dict()) {
    if (state["changes"].truthy() || state["result"] != true) kept.set(key, state);
  }
  return kept;
}

}  // namespace

void ReturnReport::explain(const client::Answer& answer) {
  silent_.push_back(answer.id);
  if (!options_.hide_silent) tell_user(client::explain_silence(client_, answer));
}

void ReturnReport::add_absent(const client::Answer& answer) {
  const std::string line = fmt::format("Minion {} did not respond. No job will be sent.", answer.id);
  options_.together ? tell_user(line) : printer_.print_text(line + "\n");
  explain(answer);
}

void ReturnReport::add(const client::Answer& answer) {
  if (!answer.is_silent()) ++returned_;
  if (!answer.is_silent() && answer.failed()) failed_.push_back(answer.id);
  const Value value =
      options_.changes_only && answer.outputter == "highstate" ? only_changes(answer.value) : answer.value;
  if (options_.documentation) {
    if (value.is_dict()) held_.update(value.as_dict());
  } else if (!answer.is_silent() || !options_.hide_silent) {
    // A minion's word for its outputter is taken only where it is one that returns ask for.
    const bool is_known = answer.outputter == "highstate" || answer.outputter == "txt" || answer.outputter == "yaml";
    if (!options_.together) print(answer, value, is_known ? answer.outputter : "");
    if (options_.together) held_.set(answer.id, value);
    if (is_known) outputter_ = answer.outputter;
  }
  if (answer.is_silent()) explain(answer);
}

void ReturnReport::print(const client::Answer& answer, const Value& value, std::string_view outputter) const {
  Dict shown;
  if (options_.in_batch) shown = {{"retcode", answer.retcode}, {"jid", answer.jid}};
  const std::string& chosen = printer_.options().outputter;
  if ((chosen.empty() ? outputter : chosen) == "highstate") {
    for (const auto& [name, detail] : std::exchange(shown, {}))
      printer_.print_text(fmt::format("{}:\n    {}\n", name, detail));
  }
  shown.set(answer.id, value);
  printer_.print(std::move(shown), outputter, answer.failed());
}

void ReturnReport::finish() const {
  Dict ordered;
  for (const Dict::Entry* entry : sorted_entries(held_)) ordered.set(entry->key, entry->value);
  if (options_.documentation && printer_.options().outputter.empty()) {
    for (const auto& [function, text] : ordered) printer_.print_text(fmt::format("{}:\n{}\n\n", function, text));
  } else if (options_.together || options_.documentation) {
    printer_.print(ordered, outputter_);
  }
  if (options_.summary && printer_.options().outputter.empty()) print_summary();
}

void ReturnReport::print_summary() const {
  std::string text = fmt::format(
      "\n\n{0}Summary\n{0}# of minions targeted: {1}\n# of minions returned: {2}\n"
      "# of minions that did not return: {3}\n# of minions with errors: {4}\n",
      rule, returned_ + silent_.size(), returned_, silent_.size(), failed_.size());
  if (options_.verbose && !silent_.empty()) text += fmt::format("Minions not responding: {}\n", join(silent_, " "));
  if (options_.verbose && !failed_.empty()) text += fmt::format("Minions with failures: {}\n", join(failed_, " "));
  printer_.print_text(text + std::string(rule));
}

}  // namespace brine::cli
