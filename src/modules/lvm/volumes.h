#pragma once

#include <string>

#include "function/context.h"
#include "function/declaration.h"

/// What the states and the functions of `lvm` share.
namespace brine::modules::lvm {

struct Arguments {
  std::string name;
  std::string group;
  Value devices;
  std::string size;
  std::string extents;
  std::string snapshot;
  std::string physical_volumes;
  bool thin_volume = false;
  bool thin_pool = false;
  std::optional<bool> force;
  bool resizes_file_system = false;
  bool overrides = true;
  bool real = false;
  Dict options;
};

enum class Kind { physical, group, logical };

/// By device, by name and by /dev/GROUP/NAME, with Salt's names for the columns of `pvdisplay -c` and its kin.
const Dict& listing(Context& context, Kind kind);
/// None when it does not exist. Throws when LVM could not list everything, so that this is not known.
Value find(Context& context, Kind kind, const std::string& name);

/// Of a thin volume, `group` is GROUP/POOL.
std::string path_of(const std::string& group, const std::string& name);

// Each returns what Salt's function of the same name does, and throws when the program fails.
Value pvcreate(Context& context, const Arguments& args);
Value pvremove(Context& context, const Arguments& args);
Value vgcreate(Context& context, const Arguments& args);
Value vgextend(Context& context, const Arguments& args);
Value vgremove(Context& context, const Arguments& args);
Value lvcreate(Context& context, const Arguments& args);
Value lvremove(Context& context, const Arguments& args);
/// `name` is the volume's path.
Value lvresize(Context& context, const Arguments& args);

inline constexpr std::string_view force_doc = "Answer yes when LVM asks, as before it wipes a file system.";
inline constexpr std::string_view options_doc = "Long options of the program that creates it, without their dashes.";

/// From `size` to `force`, as lvm.lvcreate and lvm.lv_present take them.
Declaration<Arguments> with_volume_options(Declaration<Arguments> declaration);

}  // namespace brine::modules::lvm
