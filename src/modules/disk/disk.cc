#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/tool.h"

namespace brine::modules {
namespace {

struct DiskArgs {
  std::string argument;
};

/// The rows of df by mount point, with its four numbers under the given names.
Dict free_space(const std::string& flags, const Strings& columns) {
  static const Regex row(R"(^(.+?)\s+([\d-]\S*)\s+([\d-]\S*)\s+([\d-]\S*)\s+(\d+%|-)\s+(/.*)$)", {.multiline = true});
  if (!strip(flags, "aiklhHP").empty()) throw Error("Invalid flag passed to disk: {}", flags);
  const std::string listing = to_valid_utf8(ask({"df", "-Pk" + flags}).out);
  Dict rows;
  for (const RegexMatch& match : row.find_all(listing)) {
    Dict facts{{"filesystem", match[1]}};
    for (std::size_t i = 0; i < columns.size(); ++i) facts.set(columns[i], match[i + 2]);
    rows.set(match[6], facts);
  }
  return rows;
}

Value usage(Context&, const DiskArgs& args) {
  return free_space(args.argument, {"1K-blocks", "used", "available", "capacity"});
}
Value inodeusage(Context&, const DiskArgs& args) {
  return free_space("i" + args.argument, {"inodes", "used", "free", "use"});
}

Value percent(Context& context, const DiskArgs& args) {
  const Value rows = usage(context, {});
  Dict shares;
  for (const auto& [point, facts] : rows.as_dict()) shares.set(point, facts["capacity"]);
  if (args.argument.empty()) return shares;
  if (shares.contains(args.argument)) return shares.get(args.argument);
  log::error("{} is not a mount point", args.argument);
  return Dict{};
}

}  // namespace

void declare_disk(Module& module) {
  const std::string_view flags_doc = "Letters of df's options, such as l for local.";
  module.function("disk.usage", &usage, "Return the space of each file system.")
      .optional("args", &DiskArgs::argument, flags_doc)
      .example("salt '*' disk.usage");
  module.function("disk.inodeusage", &inodeusage, "Return the inodes of each file system.")
      .optional("args", &DiskArgs::argument, flags_doc)
      .example("salt '*' disk.inodeusage");
  module.function("disk.percent", &percent, "Return how full each file system is.")
      .optional("args", &DiskArgs::argument, "Only this mount point.")
      .example("salt '*' disk.percent /var");
}

}  // namespace brine::modules
