#include "base/data.h"
#include "base/log.h"
#include "base/regex.h"
#include "function/registry.h"
#include "modules/shared/packaged_tool.h"
#include "modules/shared/text_file.h"

namespace brine::modules {
namespace {

struct AliasArgs {
  std::string name;
  Value targets;

  std::string target() const {
    const std::string text(strip(join(to_strings(targets), ", ")));
    if (text.empty()) throw Error("target can not be an empty string");
    return single_line(text, "target");
  }
};

using A = AliasArgs;

/// /etc/aliases, in which a line that starts with white space goes on with the entry before it.
class AliasFile {
 public:
  explicit AliasFile(Context& context) {
    const Value named = context.call("config.option", {{"aliases.file"}});
    path_ = named.truthy() ? named.str() : "/etc/aliases";
    file_ = TextLines::read(path_);
  }

  Dict targets() const {
    Dict found;
    for (const Entry& entry : entries()) {
      if (!found.contains(entry.name)) found.set(entry.name, entry.target);
    }
    return found;
  }

  /// The first entry keeps its place and its comment, and repeats go. An empty `target` removes them all.
  void set(const std::string& name, const std::string& target) {
    std::vector<Entry> old = entries();
    std::erase_if(old, [&](const Entry& entry) { return entry.name != name; });
    if (old.empty() && !target.empty()) file_.lines.push_back(name + ": " + target);
    for (std::size_t i = old.size(); i-- > 0;) {
      const bool stays = i == 0 && !target.empty();
      if (stays) file_.lines[old[i].lines.front()] = name + ": " + target + old[i].comment;
      for (std::size_t part = old[i].lines.size(); part-- > (stays ? 1U : 0U);)
        file_.lines.erase(file_.lines.begin() + static_cast<std::ptrdiff_t>(old[i].lines[part]));
    }
  }

  /// Returns what newaliases complained of. Mail is often set up after its aliases, so that is no failure.
  std::string save(Context& context) const {
    rewrite_file(path_, file_.text());
    if (!os::which("newaliases")) return "";
    const os::CommandResult result = attempt_change(context, tool({"newaliases"}));
    return result.status == 0 ? "" : "newaliases failed: " + complaint_of(result);
  }

 private:
  struct Entry {
    std::string name;
    std::string target;
    std::string comment;
    std::vector<std::size_t> lines;
  };

  std::vector<Entry> entries() const {
    static const Regex commented(R"(((?:"[^"]*"|.)*?)(\s+#.*)?)");
    static const Regex named(R"(("[^"]*"|[^\s:#][^:]*?)\s*:\s*(.*))");
    std::vector<Entry> found;
    for (std::size_t i = 0; i < file_.lines.size(); ++i) {
      const std::string& line = file_.lines[i];
      const auto parts = commented.full_match(line);
      if (!parts || strip(line).empty() || lstrip(line).starts_with('#')) continue;
      const std::string_view text = rstrip((*parts)[1]);
      if (const auto start = named.full_match(text)) {
        found.push_back({std::string((*start)[1]), std::string((*start)[2]), std::string((*parts)[2]), {i}});
      } else if (!found.empty() && text != lstrip(text)) {
        found.back().target += (found.back().target.empty() ? "" : " ") + std::string(lstrip(text));
        found.back().lines.push_back(i);
      }
    }
    return found;
  }

  std::string path_;
  TextLines file_;
};

bool is_set_to(const AliasFile& file, const A& args) { return file.targets().get(args.name) == Value(args.target()); }

AliasFile with_alias(AliasFile file, const A& args) {
  if (args.name.empty()) throw Error("alias can not be an empty string");
  file.set(single_line(args.name, "alias"), args.target());
  if (!is_set_to(file, args))
    throw Error("'{}: {}' would be read as another alias; quote it", args.name, args.target());
  return file;
}

Step saving(Context& context, const A& args, const AliasFile& file) {
  return {.changes = {{"alias", args.name}}, .forecast = Dict{}, .apply = [&context, file](Outcome& outcome) {
            if (std::string complaint = file.save(context); !complaint.empty())
              outcome.warnings.push_back(std::move(complaint));
          }};
}

Plan present(Context& context, const A& args) {
  const AliasFile file(context);
  if (is_set_to(file, args)) return Plan::nothing(fmt::format("Alias {} already present", args.name));
  return Plan::of(fmt::format("Alias {} -> {} is set to be added", args.name, args.targets),
                  fmt::format("Set email alias {} -> {}", args.name, args.targets),
                  saving(context, args, with_alias(file, args)));
}

Plan absent(Context& context, const A& args) {
  AliasFile file(context);
  if (!file.targets().contains(args.name)) return Plan::nothing(fmt::format("Alias {} already absent", args.name));
  file.set(args.name, "");
  return Plan::of(fmt::format("Alias {} is set to be removed", args.name), fmt::format("Removed alias {}", args.name),
                  saving(context, args, file));
}

template <Plan (*state)(Context&, const A&)>
Value performing(Context& context, const A& args) {
  const Outcome outcome = perform(state(context, args));
  if (outcome.result == false) throw Error("{}", outcome.comment);
  for (const std::string& warning : outcome.warnings) log::warning("{}", warning);
  return true;
}

Value list_aliases(Context& context, const NoArgs&) { return AliasFile(context).targets(); }
Value has_target(Context& context, const A& args) { return is_set_to(AliasFile(context), args); }

Value get_target(Context& context, const A& args) {
  const Dict targets = AliasFile(context).targets();
  return targets.contains(args.name) ? targets.get(args.name) : "";
}

constexpr std::string_view name_doc = "The local address.";
constexpr std::string_view target_doc = "Where its mail goes: one target, or a list.";

}  // namespace

void declare_alias(Module& module) {
  module.state("alias.present", &present, "Have a mail alias.")
      .required("name", &A::name, name_doc)
      .required("target", &A::targets, target_doc)
      .example("root:\n  alias.present:\n    - target: ops@example.com");
  module.state("alias.absent", &absent, "Remove a mail alias.")
      .required("name", &A::name, name_doc)
      .example("webmaster:\n  alias.absent");
}

void declare_aliases(Module& module) {
  const auto of_alias = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    return module.function(name, body, doc).required("alias", &A::name, name_doc).example(example);
  };
  module.function("aliases.list_aliases", &list_aliases, "Return the mail aliases.")
      .example("salt '*' aliases.list_aliases");
  of_alias("aliases.get_target", &get_target, "Return where an alias leads.", "salt '*' aliases.get_target root");
  of_alias("aliases.has_target", &has_target, "Return whether an alias leads there.",
           "salt '*' aliases.has_target root ops")
      .required("target", &A::targets, target_doc);
  of_alias("aliases.set_target", &performing<&present>, "Add or change an alias.",
           "salt '*' aliases.set_target root ops")
      .required("target", &A::targets, target_doc);
  of_alias("aliases.rm_alias", &performing<&absent>, "Remove an alias.", "salt '*' aliases.rm_alias webmaster");
}

}  // namespace brine::modules
