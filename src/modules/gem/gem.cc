// Ruby's gems: the states and the functions.

#include <algorithm>

#include "base/data.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/cmd/user_tool.h"
#include "modules/gem/version.h"
#include "modules/shared/ask_once.h"
#include "modules/shared/forecast.h"
#include "modules/shared/source.h"
#include "os/accounts.h"
#include "os/path.h"

namespace brine::modules {
namespace {

/// A word has the number -1, since it marks a pre-release and so comes before any number.
using Segments = std::vector<std::pair<std::int64_t, std::string>>;

Segments segments_of(std::string_view version) {
  static const Regex part("[0-9]+|[A-Za-z]+");
  const std::string text = replace_all(version, "-", ".pre.");
  Segments segments;
  for (const RegexMatch& match : part.find_all(text)) {
    const auto number = parse_int(match[0]);
    segments.emplace_back(number.value_or(-1), number ? "" : match[0]);
  }
  return segments;
}

int compare_segments(Segments left, Segments right) {
  const std::size_t size = std::max(left.size(), right.size());
  left.resize(size);
  right.resize(size);
  return left < right ? -1 : right < left ? 1 : 0;
}

Segments release_of(Segments segments) {
  segments.erase(std::ranges::find(segments, -1, &Segments::value_type::first), segments.end());
  return segments;
}

bool holds(const Segments& found, std::string_view comparison, const Segments& bound) {
  const int order = compare_segments(found, bound);
  if (comparison != "~>") {
    if (comparison == "!=") return order != 0;
    return order == 0 ? comparison.empty() || comparison.ends_with('=') : comparison.starts_with(order < 0 ? '<' : '>');
  }
  Segments limit = release_of(bound);
  if (limit.size() > 1) limit.pop_back();
  ++limit.back().first;
  return order >= 0 && compare_segments(release_of(found), limit) < 0;
}

}  // namespace

bool gem::meets(std::string_view version, std::string_view requirement) {
  static const Regex form(R"((~>|[<>!]=|[<>=]|)\s*(\d{1,18}(?:[.-][\w.-]*)?))");
  bool is_met = true;
  for (const std::string& clause : comma_list(requirement)) {
    const auto match = form.full_match(clause);
    if (!match) throw Error("'{}' is not a version of a gem, nor a range of them", requirement);
    is_met = is_met && holds(segments_of(version), (*match)[1], segments_of((*match)[2]));
  }
  return is_met;
}

namespace {

struct GemArgs {
  std::string name;
  Strings names;
  std::string ruby;
  std::string gem_bin;
  std::string user;
  std::string version;
  bool rdoc = false;
  bool ri = false;
  bool pre_releases = false;
  std::string proxy;
  std::string source;
};

/// Where RVM or rbenv lies, as Salt has them: in the user's home, or for root in /usr/local.
std::string manager_root(const GemArgs& args, const std::string& manager) {
  const auto user = args.user.empty() || args.user == "root" ? std::nullopt : os::find_user(args.user);
  return user ? os::join_path(user->home, "." + manager) : "/usr/local/" + manager;
}

os::Command gem_command(Context& context, const GemArgs& args, const Strings& arguments) {
  Strings argv{args.gem_bin.empty() ? "gem" : args.gem_bin};
  Dict env;
  if (args.gem_bin.empty()) {
    if (const auto rvm = os::which(manager_root(args, "rvm") + "/bin/rvm")) {
      argv = {*rvm, args.ruby.empty() ? "default" : operand(args.ruby, "Ruby"), "do", "gem"};
    } else if (const auto rbenv = os::which(manager_root(args, "rbenv") + "/bin/rbenv")) {
      argv = {*rbenv, "exec", "gem"};
      env.set("RBENV_ROOT", manager_root(args, "rbenv"));
      if (!args.ruby.empty()) env.set("RBENV_VERSION", args.ruby);
    } else if (!args.ruby.empty()) {
      log::warning("'ruby: {}' has no effect, because neither RVM nor rbenv is installed", args.ruby);
    }
  }
  extend(argv, arguments);
  return user_tool(context, {.user = args.user, .env = env}, argv, "ruby");
}

Strings ask_gem(Context& context, const GemArgs& args, const Strings& arguments) {
  const List question{"gem", args.gem_bin, args.ruby, identity_of(context, {.user = args.user}), arguments};
  return to_strings(ask_once(context, question, [&] {
    return split_lines(to_valid_utf8(ask_output(gem_command(context, args, arguments))));
  }));
}

Value change(Context& context, const os::Command& command) {
  return rstrip(to_valid_utf8(make_change(context, command)));
}

Value list(Context& context, const GemArgs& args) {
  static const Regex row(R"((\S+) \((.+)\))");
  const Regex pattern(args.name, {.ignore_case = true});
  Dict gems;
  for (const std::string& line : ask_gem(context, args, {"list"})) {
    const auto match = row.match(line);
    if (match && pattern.search((*match)[1])) gems.set((*match)[1], split((*match)[2], ", "));
  }
  return gems;
}

/// As they are listed: "1.0", "default: 1.0" or "1.0 x86_64-linux".
Strings versions_of(Context& context, const GemArgs& args) {
  for (const std::string& line : ask_gem(context, args, {"list"})) {
    if (line.starts_with(args.name + " (")) return split(strip(line.substr(args.name.size()), " ()"), ", ");
  }
  return {};
}

constexpr std::string_view default_mark = "default: ";

Strings with_gems(Strings arguments, const GemArgs& args) {
  for (const std::string& name : split_words(args.name + " " + join(args.names, " ")))
    arguments.push_back(operand(name, "gem"));
  return arguments;
}

Value install(Context& context, const GemArgs& args) {
  os::Command command = gem_command(context, args, with_gems({"install"}, args));
  if (!args.version.empty()) command.argv.push_back("--version=" + args.version);
  const std::string documents(strip(fmt::format("{},{}", args.rdoc ? "rdoc" : "", args.ri ? "ri" : ""), ","));
  command.argv.push_back(documents.empty() ? "--no-document" : "--document=" + documents);
  if (args.pre_releases) command.argv.emplace_back("--prerelease");
  if (!args.source.empty()) command.argv.push_back("--source=" + args.source);
  if (!args.proxy.empty()) {
    for (const char* variable : {"http_proxy", "https_proxy"}) command.env.emplace_back(variable, args.proxy);
  }
  return change(context, command);
}

Value uninstall(Context& context, const GemArgs& args) {
  return change(context, gem_command(context, args, with_gems({"uninstall", "--all", "--executables"}, args)));
}

Value update(Context& context, const GemArgs& args) {
  return change(context, gem_command(context, args, with_gems({"update"}, args)));
}

Value update_system(Context& context, const GemArgs& args) {
  Strings arguments{"update", "--system"};
  if (!args.version.empty()) arguments.push_back(operand(args.version, "version"));
  return change(context, gem_command(context, args, arguments));
}

Value version(Context& context, const GemArgs& args) {
  const Strings lines = ask_gem(context, args, {"--version"});
  return lines.empty() ? "" : lines.back();
}

Value list_upgrades(Context& context, const GemArgs& args) {
  static const Regex row(R"((\S+) \(\S+ < (\S+)\))");
  Dict latest;
  for (const std::string& line : ask_gem(context, args, {"outdated"})) {
    if (const auto match = row.search(line)) latest.set((*match)[1], (*match)[2]);
  }
  return latest;
}

Value list_sources(Context& context, const GemArgs& args) {
  Strings lines = ask_gem(context, args, {"sources"});
  std::erase_if(lines, [](const std::string& line) { return !contains(line, ":/"); });
  return lines;
}

/// As gem spells it, which may differ by a final slash.
std::optional<std::string> find_gem_source(Context& context, const GemArgs& args) {
  for (const std::string& source : to_strings(list_sources(context, args))) {
    if (rstrip(source, "/") == rstrip(args.name, "/")) return source;
  }
  return std::nullopt;
}

Value add_source(Context& context, const GemArgs& args) {
  return change(context, gem_command(context, args, {"sources", "--add=" + args.name}));
}

Value remove_source(Context& context, const GemArgs& args) {
  return change(context, gem_command(context, args,
                                     {"sources", "--remove=" + find_gem_source(context, args).value_or(args.name)}));
}

bool is_installed(Context& context, const GemArgs& args) {
  return std::ranges::any_of(versions_of(context, args), [&](const std::string& listed) {
    return args.version.empty() || gem::meets(split_words(replace_all(listed, default_mark, "")).at(0), args.version);
  });
}

Plan installed(Context& context, const GemArgs& args) {
  if (!args.version.empty()) gem::meets("0", args.version);
  // The gem that a file holds is listed by its own name.
  static const Regex file(R"((?:.*/)?(.+?)-(\d[\w.]*)(?:-[\w-]+)?\.gem)");
  GemArgs listed = args;
  if (const auto match = file.full_match(operand(args.name, "gem"))) {
    listed.name = (*match)[1];
    listed.version = (*match)[2];
  }
  const Change installation{fmt::format("The gem {} would have been installed", args.name),
                            "Gem was successfully installed",
                            {{args.name, "Installed"}},
                            [&context, &args] { install(context, args); }};
  return without_forecast(plan_with_tool(context, installation, [installation, listed, &context] {
    if (!is_installed(context, listed)) return plan_of(installation);
    const bool is_range = listed.version.find_first_of("<>") != std::string::npos;
    return Plan::nothing(is_range ? "Installed Gem meets version requirements." : "Gem is already installed.");
  }));
}

Plan removed(Context& context, const GemArgs& args) {
  const auto is_there = [&context, &args] {
    const Strings versions = versions_of(context, args);
    if (versions.size() == 1 && versions.front().starts_with(default_mark)) {
      throw Error("The gem {} is part of Ruby, and cannot be removed", args.name);
    }
    return !versions.empty();
  };
  return without_forecast(plan_absent(context, is_there, "Gem is not installed.",
                                      {fmt::format("The gem {} would have been removed", args.name),
                                       "Gem was successfully removed.",
                                       {{args.name, "Removed"}},
                                       [&context, &args] { uninstall(context, args); }}));
}

Plan source_added(Context& context, const GemArgs& args) {
  const std::string shown = without_credentials(args.name);
  const Change addition{fmt::format("The gem source {} would have been added.", shown),
                        "Gem source was successfully added.",
                        {{shown, "Installed"}},
                        [&context, &args] { add_source(context, args); }};
  return without_forecast(plan_with_tool(context, addition, [addition, &context, &args] {
    return find_gem_source(context, args) ? Plan::nothing("Gem source is already added.") : plan_of(addition);
  }));
}

Plan source_removed(Context& context, const GemArgs& args) {
  return without_forecast(plan_absent(context, [&context, &args] { return find_gem_source(context, args).has_value(); },
                                      "Gem source is already removed.",
                                      {"The gem source would have been removed.",
                                       "Gem source was successfully removed.",
                                       {{without_credentials(args.name), "Removed"}},
                                       [&context, &args] { remove_source(context, args); }}));
}

using A = GemArgs;

constexpr std::string_view ruby_doc = "The Ruby of RVM or rbenv.";
constexpr std::string_view user_doc = "The account that runs gem.";
constexpr std::string_view gem_bin_doc = "The path of gem.";
constexpr std::string_view names_doc = "Their names, as a list or separated by spaces.";

void with_ruby(Declaration<A> declaration, std::string_view user = "runas") {
  declaration.optional("ruby", &A::ruby, ruby_doc)
      .optional(user, &A::user, user_doc)
      .optional("gem_bin", &A::gem_bin, gem_bin_doc);
}

void with_install_options(Declaration<A> declaration, std::string_view user) {
  declaration.optional("ruby", &A::ruby, ruby_doc)
      .optional("gem_bin", &A::gem_bin, gem_bin_doc)
      .optional(user, &A::user, user_doc)
      .optional("version", &A::version, "A version, or a range such as `~> 2.1`.")
      .optional("rdoc", &A::rdoc, "Make its RDoc pages.")
      .optional("ri", &A::ri, "Make its ri pages.")
      .optional("pre_releases", &A::pre_releases, "Take pre-releases too.")
      .optional("proxy", &A::proxy, "The proxy.")
      .optional("source", &A::source, "A further source of gems.");
}

}  // namespace

void declare_gem(Module& module) {
  with_install_options(module.state("gem.installed", &installed, "Have a gem installed.")
                           .required("name", &A::name, "Its name, or its file."),
                       "user");
  with_ruby(module.state("gem.removed", &removed, "Have no version of a gem.").required("name", &A::name, "Its name."),
            "user");
  with_ruby(module.state("gem.sources_add", &source_added, "Have a source of gems.")
                .required("name", &A::name, "Its address."),
            "user");
  with_ruby(module.state("gem.sources_remove", &source_removed, "Have no such source.")
                .required("name", &A::name, "Its address."),
            "user");

  with_install_options(module.function("gem.install", &install, "Install gems.").required("gems", &A::names, names_doc),
                       "runas");
  with_ruby(module.function("gem.uninstall", &uninstall, "Remove every version of some gems.")
                .required("gems", &A::names, names_doc));
  with_ruby(module.function("gem.update", &update, "Update gems.").required("gems", &A::names, names_doc));
  with_ruby(module.function("gem.update_system", &update_system, "Update RubyGems itself.")
                .optional("version", &A::version, "To this version."));
  with_ruby(module.function("gem.version", &version, "Return the version of RubyGems."));
  with_ruby(module.function("gem.list", &list, "Return the versions of each installed gem.")
                .optional("prefix", &A::name, "Only those that match this pattern."));
  with_ruby(module.function("gem.list_upgrades", &list_upgrades, "Return the gems that have later versions."));
  with_ruby(module.function("gem.sources_list", &list_sources, "Return the sources of gems."));
  with_ruby(module.function("gem.sources_add", &add_source, "Add a source.")
                .required("source_uri", &A::name, "Its address."));
  with_ruby(module.function("gem.sources_remove", &remove_source, "Remove a source.")
                .required("source_uri", &A::name, "Its address."));
}

}  // namespace brine::modules
