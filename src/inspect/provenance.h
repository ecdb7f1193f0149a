#pragma once

#include "inspect/trace.h"

/// The parts that explanations of pillar and of states share, as data.
namespace brine::inspect {

/// {at, condition, holds, readings: {expression: value}}
Value describe_decision(const jinja::Decision& decision);
/// The branches that enclose `pos`, the outermost first.
List conditions_around(const Trace& trace, Pos pos);
/// How the SLS came in: [{at, sls, conditions}] for each include, ending with one that also has the `top_entry`.
List route_of(const Trace& trace, const Trace::Sls* sls);
/// {at, target, saltenv, matched, terms: [{term, matched, compared}], sls: [...]}
Value describe_trial(const Trace::TopTrial& trial);
List describe_verdicts(const std::vector<match::Verdict>& verdicts);
/// The branches that never ran and whose text has `word`.
List branches_passed_over(const Trace& trace, const std::string& word);
/// The entries that did not match. Each gains `mentions`: whether a file that it assigns has `word`.
List entries_passed_over(const Trace& trace, FileSource& files, const std::string& word);

}  // namespace brine::inspect
