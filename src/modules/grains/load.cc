#include "modules/grains/load.h"

#include "base/data.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/version.h"
#include "formats/yaml.h"
#include "modules/catalog.h"
#include "modules/grains/detect.h"
#include "os/accounts.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"
#include "python/attachment.h"
#include "python/folders.h"

namespace brine::modules {
namespace {

/// A number that stays the same for an id, as database replicas need: the low 31 bits of its SHA-256.
std::int64_t server_id(const std::string& id) {
  const std::string hash = hex_digest("sha256", id);
  return parse_int(hash.substr(hash.size() - 8), 16).value_or(0) & 0x7fffffff;
}

Value locale_info() {
  const Strings parts = split(os::get_env("LC_ALL").value_or(os::get_env("LANG").value_or("C")), ".", 1);
  return Dict{{"defaultlanguage", parts[0] == "C" ? "en_US" : parts[0]},
              {"defaultencoding", parts.size() == 2 ? parts[1] : "UTF-8"},
              {"detectedencoding", "utf-8"},
              {"timezone", os::format_time(os::unix_time(), "%Z")}};
}

void add_process_grains(Dict& grains, const config::Config& config) {
  const auto user = os::find_user(os::current_uid());
  const auto group = os::find_group(os::current_gid());
  const std::string path = os::get_env("PATH").value_or("");
  grains.update({{"id", config.get("id")},
                 {"server_id", server_id(config.text("id"))},
                 {"master", config.get("master")},
                 {"saltversion", fmt::format("{}.{}", salt_major_version, salt_minor_version)},
                 {"saltversioninfo", List{salt_major_version, salt_minor_version}},
                 {"brineversion", brine_version()},
                 // There may be no Python, but trees test this to choose between python-* and python3-* packages.
                 {"pythonversion", List{3, 11, 0, "final", 0}},
                 {"saltpath", os::dir_name(os::executable_path())},
                 {"cwd", os::current_directory()},
                 {"path", path},
                 {"systempath", split(path, ":")},
                 {"shell", os::get_env("SHELL").value_or("/bin/sh")},
                 {"locale_info", locale_info()},
                 {"pid", os::process_id()},
                 {"uid", os::current_uid()},
                 {"gid", os::current_gid()},
                 {"username", user ? user->name : std::to_string(os::current_uid())},
                 {"groupname", group ? group->name : std::to_string(os::current_gid())}});
}

Dict detect(const config::Config& config) {
  Dict grains;
  add_process_grains(grains, config);
  if (const auto python = os::which(config.text("python_executable"))) grains.set("pythonexecutable", *python);
  add_machine_grains(grains);
  add_distribution_grains(grains);
  add_network_grains(grains);
  for (const std::string& pattern : to_strings(config.get("grains_blacklist"))) {
    for (const std::string& name : grains.key_names()) {
      if (glob_match(pattern, name)) grains.erase(name);
    }
  }
  return grains;
}

}  // namespace

std::string grains_file_path(const config::Config& config) {
  const std::string folder = config.text("config_dir");
  return os::join_path(folder.empty() ? config::default_folder() : folder, "grains");
}

Dict read_grains_file(const config::Config& config) {
  const std::string path = grains_file_path(config);
  const Value document = formats::parse_yaml_file(os::read_file_if_exists(path).value_or(""), path);
  if (document.is_none()) return {};
  if (!document.is_dict()) throw Error(document.pos(), "the grains file must hold lines of 'name: value'");
  return document.as_dict();
}

Value load_grains(const config::Config& config) {
  Dict grains = detect(config);
  const Dict from_file = read_grains_file(config);
  const Dict from_settings = config.get("grains").deep_copy().as_dict();
  const bool deep = config.flag("grains_deep_merge");
  for (const auto& [name, value] : from_settings) {
    const Dict::Entry* other = from_file.find_entry(name);
    if (!other || other->value == value || (deep && value.is_dict())) continue;
    log::warning("The grain '{}' is set at {} and at {}; the first wins", name, to_string(name.pos()),
                 to_string(other->key.pos()));
  }
  const auto add = [deep](Dict& target, const Dict& layer) { deep ? merge_into(target, layer) : target.update(layer); };
  const auto with_static = [&](Dict found) {
    add(found, from_file);
    add(found, from_settings);
    return found;
  };
  if (python::code_folders(config, "grains", python::reads_roots(config)).empty())
    return with_static(std::move(grains));
  Context context(config, {.registry = &catalog()});
  context.set_grains(with_static(grains));
  const List layers = python::Attachment(context).grains();
  for (const Value& layer : layers) add(grains, layer.as_dict());
  return with_static(std::move(grains));
}

}  // namespace brine::modules
