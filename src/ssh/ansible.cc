#include <algorithm>
#include <map>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "config/settings.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"
#include "ssh/roster.h"

namespace brine::ssh {
namespace {

constexpr int deepest_group = 64;

/// Ansible's variables, and the roster's options that they become.
constexpr std::string_view option_names =
    "host=host ssh_host=host port=port ssh_port=port user=user ssh_user=user password=passwd ssh_pass=passwd "
    "private_key_file=priv ssh_private_key_file=priv become=sudo sudo=sudo become_user=sudo_user sudo_user=sudo_user";

struct Group {
  Strings hosts;
  Strings children;
  Dict variables;
};

struct Inventory {
  std::map<std::string, Group> groups;
  Dict hosts;  // the variables of each
};

const Dict& dict_of(const Value& value) {
  static const Dict* const none = new Dict();
  return value.is_none() ? *none : value.as_dict();
}

/// web[01:03] and db-[a:c], each with an optional step.
Strings expand_ranges(const std::string& pattern) {
  constexpr std::int64_t widest_range = 100'000;
  const std::size_t open = pattern.find('[');
  const std::size_t close = pattern.find(']', open);
  if (close == std::string::npos) return {pattern};
  const Strings bounds = split(pattern.substr(open + 1, close - open - 1), ":");
  const bool has_letters = bounds.size() > 1 && bounds[0].size() == 1 && bounds[1].size() == 1 && !parse_int(bounds[0]);
  const auto bound = [&](std::size_t index) -> std::int64_t {
    return has_letters ? static_cast<unsigned char>(bounds[index][0]) : parse_int(bounds[index]).value_or(-1);
  };
  const std::int64_t step = bounds.size() == 3 ? parse_int(bounds[2]).value_or(0) : 1;
  if (bounds.size() < 2 || bounds.size() > 3 || bound(0) < 0 || bound(1) < bound(0) || bound(1) > widest_range ||
      step < 1 || step > widest_range) {
    throw Error("'{}' has no valid range, such as [01:20] or [a:f]", pattern);
  }
  Strings names;
  for (std::int64_t item = bound(0); item <= bound(1); item += step) {
    const std::string part =
        has_letters ? std::string(1, static_cast<char>(item)) : fmt::format("{:0{}}", item, bounds[0].size());
    for (const std::string& rest : expand_ranges(pattern.substr(close + 1)))
      names.push_back(fmt::format("{}{}{}", pattern.substr(0, open), part, rest));
  }
  return names;
}

void add_hosts(Inventory& inventory, const std::string& group, const std::string& pattern, const Dict& variables) {
  for (const std::string& written : expand_ranges(pattern)) {
    const Strings parts = split(written, ":");
    const bool has_port = parts.size() == 2;
    const std::string& name = has_port ? parts[0] : written;
    Dict own = dict_of(inventory.hosts.get(name));
    if (has_port) own.set("ansible_port", parts[1]);
    own.update(variables);
    inventory.hosts.set(name, std::move(own));
    inventory.groups[group].hosts.push_back(name);
  }
}

void add_assignment(Dict& variables, const std::string& text) {
  const Strings sides = split(text, "=", 1);
  if (sides.size() != 2) throw Error("a variable is written as name=value");
  std::string_view value = strip(sides[1]);
  if (value.size() > 1 && value.front() == value.back() && (value.front() == '"' || value.front() == '\''))
    value = value.substr(1, value.size() - 2);
  variables.set(strip(sides[0]), value);
}

void add_ini_line(Inventory& inventory, const Strings& section, std::string_view line) {
  Group& group = inventory.groups[section[0]];
  const std::string kind = section.size() > 1 ? section[1] : "hosts";
  if (kind == "vars") return add_assignment(group.variables, std::string(line));
  if (kind == "children") return group.children.push_back(split_words(line).front());
  if (kind != "hosts") throw Error("a section cannot be of the kind '{}'", kind);
  const Strings words = shell_split(line);
  Dict variables;
  for (std::size_t index = 1; index < words.size() && !words[index].starts_with('#'); ++index)
    add_assignment(variables, words[index]);
  add_hosts(inventory, section[0], words.at(0), variables);
}

Inventory read_ini(const std::string& text, const std::string& path) {
  Inventory inventory;
  Strings section{"ungrouped"};
  int number = 0;
  for (const std::string& written : split_lines(text)) {
    ++number;
    const std::string_view line = strip(written);
    if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
    try {
      if (line.starts_with('[')) {
        section = split(line.substr(1, line.find(']') - 1), ":");
      } else {
        add_ini_line(inventory, section, line);
      }
    } catch (const Error& error) {
      throw Error("{}:{}: {}", path, number, error.message());
    }
  }
  return inventory;
}

/// Takes both the YAML form, in which hosts and children are dicts, and a program's, in which they are lists.
void add_group(Inventory& inventory, const std::string& name, const Value& written) {
  const Value& hosts = written.is_list() ? written : written["hosts"];
  for (const std::string& host : hosts.is_dict() ? hosts.as_dict().key_names() : to_strings(hosts))
    add_hosts(inventory, name, host, dict_of(hosts[host]));
  inventory.groups[name].variables.update(dict_of(written["vars"]));
  const Value& children = written["children"];
  for (const std::string& child : children.is_dict() ? children.as_dict().key_names() : to_strings(children)) {
    inventory.groups[name].children.push_back(child);
    add_group(inventory, child, children[child]);
  }
}

Inventory read_document(const Value& document) {
  Inventory inventory;
  for (const auto& [name, group] : dict_of(document)) {
    if (name != "_meta") add_group(inventory, name.str(), group);
  }
  for (auto& [name, variables] : inventory.hosts)
    variables.edit_dict().update(dict_of(document["_meta"]["hostvars"][name.str()]));
  return inventory;
}

Inventory read_inventory(const std::string& path) {
  const std::string text = decode_text(os::read_file(path), path);
  if (const std::string program = os::real_path(path); text.starts_with("#!") && os::which(program)) {
    const os::CommandResult listed = os::run({.argv = {program, "--list"}});
    if (listed.status != 0) throw Error("The inventory {} failed: {}", path, strip(listed.err));
    return read_document(formats::parse_json(listed.out));
  }
  for (const std::string& written : split_lines(text)) {
    const std::string_view line = strip(written);
    if (line.empty() || line.starts_with('#')) continue;
    if (line != "---" && !line.ends_with(':') && !line.starts_with('{')) break;
    return read_document(formats::parse_yaml_file(text, path));
  }
  return read_ini(text, path);
}

/// What group_vars or host_vars holds for a name: one file, or a folder of them.
Dict variables_in(const std::string& folder, const std::string& name) {
  const std::string stem = os::join_path(folder, name);
  Strings files{stem, stem + ".yml", stem + ".yaml", stem + ".json"};
  for (const std::string& file : os::is_directory(stem) ? os::list_directory(stem) : Strings()) {
    if (!file.starts_with('.') && !file.ends_with('~')) files.push_back(os::join_path(stem, file));
  }
  Dict variables;
  for (const std::string& file : files) {
    if (!os::is_file(file)) continue;
    std::string text = os::read_file(file);
    if (!text.starts_with("$ANSIBLE_VAULT")) variables.update(dict_of(formats::parse_yaml_file(std::move(text), file)));
  }
  return variables;
}

/// The hosts of a group and of all below it. `depths` learns how far down each group lies.
Strings members_of(Inventory& inventory, const std::string& name, int depth, std::map<std::string, int>& depths) {
  if (depth > deepest_group) throw Error("The group '{}' is its own child", name);
  depths[name] = std::max(depths[name], depth);
  const Group& group = inventory.groups[name];
  Strings members = group.hosts;
  for (const std::string& child : group.children) {
    for (std::string& host : members_of(inventory, child, depth + 1, depths)) members.push_back(std::move(host));
  }
  return members;
}

/// As in Salt, the variables that are not Ansible's own reach the host as settings, for `config.get`.
Dict entry_of(const Dict& variables) {
  Dict entry;
  for (const std::string& pair : split_words(option_names)) {
    const Strings names = split(pair, "=");
    if (const Value* value = variables.find("ansible_" + names[0])) entry.set(names[1], *value);
  }
  // These decide how a host is reached. Left in the entry, each gets the warning of an unknown option.
  for (const auto& [name, value] : variables) {
    const std::string text = name.str();
    if (glob_match("ansible_ssh_*_args", text) || text.starts_with("ansible_become_pass") ||
        (text == "ansible_connection" && value != "ssh")) {
      entry.set(name, value);
    }
  }
  Dict settings;
  for (const auto& [name, value] : variables) {
    if (!name.str().starts_with("ansible_") && !config::find_setting(config::Role::minion, name.str()))
      settings.set(name, value);
  }
  entry.set("minion_opts", std::move(settings));
  return entry;
}

}  // namespace

Roster read_ansible_inventory(const std::string& path) {
  Inventory inventory = read_inventory(path);
  const std::string folder = os::dir_name(os::real_path(path));
  inventory.groups["all"].hosts = inventory.hosts.key_names();

  Roster roster;
  std::map<std::string, int> depths;
  for (const auto& [name, group] : inventory.groups)
    roster.groups.set(name, members_of(inventory, name, name == "all" ? 0 : 1, depths));

  // A child's variables win over its parent's, and a host's own over all.
  Strings order = roster.groups.key_names();
  std::stable_sort(order.begin(), order.end(),
                   [&](const auto& left, const auto& right) { return depths[left] < depths[right]; });
  std::map<std::string, Dict> variables;
  for (const std::string& name : order) {
    Dict shared = inventory.groups[name].variables;
    shared.update(variables_in(os::join_path(folder, "group_vars"), name));
    for (const std::string& host : to_strings(roster.groups.get(name))) variables[host].update(shared);
  }
  for (const auto& [host, own] : inventory.hosts) {
    Dict& all = variables[host.str()];
    all.update(own.as_dict());
    all.update(variables_in(os::join_path(folder, "host_vars"), host.str()));
    roster.entries.set(host, entry_of(all));
  }
  return roster;
}

}  // namespace brine::ssh
