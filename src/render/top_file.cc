#include "render/top_file.h"

#include <algorithm>
#include <set>

#include "base/data.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "function/extensions.h"
#include "function/observer.h"
#include "os/files.h"
#include "os/process.h"
#include "render/file_sources.h"
#include "render/sls_files.h"

namespace brine::render {
namespace {

using Entries = std::vector<TopEntry>;

/// What the top file of one environment says, with the files that it includes.
struct EnvironmentTop {
  std::string saltenv;
  Entries entries{};
};

void refuse_typographic_quotes(const Value& name) {
  if (find_typographic_quote(name.str()) != 0) return;
  throw Error(name.pos(), "{} has a typographic quote, as pasted from a web page; use ' or \" instead", name);
}

Entries parse_entries(const std::string& saltenv, const Value& targets);

void parse_option(TopEntry& entry, const Value& name, const Value& value, bool& ignore_missing) {
  if (name == Value("match")) {
    entry.match_type = value.str();
  } else if (name == Value("order")) {
    entry.order = value.is_string() ? parse_int(value.as_string()).value_or(0) : value.as_int();
  } else if (name == Value("ignore_missing")) {
    ignore_missing = value.truthy();
  } else if (name == Value("subfilter")) {
    entry.subfilters = parse_entries(entry.saltenv, value);
  } else if (value.is_string()) {
    entry.assignments.push_back({name.str(), value, entry.target});  // an SLS of another environment
  } else {
    throw Error(name.pos(), "'{}' is neither an option of a top entry nor 'environment: sls'", name);
  }
}

TopEntry parse_entry(const std::string& saltenv, const Value& target, const Value& items) {
  refuse_typographic_quotes(target);
  if (items.is_dict()) throw Error(items.pos(), "the target '{}' must be followed by a list of SLS names", target);
  TopEntry entry{saltenv, target};
  bool ignore_missing = false;
  for (const Value& item : to_list(items)) {
    if (item.is_dict()) {
      for (const auto& [name, value] : item.as_dict()) parse_option(entry, name, value, ignore_missing);
    } else if (item.is_list()) {
      throw Error(item.pos(), "expected an SLS name, not a list");
    } else if (!item.is_none()) {
      refuse_typographic_quotes(item);
      entry.assignments.push_back({saltenv, item, target});
    }
  }
  for (Assignment& assignment : entry.assignments) assignment.ignore_missing = ignore_missing;
  return entry;
}

Entries parse_entries(const std::string& saltenv, const Value& targets) {
  if (targets.is_none()) return {};
  if (!targets.is_dict()) throw Error(targets.pos(), "the environment '{}' must map targets to SLS names", saltenv);
  Entries entries;
  for (const auto& [target, items] : targets.as_dict()) entries.push_back(parse_entry(saltenv, target, items));
  return entries;
}

std::string top_path(const config::Config& config) {
  const std::string path = config.text("state_top");
  return SaltUrl::parse(path, "").value_or(SaltUrl{"", path}).path;
}

/// Each old branch and tag has a copy of the top file, which must not redefine the groups of the current one.
bool keeps_first_groups(FileSource& files) { return files.master_settings().get("__has_git").truthy(); }

void add_groups(Dict& groups, const Dict& more, bool keeps_first) {
  for (const auto& [name, members] : more) {
    if (!keeps_first || groups.find_entry(name) == nullptr) groups.set(name, members);
  }
}

class TopReader {
 public:
  explicit TopReader(Context& context) : context_(context) {}

  EnvironmentTop read(const std::string& saltenv) {
    EnvironmentTop top{saltenv};
    const std::string path = top_path(context_.config());
    if (auto local_path = context_.files().fetch(saltenv, path)) {
      included_.clear();
      add_file(top, {.saltenv = saltenv, .path = path, .local_path = std::move(*local_path)});
    }
    return top;
  }

  Value nodegroups() const {
    Dict groups = nodegroups_;
    groups.update(context_.config().get("nodegroups").as_dict());
    return groups;
  }

 private:
  void add_file(EnvironmentTop& top, const Template& source) {
    const Value document = render_pipeline(context_, source);
    if (!document.truthy()) return;
    if (!document.is_dict()) throw Error(document.pos(), "a top file must map environments to their targets");
    for (const auto& [name, body] : document.as_dict()) {
      if (name == Value("nodegroups")) {
        if (!body.is_none())
          add_groups(nodegroups_, body.as_dict(), top.saltenv != "base" && keeps_first_groups(context_.files()));
      } else if (name != Value("include")) {
        for (TopEntry& entry : parse_entries(name.str(), body)) top.entries.push_back(std::move(entry));
      }
    }
    if (document["include"].is_none()) return;
    for (const Value& pattern : document["include"].as_list()) add_included(top, pattern);
  }

  void add_included(EnvironmentTop& top, const Value& pattern) {
    for (const std::string& name : expand_sls_pattern(context_.files(), top.saltenv, pattern.str())) {
      if (!included_.insert(name).second) continue;
      if (const auto source = find_sls(context_.files(), top.saltenv, name)) {
        add_file(top, *source);
      } else if (!has_glob_characters(name)) {
        throw Error(pattern.pos(), "the top file includes '{}', which is not in '{}'", name, top.saltenv);
      }
    }
  }

  Context& context_;
  Dict nodegroups_;
  std::set<std::string> included_;
};

/// As in Salt, the later of two top files has the whole say on a target.
void warn_of_dropped_files(const TopEntry& earlier, const TopEntry& later) {
  Strings dropped;
  for (const Assignment& old : earlier.assignments) {
    const auto is_same = [&](const Assignment& kept) { return kept.sls == old.sls && kept.saltenv == old.saltenv; };
    if (std::ranges::none_of(later.assignments, is_same)) dropped.push_back(old.sls.str());
  }
  if (dropped.empty()) return;
  log::warning("{}: the target '{}' of '{}' replaces the one in the top file at {}, so that one's {} is not applied",
               to_string(later.target.pos()), later.target, later.saltenv, to_string(earlier.target.pos()),
               join(dropped, ", "));
}

/// Keeps one entry for each environment and target, where it first stood.
class EntryList {
 public:
  enum class Repeat { replaces, adds };

  void add(const TopEntry& entry, Repeat repeat) {
    const Value key = Value::tuple({entry.saltenv, entry.target});
    const Dict::Entry* known = places_.find_entry(key);
    if (!known) {
      places_.set(key, entries_.size());
      entries_.push_back(entry);
    } else if (TopEntry& earlier = entries_[known->value.as_int()]; repeat == Repeat::replaces) {
      warn_of_dropped_files(earlier, entry);
      earlier = entry;
    } else {
      earlier.assignments.insert(earlier.assignments.end(), entry.assignments.begin(), entry.assignments.end());
    }
  }

  void add_environment(const EnvironmentTop& top, const std::string& saltenv) {
    for (const TopEntry& entry : top.entries) {
      if (entry.saltenv == saltenv) add(entry, Repeat::replaces);
    }
  }

  bool has_environment(const std::string& saltenv) const {
    return std::any_of(entries_.begin(), entries_.end(), [&](const auto& entry) { return entry.saltenv == saltenv; });
  }

  Entries take() { return std::move(entries_); }

 private:
  Entries entries_;
  Dict places_;
};

/// "base" first, then the others; `env_order` rearranges those that it names.
Strings environments_in_order(Context& context) {
  Strings ordered = to_strings(context.config().get("env_order"));
  Strings known = context.files().environments();
  known.insert(known.begin(), "base");
  std::erase_if(ordered, [&](const std::string& saltenv) { return !contains(known, saltenv); });
  for (const std::string& saltenv : known) {
    if (saltenv != "__env__" && !contains(ordered, saltenv)) ordered.push_back(saltenv);
  }
  return ordered;
}

const EnvironmentTop* find_top(const std::vector<EnvironmentTop>& tops, const std::string& saltenv) {
  const auto found = std::find_if(tops.begin(), tops.end(), [&](const auto& top) { return top.saltenv == saltenv; });
  return found == tops.end() ? nullptr : &*found;
}

Entries merge_state_tops(const std::vector<EnvironmentTop>& tops, const config::Config& config) {
  const std::string strategy = config.text("top_file_merging_strategy");
  EntryList merged;
  if (strategy == "merge") {
    // The base top file has the last word on every environment that it names.
    if (const EnvironmentTop* base = find_top(tops, "base")) {
      for (const TopEntry& entry : base->entries) merged.add(entry, EntryList::Repeat::replaces);
    }
    for (const EnvironmentTop& top : tops) {
      if (!merged.has_environment(top.saltenv)) merged.add_environment(top, top.saltenv);
    }
  } else if (strategy == "same") {
    const EnvironmentTop* fallback = find_top(tops, config.text("default_top"));
    for (const EnvironmentTop& top : tops) {
      merged.add_environment(top.entries.empty() && fallback ? *fallback : top, top.saltenv);
    }
  } else if (strategy == "merge_all") {
    for (const EnvironmentTop& top : tops) {
      for (const TopEntry& entry : top.entries) merged.add(entry, EntryList::Repeat::adds);
    }
  } else {
    throw Error("top_file_merging_strategy must be merge, same or merge_all, not '{}'", strategy);
  }
  return merged.take();
}

void match_entries(Context& context, const TopFile& top, const Entries& entries, TopMatches& matches) {
  static const Value unread;
  Observer* observer = context.services().observer;
  const std::string id = context.minion_id();
  for (const TopEntry& entry : entries) {
    std::optional<match::Target> target;
    try {
      target = parse_target(top, entry);
    } catch (Error& error) {
      error.note({}, "this entry of the top file matches no minion");
      log::error("{}", error.report());
      if (observer) observer->refused_target(error);
      matches.bad_targets.push_back(error);
      continue;
    }
    const match::Subject subject{id, target->reads_grains() ? context.grains() : unread,
                                 target->reads_pillar() ? context.pillar() : unread};
    const bool matched = target->matches(subject);
    if (observer) observer->tried(entry, *target, subject, matched);
    if (!matched) continue;
    matches.assignments.insert(matches.assignments.end(), entry.assignments.begin(), entry.assignments.end());
    match_entries(context, top, entry.subfilters, matches);
  }
}

/// The `nodegroups:` key and the indented lines under it, with all other lines blanked so that positions hold.
std::string nodegroups_block(std::string_view text) {
  std::string block;
  bool inside = false;
  bool after_tag = false;  // it may belong to the block or to what follows; the next line tells
  for (const std::string& line : split_lines(text)) {
    const bool indented = line.starts_with(' ') || line.starts_with('\t');
    const bool is_tag = line.starts_with('{');
    if (!line.empty() && !indented && !is_tag && !line.starts_with('#')) inside = line.starts_with("nodegroups:");
    after_tag = inside && (after_tag || is_tag);
    block += (inside && !is_tag ? (after_tag && indented ? "{%" : "") + line : "") + "\n";
  }
  return block;
}

/// Asks a program that speaks as Puppet's external node classifiers do.
Dict classes_of_node(const Value& command, const std::string& id) {
  constexpr double timeout_seconds = 50;
  if (id.starts_with('-')) throw Error("ext_nodes would take the id '{}' for an option", id);
  Strings argv = shell_split(command.as_string());
  argv.push_back(id);
  const os::CommandResult result = os::run({.argv = argv, .timeout_seconds = timeout_seconds});
  if (result.timed_out) throw Error("ext_nodes did not end within {} seconds", timeout_seconds);
  if (result.status != 0) throw Error("ext_nodes ended with status {}: {}", result.status, strip(result.err));
  const Value node = formats::parse_yaml(decode_text(result.out, "the output of ext_nodes"));
  const Value& classes = node["classes"];
  if ((node.truthy() && !node.is_dict()) || (classes.truthy() && !classes.is_dict() && !classes.is_list()))
    throw Error("ext_nodes must print a dictionary whose `classes` are a list or a dictionary");
  if (!classes.truthy()) return {};
  return {{node["environment"].is_none() ? "base" : node["environment"].str(),
           classes.is_dict() ? Value(classes.as_dict().key_names()) : classes}};
}

}  // namespace

TopFile read_state_top(Context& context) {
  const config::Config& config = context.config();
  const std::string chosen = config.text("saltenv");
  const std::string only = chosen.empty() ? config.text("state_top_saltenv") : chosen;
  TopReader reader(context);
  std::vector<EnvironmentTop> tops;
  const Strings environments = only.empty() ? environments_in_order(context) : Strings{only};
  if (environments.size() > 1) context.files().expect_in_each(environments, top_path(config));
  for (const std::string& saltenv : environments) tops.push_back(reader.read(saltenv));
  // The one top file that `state_top_saltenv` names speaks for every environment, as base's would.
  if (chosen.empty() && !only.empty() && config.text("top_file_merging_strategy") == "merge") tops[0].saltenv = "base";
  Entries entries = merge_state_tops(tops, config);
  if (!chosen.empty()) std::erase_if(entries, [&](const TopEntry& entry) { return entry.saltenv != chosen; });
  return {std::move(entries), reader.nodegroups()};
}

TopFile read_pillar_top(Context& context) {
  const config::Config& config = context.config();
  std::string only = config.text("pillarenv");
  if (only.empty() && config.text("pillar_source_merging_strategy") == "none") only = context.saltenv();
  const Strings environments = only.empty() ? environments_in_order(context) : Strings{only};

  TopReader reader(context);
  EntryList merged;
  for (const std::string& saltenv : environments) {
    for (const TopEntry& entry : reader.read(saltenv).entries) {
      if (only.empty() || entry.saltenv == only) merged.add(entry, EntryList::Repeat::replaces);
    }
  }
  Entries entries = merged.take();
  Strings sequence = to_strings(config.get("env_order"));
  for (const TopEntry& entry : entries) {
    if (!contains(sequence, entry.saltenv)) sequence.push_back(entry.saltenv);
  }
  const auto rank = [&](const TopEntry& entry) {
    return std::pair(std::find(sequence.begin(), sequence.end(), entry.saltenv), entry.order);
  };
  std::stable_sort(entries.begin(), entries.end(), [&](const auto& a, const auto& b) { return rank(a) < rank(b); });

  TopFile top{std::move(entries), reader.nodegroups()};
  const auto names_group = [](const TopEntry& entry) {
    return entry.match_type == "nodegroup" || contains(entry.target.str(), "N@");
  };
  if (std::any_of(top.entries.begin(), top.entries.end(), names_group)) {
    Value groups = all_nodegroups(config);
    groups.edit_dict().update(top.nodegroups.as_dict());
    top.nodegroups = groups;
  }
  return top;
}

match::Target parse_target(const TopFile& top, const TopEntry& entry) {
  return match::Target::parse(entry.target, entry.match_type, {.nodegroups = top.nodegroups});
}

Value external_tops(Context& context) {
  Dict assigned;
  for (const auto& [name, options] : context.config().get("master_tops").as_dict()) {
    Extensions* extensions = context.services().extensions;
    if (name == "ext_nodes" && (extensions == nullptr || !extensions->has("tops", "ext_nodes.top"))) {
      if (options.truthy()) merge_into(assigned, classes_of_node(options, context.minion_id()), true);
      continue;
    }
    if (extensions == nullptr) throw Error(name.pos(), "master_tops cannot be used here");
    const Dict minion{{"id", context.minion_id()}, {"grains", context.grains()}};
    const Value more =
        extensions->call(context, "tops", name.str() + ".top", {{}, {{"opts", minion}, {"grains", context.grains()}}});
    if (more.is_dict()) merge_into(assigned, more.as_dict(), true);
  }
  return assigned;
}

TopMatches match_top(Context& context, const TopFile& top) {
  TopMatches matches;
  match_entries(context, top, top.entries, matches);
  std::set<std::string> seen;
  std::erase_if(matches.assignments, [&](const Assignment& assignment) {
    return !seen.insert(assignment.saltenv + ":" + assignment.sls.str()).second;
  });
  return matches;
}

Value all_nodegroups(const config::Config& config) {
  const auto files = open_tree(config, Tree::states);
  Dict groups;
  for (const std::string& saltenv : files->environments()) {
    const auto path = files->fetch(saltenv, config.text("state_top"));
    if (!path) continue;
    const auto source = register_source(*path, nodegroups_block(decode_text(os::read_file(*path), *path)));
    if (const std::size_t tag = std::min(source->text.find("{{"), source->text.find("{%")); tag != std::string::npos) {
      throw Error(source->at(tag),
                  "the master reads the top file's nodegroups as plain YAML, so they cannot use Jinja");
    }
    const Value block = formats::parse_yaml(source->text, SourceMap::identity(*source))["nodegroups"];
    if (!block.is_none()) add_groups(groups, block.as_dict(), saltenv != "base" && keeps_first_groups(*files));
  }
  groups.update(config.get("nodegroups").as_dict());
  return groups;
}

}  // namespace brine::render
