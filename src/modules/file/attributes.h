#pragma once

#include <optional>
#include <string>

#include "function/context.h"
#include "function/plan.h"

/// What a file has beside its owner and mode: the flags of chattr(1), and a SELinux label.
namespace brine::modules {

struct AttributeArgs {
  std::optional<std::string> flags;
  std::string selinux_user;
  std::string selinux_role;
  std::string selinux_type;
  std::string selinux_range;

  bool names_label() const { return !(selinux_user + selinux_role + selinux_type + selinux_range).empty(); }
  bool names_any() const { return flags || names_label(); }
};

/// Takes the label from the `selinux` argument of a state. Trees switch either off with False.
AttributeArgs with_label(AttributeArgs args, const Value& selinux);

/// Adds to the plan for the file at `path` what gives it these attributes. A file that is to be immutable or only
/// appended to is unlocked while the plan changes it.
void plan_attributes(Context& context, const std::string& path, const AttributeArgs& args, Plan& plan);

inline constexpr std::string_view flags_doc = "The flags of chattr that it has, such as i; it loses any others.";
inline constexpr std::string_view label_doc =
    "Parts of the SELinux label of a file: seuser, serole, setype and serange.";

}  // namespace brine::modules
