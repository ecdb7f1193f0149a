#pragma once

#include "modules/undo/file_restorer.h"
#include "modules/undo/recorder.h"

namespace brine::modules::undo {

/// Takes back what is left to take back of a run, and adds to `report` an entry, in the form of a state's result, for
/// each state of it. The caller holds the lock of state runs, and nothing is recording.
void undo_run(Context& context, const RecordedRun& run, UndoOptions options, Dict& report);

/// Adds an entry that speaks of the undo itself, as the state `state.FUNCTION` would.
void add_own_entry(Dict& report, const std::string& function, Outcome outcome);

}  // namespace brine::modules::undo
