#include "ssh/roster.h"

#include "base/data.h"
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "match/target.h"
#include "modules/local_trees.h"
#include "os/files.h"
#include "os/path.h"
#include "render/render.h"
#include "ssh/host.h"

namespace brine::ssh {
namespace {

Roster read_flat(const std::string& path, const config::Config& config) {
  const config::Config settings = modules::as_local_minion(config);
  modules::LocalTrees trees(settings);
  Context context(settings, trees.services());
  const Value document = render::render_pipeline(context, {.local_path = path});
  if (document.is_none()) return {};
  if (!document.is_dict()) throw Error(document.pos(), "The roster {} must map names to hosts", path);
  Roster roster;
  for (const auto& [id, entry] : document.as_dict()) {
    if (entry.is_sequence()) throw Error(entry.pos(), "'{}' must be an address, or lines of 'option: value'", id);
    roster.entries.set(id.str(), entry.is_dict() ? entry : Value(Dict{{"host", entry}}));
  }
  return roster;
}

/// Only the names are read here. What the file says of them is for ssh to apply.
void add_aliases(const std::string& path, Strings& aliases, int depth) {
  constexpr int deepest_include = 16;
  if (depth > deepest_include) throw Error("{} includes itself", path);
  for (const std::string& line : split_lines(os::read_file(path))) {
    const std::string_view content = strip(line);
    const std::size_t end = content.find_first_of(" \t=");
    const std::string keyword = to_lower(content.substr(0, end));
    if (end == std::string_view::npos || (keyword != "host" && keyword != "include")) continue;
    for (const std::string& word : shell_split(split(lstrip(content.substr(end), " \t="), " #").front())) {
      if (keyword == "include") {
        for (const std::string& file : os::glob_paths(os::join_path(expand_home("~/.ssh"), expand_home(word))))
          add_aliases(file, aliases, depth + 1);
      } else if (word.find_first_of("*?!") == std::string::npos) {
        aliases.push_back(word);
      }
    }
  }
}

Roster read_ssh_config(const config::Config& config) {
  const std::string chosen = expand_home(config.text(
      config.flag("ssh_config_file") ? config::SettingName("ssh_config_file") : config::SettingName("roster_file")));
  Strings aliases;
  add_aliases(chosen.empty() ? expand_home("~/.ssh/config") : chosen, aliases, 0);
  Dict entry{{"ssh_config_file", chosen}};
  // The file names the user, unless somebody has chosen another than Salt's default.
  if (config.text("ssh_user") == "root" && !config.get("roster_defaults")["user"].truthy()) entry.set("user", "");
  Roster roster;
  for (const std::string& alias : aliases) roster.entries.set(alias, entry);
  return roster;
}

Dict pick_listed(const Roster& roster, const Value& ids) {
  Dict picked;
  for (const std::string& item : comma_list(ids)) {
    for (const std::string& id : split_words(item)) {
      if (const Value* entry = roster.entries.find(id)) {
        picked.set(id, *entry);
      } else {
        log::warning("'{}' is not in the roster", id);
      }
    }
  }
  return picked;
}

/// `user@host` logs in as that user, to a host that need not be in the roster.
Dict pick_login(const Roster& roster, const std::string& login) {
  const std::size_t at = login.rfind('@');
  const std::string id = login.substr(at + 1);
  Dict entry = roster.entries.contains(id) ? roster.entries.get(id).as_dict() : Dict();
  entry.set("user", login.substr(0, at));
  return {{id, std::move(entry)}};
}

}  // namespace

Roster load_roster(const config::Config& config) {
  const std::string kind = config.text("roster");
  if (kind == "sshconfig") return read_ssh_config(config);
  if (kind != "flat" && kind != "ansible")
    throw Error("Brine does not support the roster '{}'; it has flat, sshconfig and ansible", kind);
  const bool is_chosen = config.flag("roster_file");
  const std::string path =
      is_chosen ? expand_home(config.text("roster_file")) : os::join_path(config.text("config_dir"), "roster");
  if (!os::status(path)) {
    if (is_chosen) throw Error("The roster {} does not exist", path);
    return {};
  }
  return kind == "flat" ? read_flat(path, config) : read_ansible_inventory(path);
}

Dict pick(const Roster& roster, const Value& target, const std::string& type, const config::Config& config) {
  if (type == "list") return pick_listed(roster, target);
  const std::string text = target.str();
  if (type == "nodegroup") {
    const Dict& groups = config.get("ssh_list_nodegroups").as_dict();
    if (!groups.contains(text))
      throw Error("'{}' is not in ssh_list_nodegroups", text).suggest(text, groups.key_names());
    return pick_listed(roster, groups.get(text));
  }
  if (type != "glob" && type != "pcre") throw Error("Over ssh, hosts are picked by name, and not by {}", type);
  if (type == "glob" && contains(text, "@") && !has_glob_characters(text) && !roster.entries.contains(text))
    return pick_login(roster, text);

  const match::Target pattern = match::Target::parse(text, type);
  const Value nothing = Dict();
  Dict picked;
  for (const auto& [id, entry] : roster.entries) {
    if (pattern.matches({id.as_string(), nothing, nothing})) picked.set(id, entry);
  }
  for (const auto& [name, ids] : roster.groups) {
    if (type == "glob" && glob_match(text, name.str())) picked.update(pick_listed(roster, ids));
  }
  return picked;
}

}  // namespace brine::ssh
