#include <algorithm>

#include "base/regex.h"
#include "function/registry.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/text_file.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct LogrotateArgs {
  std::string name;
  std::string key;
  Value value;
  Value setting;
  std::string file = "/etc/logrotate.conf";
};

using A = LogrotateArgs;

struct Directive {
  std::string name;
  Value value;  // True when it takes none; the lines of a script
  std::size_t first_line = 0;
  std::size_t end_line = 0;
};

/// The settings for some logs or, without `logs`, those of the whole file.
struct Block {
  Strings logs;
  std::vector<Directive> directives;
  std::size_t closing_line = 0;

  Dict values() const {
    Dict by_name;
    for (const Directive& directive : directives) by_name.set(directive.name, directive.value);
    return by_name;
  }
};

Value number_if_whole(const Value& value) {
  const auto number = value.is_string() ? parse_int(value.str()) : std::nullopt;
  // The 0 of a mode matters.
  return number && std::to_string(*number) == value.str() ? Value(*number) : value;
}

bool is_script(const std::string& name) {
  return contains(Strings{"prerotate", "postrotate", "firstaction", "lastaction", "preremove"}, name);
}

/// The file's own block comes first.
std::vector<Block> parse_blocks(const Strings& lines) {
  static const Regex setting(R"(([A-Za-z]+)(?:[\s=]+(.*))?)");
  std::vector<Block> blocks(1);
  std::size_t open = 0;
  Strings logs;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = strip(lines[i]);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with('}')) {
      blocks[std::exchange(open, 0)].closing_line = i;
    } else if (const auto match = setting.full_match(line); match && !line.ends_with('{')) {
      Directive directive{std::string((*match)[1]), true, i};
      if (!(*match)[2].empty()) directive.value = number_if_whole(join(split_words((*match)[2]), " "));
      if (is_script(directive.name)) {
        Strings script;
        while (++i < lines.size() && strip(lines[i]) != "endscript") script.emplace_back(strip(lines[i]));
        directive.value = script;
      }
      directive.end_line = std::min(i + 1, lines.size());
      blocks[open].directives.push_back(std::move(directive));
    } else {
      extend(logs, shell_split(line.substr(0, line.find('{'))));
      if (!contains(line, "{")) continue;
      blocks.push_back({std::exchange(logs, {}), {}, i});
      open = contains(line, "}") ? 0 : blocks.size() - 1;
    }
  }
  return blocks;
}

/// Without the leftovers of editors and package managers, which logrotate passes over.
Strings included_files(const Block& top) {
  static const Regex taboo(R"((,v|~|\.(bak|cfsaved|disabled|dpkg-\w+|rpm(new|orig|save)|swp|ucf-\w+))$|^\.)");
  Strings files;
  for (const Directive& directive : top.directives) {
    if (directive.name != "include") continue;
    const std::string path = directive.value.str();
    if (!os::is_directory(path)) files.push_back(path);
    for (const std::string& name : os::is_directory(path) ? os::list_directory(path) : Strings{}) {
      if (!taboo.search(name) && os::is_file(os::join_path(path, name))) files.push_back(os::join_path(path, name));
    }
  }
  return files;
}

Dict values_of(const std::vector<Block>& blocks) {
  Dict values = blocks.front().values();
  for (const Block& block : blocks) {
    for (const std::string& log : block.logs) values.set(log, block.values());
  }
  return values;
}

struct Configuration {
  Dict values;
  Dict files;  // by key, the included file that has the last word on it
};

Configuration read_configuration(const std::string& path) {
  if (!os::is_file(path)) throw Unavailable("{} does not exist: install logrotate", path);
  const std::vector<Block> blocks = parse_blocks(TextLines::read(path).lines);
  Configuration found{values_of(blocks), {}};
  Dict keys_by_file;
  for (const std::string& file : included_files(blocks.front())) {
    const Dict values = values_of(parse_blocks(TextLines::read(file).lines));
    found.values.update(values);
    for (const std::string& key : values.key_names()) found.files.set(key, file);
    keys_by_file.set(os::base_name(file), values.key_names());
  }
  if (found.values.contains("include")) found.values.set("include files", keys_by_file);
  return found;
}

Value or_false(const Value& value) { return value.is_none() ? Value(false) : value; }

/// None of them for False, which removes a directive.
Strings lines_for(const std::string& name, const Value& value, const std::string& indent) {
  if (!Regex("[A-Za-z]+").full_match(name)) throw Error("'{}' is no directive of logrotate", name);
  if (value.is_bool() || value == Value("")) return value.truthy() ? Strings{indent + name} : Strings{};
  if (!is_script(name)) return {fmt::format("{}{} {}", indent, name, single_line(value.str(), "value"))};
  Strings lines{indent + name};
  for (const Value& line : value.as_list())
    lines.push_back(indent + indent + single_line(line.str(), "line of a script"));
  lines.push_back(indent + "endscript");
  return lines;
}

/// In the place of the last directive of that name, or else at `line`. Nothing else in the file changes.
void put_directive(Strings& lines, const Block& block, const std::string& name, const Value& value, std::size_t line) {
  std::string indent = block.logs.empty() ? "" : "    ";
  if (!block.directives.empty()) {
    const std::string& model = lines[block.directives.back().first_line];
    indent = model.substr(0, model.size() - lstrip(model).size());
  }
  const auto at = [&](std::size_t number) { return lines.begin() + static_cast<std::ptrdiff_t>(number); };
  Strings fresh = lines_for(name, value, indent);
  const bool removes = fresh.empty();
  for (auto old = block.directives.rbegin(); old != block.directives.rend(); ++old) {
    if (old->name != name || (fresh.empty() && !removes)) continue;
    lines.insert(lines.erase(at(old->first_line), at(old->end_line)), fresh.begin(), fresh.end());
    fresh.clear();
  }
  if (!fresh.empty()) lines.insert(at(line), fresh.begin(), fresh.end());
}

Value write_setting(Context&, const A& args) {
  const Configuration configuration = read_configuration(args.file);
  const Value& now = configuration.values.get(args.key);
  if (!now.is_none() && now.is_dict() == args.setting.is_none())
    throw Error("{} is {}", args.key,
                now.is_dict() ? "a block, so `setting` is needed" : "no block, so it takes no `setting`");
  const std::string path = configuration.files.contains(args.key) ? configuration.files.get(args.key).str() : args.file;
  TextLines file = TextLines::read(path);
  if (args.setting.is_none()) {
    put_directive(file.lines, parse_blocks(file.lines).front(), args.key, args.value, 0);
  } else {
    const bool needs_quotes = contains(single_line(args.key, "log"), " ");
    if (now.is_none()) extend(file.lines, {(needs_quotes ? "\"" + args.key + "\"" : args.key) + " {", "}"});
    const std::vector<Block> blocks = parse_blocks(file.lines);
    const auto block = std::find_if(blocks.rbegin(), blocks.rend(),
                                    [&](const Block& other) { return contains(other.logs, args.key); });
    if (block == blocks.rend() || !lstrip(file.lines[block->closing_line]).starts_with('}'))
      throw Error("Cannot edit the block for {} in {}: its '}}' must start a line", args.key, path);
    put_directive(file.lines, *block, args.value.str(), args.setting, block->closing_line);
  }
  rewrite_file(path, file.text());
  return true;
}

Value show_conf(Context&, const A& args) { return read_configuration(args.file).values; }

Value get(Context&, const A& args) {
  const Value found = read_configuration(args.file).values.get(args.key);
  return or_false(args.value.truthy() ? found[args.value.str()] : found);
}

Plan set_state(Context& context, const A& args) {
  const bool in_block = !args.setting.is_none();
  const Value given = number_if_whole(in_block ? args.setting : args.value);
  const Value wanted = given == Value("") ? Value(false) : given;
  const std::string subject =
      in_block ? fmt::format("Block '{}' command '{}'", args.key, args.value) : fmt::format("Command '{}'", args.key);
  const std::string would = fmt::format("{} will be set to value: {}", subject, wanted);
  return plan_with_tool(context, {.would = would}, [&context, &args, in_block, wanted, subject, would] {
    const Value now = get(context, {.key = args.key, .value = in_block ? args.value : Value(), .file = args.file});
    // To Python, 0 is False and 1 is True.
    if (now == wanted && now.is_bool() == wanted.is_bool())
      return Plan::nothing(fmt::format("{} already has value: {}", subject, wanted));
    return plan_of({would,
                    fmt::format("Set {}{} value: {}", to_lower(subject.substr(0, 1)), subject.substr(1), wanted),
                    {{"old", now}, {"new", wanted}},
                    [&context, &args] { write_setting(context, args); }});
  });
}

constexpr std::string_view key_doc = "A directive, or the log of a block.";
constexpr std::string_view file_doc = "The main file.";

Declaration<A> with_setting(Declaration<A> declaration) {
  return declaration.required("key", &A::key, key_doc)
      .required("value", &A::value, "The directive's value; for a block, the name of one of its directives.")
      .optional("setting", &A::setting, "For a block, that directive's value. False removes one.")
      .optional("conf_file", &A::file, file_doc);
}

}  // namespace

void declare_logrotate(Module& module) {
  with_setting(module.state("logrotate.set", &set_state, "Give a directive of logrotate its value.")
                   .required("name", &A::name, "Any name."))
      .example("wtmp:\n  logrotate.set:\n    - key: /var/log/wtmp\n    - value: rotate\n    - setting: 2");
  with_setting(module.function("logrotate.set", &write_setting, "Set a directive, in whichever file has it."))
      .example("salt '*' logrotate.set rotate 8");
  module.function("logrotate.get", &get, "Return a directive or a block; False when there is none.")
      .required("key", &A::key, key_doc)
      .optional("value", &A::value, "For a block, one of its directives.")
      .optional("conf_file", &A::file, file_doc)
      .example("salt '*' logrotate.get /var/log/wtmp rotate");
  module.function("logrotate.show_conf", &show_conf, "Return the whole configuration.")
      .optional("conf_file", &A::file, file_doc)
      .example("salt '*' logrotate.show_conf");
}

}  // namespace brine::modules
