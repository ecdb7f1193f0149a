#include "inspect/trace.h"

#include <algorithm>

#include "base/text.h"
#include "jinja/objects.h"

namespace brine::inspect {
namespace {

bool is_surprise(std::string_view written, const Value& value) {
  if (value.is_none()) return false;
  if (value.is_bool()) return written.size() < 4;  // yes, no, on and off
  if (contains(written, ":")) return true;
  if (value.is_float()) return written.ends_with('0') && !contains(written, "e") && written != value.str();
  const bool is_file_mode = written.size() == 4 || written.size() == 5;
  return written.size() > 1 && written[0] == '0' && written[1] != 'x' && written[1] != 'b' && !is_file_mode;
}

void collect_positions(const Value& value, std::unordered_set<std::uint64_t>& positions) {
  positions.insert(key_of(value.pos()));
  if (value.is_sequence()) {
    for (const Value& item : value.as_list()) collect_positions(item, positions);
  } else if (value.is_dict()) {
    for (const auto& entry : value.as_dict()) {
      positions.insert(key_of(entry.key.pos()));
      collect_positions(entry.value, positions);
    }
  }
}

}  // namespace

bool Trace::is_doubtful(const Error& error) const {
  return doubtful_.contains(key_of(error.pos())) || holds_unknown(error.message());
}

const Trace::Sls* Trace::sls_that_wrote(Pos pos) const {
  const auto found =
      std::find_if(files.begin(), files.end(), [&](const Sls& sls) { return sls.written.contains(key_of(pos)); });
  return !pos || found == files.end() ? nullptr : &*found;
}

bool Trace::allows_machine(std::string_view function, Pos pos) {
  unasked.push_back({std::string(function), pos});
  if (!unasked.back().is_decryption()) mark_file_partial();
  return false;
}

void Trace::skipped(Pos pos) {
  has_gaps = file_has_gaps_ = true;
  if (skipped_at.empty() || skipped_at.back() != pos) skipped_at.push_back(pos);
  mark_file_partial();
}

void Trace::reaches_pillar() {
  file_has_gaps_ |= pillar_has_gaps;
  if (pillar_has_gaps) mark_file_partial();
}

void Trace::reads_template(const std::string& local_path) {
  file_templates_.push_back(local_path);
  if (file_is_partial_) partly_rendered.insert(local_path);
}

void Trace::mark_file_partial() {
  if (!std::exchange(file_is_partial_, true)) partly_rendered.insert(file_templates_.begin(), file_templates_.end());
}

void Trace::starts_file() {
  file_has_gaps_ = file_has_placeholders_ = file_is_partial_ = false;
  file_templates_.clear();
}

void Trace::printed_unknown(Pos pos) {
  file_has_placeholders_ = true;
  mark_file_partial();
  doubtful_.insert(key_of(pos));
}

void Trace::typed(std::string_view written, const Value& value) {
  if (is_surprise(written, value)) retyped.push_back({std::string(written), value});
}

void Trace::tried(const render::TopEntry& entry, const match::Target& target, const match::Subject& subject,
                  bool matched) {
  top_trials.push_back({entry.saltenv, entry.target, matched});
  if (detail_ == Detail::results) return;
  top_trials.back().assignments = entry.assignments;
  top_trials.back().verdicts = target.explain(subject);
}

void Trace::rendered(const std::string& sls, Pos wanted_at, const Value& document) {
  if (detail_ == Detail::results) return;
  files.push_back({sls, wanted_at});
  collect_positions(document, files.back().written);
}

void Trace::failed(const Error& error) {
  // A name that a skipped branch sets is unknown rather than undefined, and no answer can supply a function.
  const std::string& message = error.message();
  if (contains(message, "' is undefined") || contains(message, "' is not available")) return;
  // A placeholder is a string, and may stand where the answer would have been a list or several lines.
  const bool fits_placeholder = message.starts_with("invalid ") || contains(message, "'str");
  if (file_has_gaps_ || (file_has_placeholders_ && fits_placeholder)) doubtful_.insert(key_of(error.pos()));
}

void Trace::merged_pillar(const Value& before, const Value& after) {
  for (const auto& [key, old] : before.as_dict()) {
    const Dict::Entry* now = after.as_dict().find_entry(key);
    if (!now) {
      replacements.push_back({key, old, std::nullopt});
    } else if (old.is_dict() && now->value.is_dict()) {
      merged_pillar(old, now->value);
    } else if (old.pos() != now->value.pos() || old != now->value) {
      replacements.push_back({key, old, now->value.deep_copy()});
    }
  }
}

bool holds_unknown(const Value& value) {
  if (value.is_string()) return contains(value.as_string(), jinja::Unknown::placeholder);
  if (value.is_sequence()) return std::any_of(value.as_list().begin(), value.as_list().end(), holds_unknown);
  if (!value.is_dict()) return jinja::is_unknown(value);
  return std::any_of(value.as_dict().begin(), value.as_dict().end(),
                     [](const Dict::Entry& entry) { return holds_unknown(entry.key) || holds_unknown(entry.value); });
}

Value with_unknowns(const Value& data) {
  if (data.is_string() && holds_unknown(data)) return make_object<jinja::Unknown>();
  if (!data.is_dict() && !data.is_list()) return data;
  Value copy = data.is_dict() ? Value(data.as_dict()) : Value(data.as_list());
  if (copy.is_dict()) {
    for (auto& entry : copy.edit_dict()) entry.value = with_unknowns(entry.value);
  } else {
    for (Value& item : copy.edit_list()) item = with_unknowns(item);
  }
  return copy;
}

}  // namespace brine::inspect
