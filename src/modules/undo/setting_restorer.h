#pragma once

#include <map>

#include "modules/undo/file_restorer.h"
#include "modules/undo/hooks.h"

namespace brine::modules::undo {

/// Throws for one that this release does not know.
const SettingKind& setting_kind(const std::string& name);

/// Takes back the setting steps of a run, which it is to be given last first.
class SettingRestorer {
 public:
  SettingRestorer(Context& context, UndoOptions options) : context_(context), options_(options) {}

  /// Throws for a failure, after putting back what it can.
  void take_back(const RecordedStep& step, Findings& findings);

  /// In a dry run, as it would be by now.
  Value read(const SettingKind& kind, const Value& key) const;
  void write(const SettingKind& kind, const Value& key, const Value& current, const Value& wanted, Findings& findings);

 private:
  Context& context_;
  const UndoOptions options_;
  std::map<std::string, Value> planned_;
};

}  // namespace brine::modules::undo
