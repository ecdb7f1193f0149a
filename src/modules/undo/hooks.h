#pragma once

#include <functional>
#include <string>

#include "function/context.h"
#include "os/change_watch.h"

/// How a module makes undoable what it changes through a program. What it writes through `os` needs nothing. Outside a
/// recorded run, these only do the work.
namespace brine::modules::undo {

/// A change that takes a setting back.
struct Reversal {
  Value key;
  Value current;
  Value wanted;
  bool force = false;
};

/// The keys at which two dicts differ.
Strings differing_entries(const Value& first, const Value& second);

/// A kind of thing that is no file, and can be read and put back. A value is None where there is no such thing. Of a
/// dict, only the entries that the run changed are put back.
struct SettingKind {
  /// As journals have it, so it never changes.
  std::string_view name;
  std::string (*title)(const Value& key);
  Value (*read)(Context& context, const Value& key);
  /// It throws for what it cannot do, after doing what it can.
  void (*write)(Context& context, const Reversal& reversal);
  /// The result of an undo names the entries that changed, and not their values.
  bool hides_values = false;
  /// If set, it throws in a dry run for what `write` can be seen to fail at.
  void (*check)(Context& context, const Reversal& reversal) = nullptr;
};

// Each is defined in the module that changes it. The comment gives its key.
extern const SettingKind crontab_text;       // the user
extern const SettingKind sysctl_value;       // its name
extern const SettingKind nftables_tables;    // none
extern const SettingKind iptables_tables;    // the family
extern const SettingKind package_versions;   // none
extern const SettingKind package_hold;       // the package
extern const SettingKind service_activity;   // [name, sig]
extern const SettingKind service_boot;       // the service
extern const SettingKind service_mask;       // [name, whether until the next boot]
extern const SettingKind user_account;       // the user
extern const SettingKind group_account;      // the group
extern const SettingKind group_memberships;  // none

/// Records the setting before and after `work`, whose programs then do not count as something that cannot be undone.
void changing(Context& context, const SettingKind& kind, const Value& key, const std::function<void()>& work);
/// Within that work, says what it is about to do. If it is killed, only the entries that this names are put back.
void asking_for(const Strings& words);
/// Like changing(), for a program that changes these files and no others.
void changing_files(os::Change change, const Strings& paths, const std::function<void()>& work);
/// Says that the state is about to change all of these through `os`, so that one wait for the disk serves them all.
void expect_changes(os::Change change, const Strings& paths);
/// Has an undo say that it leaves this, such as "the home folder of alice".
void cannot_undo(const std::string& what);

/// A cache of the Context: the id under which `salt-call` reports its call, which is no job of a minion.
struct CallId {
  std::string jid;
};

}  // namespace brine::modules::undo
