#include "modules/grains/edit.h"

#include <algorithm>

#include "base/aliasing.h"
#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "function/daemon.h"
#include "modules/grains/load.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace {

bool is_container(const Value& value) { return value.is_dict() || value.is_list(); }

/// Puts `value` under the key `step` of `parent`, which lies at `parent_path`, and returns what `parent` becomes.
Value with_child(Value parent, const std::string& parent_path, const std::string& step, const Value& value,
                 const GrainEdit& edit) {
  const Value child = Dict{{step, value}};
  if (parent.is_dict()) {
    if (value.is_none() && edit.destructive) {
      parent.edit_dict().erase(step);
    } else {
      parent.edit_dict().set(step, value);
    }
    return parent;
  }
  if (parent.is_list()) {
    List& items = parent.edit_list();
    const auto found = std::find_if(items.begin(), items.end(), [&](const Value& item) {
      return item == Value(step) || (item.is_dict() && item.as_dict().contains(step));
    });
    if (found == items.end()) {
      items.push_back(child);
    } else {
      *found = found->is_dict() ? with_child(*found, parent_path, step, value, edit) : child;
    }
    return parent;
  }
  if (parent == Value(step) || parent.is_none() || edit.force) return child;
  throw Error(
      "The key '{}' value is '{}', which is different from the provided key '{}'. Use 'force=True' to overwrite.",
      parent_path, parent, step);
}

}  // namespace

void store_grains(Context& context, const Dict& changed, bool destructive, bool refresh_pillar) {
  const std::string path = os::real_path(grains_file_path(context.config()));
  os::make_directories(os::dir_name(path));
  os::make_directories(context.config().text("cachedir"), {.mode = 0700});
  const auto lock = os::lock_file(os::join_path(context.config().text("cachedir"), "grains.lock"), true);

  Dict stored = read_grains_file(context.config());
  Dict& live = aliased_dict(context.grains());  // a template that is being rendered sees them too
  for (const auto& [name, value] : changed) {
    if (context.config().get("grains").as_dict().find_entry(name)) {
      log::warning("The grain '{}' is also in the minion's configuration, which wins when grains are next read", name);
    }
    for (Dict* grains : {&stored, &live}) {
      if (value.is_none() && destructive) {
        grains->erase_key(name);
      } else {
        grains->set(name, value.deep_copy());
      }
    }
  }
  os::write_file(path, formats::write_yaml(stored));
  if (DaemonData* daemon = context.services().daemon_data) daemon->refresh_grains(refresh_pillar);
}

Dict edited_grain(const Value& grains, const GrainEdit& edit) {
  const Value* old = traverse(grains, edit.path, edit.delimiter);
  const bool removes = edit.value.is_none() && edit.destructive;
  if (old ? *old == edit.value && !removes : removes) return {};
  if (old && !old->is_none() && !edit.force) {
    if (is_container(*old)) {
      throw Error("The key '{}' exists but is a dict or a list. Use 'force=True' to overwrite.", edit.path);
    }
    if (is_container(edit.value)) {
      throw Error("The key '{}' exists and the given value is a dict or a list. Use 'force=True' to overwrite.",
                  edit.path);
    }
  }
  Strings steps = split(edit.path, edit.delimiter);
  Value value = edit.value;
  while (steps.size() > 1) {
    const std::string step = steps.back();
    steps.pop_back();
    const std::string parent_path = join(steps, edit.delimiter);
    const Value* parent = traverse(grains, parent_path, edit.delimiter);
    value = with_child(parent ? *parent : Dict(), parent_path, step, value, edit);
  }
  return {{steps.front(), value}};
}

}  // namespace brine::modules
