#pragma once

#include <optional>
#include <string>

#include "function/context.h"
#include "os/files.h"
#include "os/write.h"

namespace brine::modules {

/// Octal however it is written: 644, '0644' or 0o644. Nothing for None.
std::optional<unsigned> parse_mode(const Value& mode);
/// As "0644".
std::string mode_text(unsigned mode);

// By name or number. The answers are remembered until the machine changes.
std::optional<unsigned> uid_of(Context& context, const Value& user);
std::optional<unsigned> gid_of(Context& context, const Value& group);
// The number itself when it has no name.
Value user_name_of(unsigned uid);
Value group_name_of(unsigned gid);

/// Puts a home in place of a leading "~" or "~user".
std::string expand_home(const std::string& path);
/// expand_home(), then throws unless the result is absolute.
std::string absolute_name(const std::string& path);

/// The owner and mode that a state asks for; what is None stays as it is.
struct Ownership {
  Value user{};
  Value group{};
  std::optional<unsigned> mode{};

  /// Under "user", "group" and "mode", what would change. An account that does not exist yet counts as a change,
  /// since an earlier state may be about to make it.
  Dict differences(Context& context, const os::FileStatus& status) const;
  /// Throws for an account that does not exist.
  os::Attributes resolve(Context& context) const;
  /// Changes a link itself, not its target.
  void apply(Context& context, const os::Place& place) const;
};

}  // namespace brine::modules
