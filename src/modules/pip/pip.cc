#include "modules/pip/pip.h"

#include <algorithm>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "formats/json.h"
#include "modules/shared/ask_once.h"
#include "modules/shared/resource.h"
#include "modules/shared/source.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules::pip {
namespace {

constexpr std::string_view salt_scheme = "salt://";

Strings pip_program(const std::string& bin_env) {
  if (bin_env.empty()) return {"python3", "-m", "pip"};
  if (!os::is_directory(bin_env)) {
    if (contains(bin_env, "/") && !os::exists(bin_env)) {
      throw Unavailable("Could not find a pip binary: {} does not exist", bin_env);
    }
    return contains(os::base_name(bin_env), "python") ? Strings{bin_env, "-m", "pip"} : Strings{bin_env};
  }
  for (const char* python : {"python", "bin/python", "bin/python3"}) {
    if (const auto path = os::which(os::join_path(bin_env, python))) return {*path, "-m", "pip"};
  }
  throw Unavailable("Could not find a pip binary in virtualenv {}", bin_env);
}

os::Command pip_command(Context& context, const Environment& environment, const Strings& arguments) {
  os::Command command = user_tool(context, environment.session(), pip_program(environment.bin_env), "python3-pip");
  extend(command.argv, arguments);
  command.env.emplace_back("PIP_DISABLE_PIP_VERSION_CHECK", "1");
  if (os::is_directory(environment.bin_env)) command.env.emplace_back("VIRTUAL_ENV", environment.bin_env);
  return command;
}

void add_value(os::Command& command, const std::string& option, const std::string& value) {
  if (value.empty()) return;
  if (holds_credentials(value) || (option == "proxy" && contains(value, "@"))) {
    command.env.emplace_back("PIP_" + to_upper(replace_all(option, "-", "_")), value);
  } else {
    command.argv.push_back(fmt::format("--{}={}", option, value));
  }
}

void add_values(os::Command& command, const std::string& option, const Value& values) {
  const Strings items = values.truthy() ? comma_list(values) : Strings{};
  if (std::ranges::any_of(items, holds_credentials)) return add_value(command, option, join(items, " "));
  for (const std::string& item : items) add_value(command, option, item);
}

std::string proxy_of(const Context& context, const Value& given) {
  if (given.truthy()) return given.str();
  const config::Config& config = context.config();
  if (given.is_bool() || config.text("proxy_host").empty() || !config.flag("proxy_port")) return "";
  const bool logs_in = config.flag("proxy_username") && config.flag("proxy_password");
  const std::string login = logs_in ? config.text("proxy_username") + ":" + config.text("proxy_password") + "@" : "";
  return fmt::format("http://{}{}:{}", login, config.text("proxy_host"), config.text("proxy_port"));
}

void add_connection_options(Context& context, os::Command& command, const InstallOptions& options) {
  add_value(command, "proxy", proxy_of(context, options.proxy));
  if (options.timeout.value_or(0) > 0) add_value(command, "timeout", std::to_string(*options.timeout));
  add_value(command, "cert", options.cert);
  add_values(command, "trusted-host", options.trusted_host);
}

void add_index_options(os::Command& command, const InstallOptions& options) {
  add_values(command, "find-links", options.find_links);
  add_value(command, "index-url", options.index_url);
  add_value(command, "extra-index-url", options.extra_index_url);
  if (options.no_index) command.argv.emplace_back("--no-index");
}

void add_extra_arguments(os::Command& command, const List& arguments) {
  for (const Value& argument : arguments) {
    if (!argument.is_dict()) {
      command.argv.push_back(argument.str());
      continue;
    }
    for (const auto& [option, value] : argument.as_dict()) {
      if (value.is_dict() || value.is_sequence()) throw Error("Too many levels in: {}", option);
      extend(command.argv, {option.str(), value.str()});
    }
  }
}

/// What holds a password goes in as a requirements file, on the standard input.
void add_packages(os::Command& command, const std::vector<Requirement>& packages, const Strings& editables) {
  std::string secret_lines;
  for (const std::string& editable : editables) {
    if (holds_credentials(editable)) {
      secret_lines += "--editable " + single_line(editable, "address") + "\n";
    } else {
      add_value(command, "editable", editable);
    }
  }
  for (const Requirement& package : packages) {
    if (holds_credentials(package.text)) {
      secret_lines += single_line(package.text, "address") + "\n";
    } else {
      command.argv.push_back(package.text);
    }
  }
  if (secret_lines.empty()) return;
  command.input = secret_lines;
  add_value(command, "requirement", "/dev/stdin");
}

Strings items_of(const Value& value) { return value.truthy() ? comma_list(value) : Strings{}; }

std::string cached_file(Context& context, const InstallOptions& options, const std::string& url) {
  if (auto path = find_source(context, {.url = url, .saltenv = options.saltenv})) return std::move(*path);
  throw Error("pip requirements file '{}' not found", url);
}

Strings meaningful_lines(std::string_view text) {
  static const Regex comment(R"((^|\s)#.*)");
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  Strings lines;
  for (const std::string& line : split_lines(to_valid_utf8(text))) {
    const std::string bare(strip(comment.replace(line, "")));
    if (!bare.empty()) lines.push_back(bare);
  }
  return lines;
}

/// Copies of salt:// requirements files, and of those that they include, for a user who cannot read the cache.
class StagedFiles {
 public:
  StagedFiles(Context& context, const InstallOptions& options, os::Command& command)
      : context_(context), options_(options) {
    if (!command.user.empty()) reader_ = os::find_user(command.user).value().uid;
    for (const std::string& file : items_of(options.requirements)) {
      add_value(command, "requirement", file.starts_with(salt_scheme) ? stage(file) : file);
    }
  }

 private:
  static constexpr unsigned passable = 0711;

  std::string stage(const std::string& url) {
    static const Regex inclusion(R"((?:-[rc]\s*|--(?:requirement|constraint)[=\s]+)([^/\s][^:\s]*))");
    if (!folder_) os::set_attributes(folder_.emplace().path(), {.mode = passable});
    const Strings parts = split(url.substr(salt_scheme.size()), "?", 1);
    const std::string path = os::normalize_path("/" + parts.front());
    std::string copy = folder_->path() + path;
    if (os::exists(copy)) return copy;
    const std::string text = os::read_file(cached_file(context_, options_, url));
    os::make_directories(os::dir_name(copy), {.mode = passable});
    os::write_file(copy, text, {.mode = 0400, .uid = reader_});
    for (const std::string& line : meaningful_lines(text)) {
      const auto match = inclusion.full_match(line);
      if (!match) continue;
      const std::string included = os::normalize_path(os::join_path(os::dir_name(path), (*match)[1]));
      stage(fmt::format("salt:/{}{}", included, parts.size() > 1 ? "?" + parts.back() : ""));
    }
    return copy;
  }

  Context& context_;
  const InstallOptions& options_;
  std::optional<unsigned> reader_;
  std::optional<os::TemporaryDirectory> folder_;
};

Value ask_pip_once(Context& context, const Environment& environment, const Strings& arguments,
                   Value (*parse)(const std::string&)) {
  return ask_once(context, {"pip", environment.bin_env, identity_of(context, environment.session()), arguments},
                  [&] { return parse(ask_pip(context, environment, arguments)); });
}

/// pip writes its JSON on one line, and a plugin or a sitecustomize may write others.
List listed_packages(const std::string& output) {
  for (const std::string& line : split_lines(output)) {
    if (line.starts_with("[{") || line == "[]") return formats::parse_json(line).as_list();
  }
  throw Error("pip listed no packages; Brine needs pip 9 or later");
}

}  // namespace

Session Environment::session() const {
  if (env_vars.truthy() && !env_vars.is_dict()) throw Error("env_vars is not a dictionary");
  return {user, cwd, List{env, env_vars}};
}

std::string ask_pip(Context& context, const Environment& environment, const Strings& arguments) {
  const os::Command command = pip_command(context, environment, arguments);
  os::CommandResult result = os::run(command);
  if (result.status == 0) return std::move(result.out);
  if (contains(result.err, "No module named pip")) {
    throw Unavailable("{} has no pip: install python3-pip", command.argv.front());
  }
  throw Error("pip failed: {}", complaint_of(result));
}

Dict installed_packages(Context& context, const Environment& environment) {
  Strings arguments{"list", "--format=json"};
  if (!environment.target.empty()) arguments.push_back("--path=" + environment.target);
  const auto parse = [](const std::string& output) -> Value {
    Dict versions;
    for (const Value& package : listed_packages(output))
      versions.set(normal_name(package["name"].str()), package["version"]);
    return versions;
  };
  return ask_pip_once(context, environment, arguments, parse).as_dict();
}

Strings frozen_packages(Context& context, const Environment& environment) {
  const auto parse = [](const std::string& output) -> Value { return split_lines(to_valid_utf8(output)); };
  return to_strings(ask_pip_once(context, environment, {"freeze", "--all"}, parse));
}

Dict outdated_packages(Context& context, const Environment& environment) {
  const auto parse = [](const std::string& output) -> Value {
    Dict latest;
    for (const Value& package : listed_packages(output)) {
      latest.set(package["name"], fmt::format("{} [{}]", package["latest_version"], package["latest_filetype"]));
    }
    return latest;
  };
  return ask_pip_once(context, environment, {"list", "--outdated", "--format=json"}, parse).as_dict();
}

std::optional<Strings> available_versions(Context& context, const InstallOptions& options, const std::string& name) {
  os::Command command = pip_command(context, options, {"index", "versions", "--pre", operand(name, "package")});
  add_connection_options(context, command, options);
  add_index_options(command, options);
  const os::CommandResult result = os::run(command);
  if (contains(result.err, "unknown command")) return std::nullopt;
  static const Regex listing("Available versions: (.*)");
  const auto match = listing.search(result.out);
  if (!match && !contains(result.err, "No matching distribution")) throw Error("pip failed: {}", complaint_of(result));
  Strings versions = match ? comma_list((*match)[1]) : Strings{};
  std::ranges::sort(versions, [](const auto& left, const auto& right) { return compare_versions(left, right) < 0; });
  return versions;
}

std::vector<Requirement> requirements_of(const Value& packages) {
  // A comma that a comparison follows, or that lies among extras, is part of its requirement.
  static const Regex separator(R"(,(?!\s*[<>=!~]|[^\[]*\]))");
  const Strings texts =
      packages.is_string() ? split_lines(separator.replace(packages.as_string(), "\n")) : to_strings(packages);
  std::vector<Requirement> parsed;
  for (const std::string& text : texts) parsed.push_back(Requirement::parse(text));
  return parsed;
}

void check_options(Context& context, const InstallOptions& options) {
  if (options.no_index && !(options.index_url.empty() && options.extra_index_url.empty())) {
    throw Error("'no_index' and ('index_url' or 'extra_index_url') are mutually exclusive.");
  }
  if (!contains({"", "s", "i", "w", "b"}, to_lower(options.exists_action))) {
    throw Error("The exists_action pip option only supports the values s, i, w, and b. '{}' is not valid.",
                options.exists_action);
  }
  for (const std::string& file : items_of(options.requirements)) {
    if (file.starts_with(salt_scheme)) cached_file(context, options, file);
  }
}

bool files_are_met_by(Context& context, const InstallOptions& options, const Dict& installed) {
  return std::ranges::all_of(items_of(options.requirements), [&](const std::string& file) {
    const std::string path =
        file.starts_with(salt_scheme) ? cached_file(context, options, file) : os::join_path(options.cwd, file);
    if (!os::is_file(path)) return false;
    return std::ranges::all_of(meaningful_lines(os::read_file(path)), [&](const std::string& line) {
      if (line.starts_with("--hash")) return true;
      try {
        return Requirement::parse(std::string(rstrip(split(line, " --hash", 1).front(), "\\"))).is_met_by(installed);
      } catch (const Error&) {
        return false;  // only pip can tell what such a line asks for
      }
    });
  });
}

os::CommandResult install(Context& context, const InstallOptions& options, const std::vector<Requirement>& packages) {
  check_options(context, options);
  os::Command command = pip_command(context, options, {"install"});
  const StagedFiles files(context, options, command);
  add_connection_options(context, command, options);
  add_index_options(command, options);
  add_value(command, "log", options.log);
  add_value(command, "target", options.target);
  add_value(command, "cache-dir", options.download_cache.empty() ? options.cache_dir : options.download_cache);
  add_value(command, "src", options.source);
  add_value(command, "exists-action", to_lower(options.exists_action));
  add_values(command, "no-binary", options.no_binary);
  add_values(command, "global-option", options.global_options);
  add_values(command, "install-option", options.install_options);
  const std::pair<const char*, bool> switches[] = {
      {"--upgrade", options.upgrade},  {"--force-reinstall", options.force_reinstall},
      {"--no-deps", options.no_deps},  {"--ignore-installed", options.ignore_installed},
      {"--pre", options.pre_releases}, {"--no-cache-dir", options.no_cache_dir}};
  for (const auto& [option, is_on] : switches) {
    if (is_on) command.argv.emplace_back(option);
  }
  add_packages(command, packages, items_of(options.editable));
  add_extra_arguments(command, options.extra_args);
  return attempt_change(context, command);
}

os::CommandResult uninstall(Context& context, const InstallOptions& options, const std::vector<Requirement>& packages) {
  os::Command command = pip_command(context, options, {"uninstall", "--yes"});
  const StagedFiles files(context, options, command);
  add_connection_options(context, command, options);
  add_value(command, "log", options.log);
  add_packages(command, packages, {});
  add_extra_arguments(command, options.extra_args);
  return attempt_change(context, command);
}

Dict upgrade_all(Context& context, const Environment& environment) {
  const Dict before = installed_packages(context, environment);
  bool succeeded = true;
  std::string complaints;
  for (const std::string& name : outdated_packages(context, environment).key_names()) {
    const os::CommandResult result =
        attempt_change(context, pip_command(context, environment, {"install", "--upgrade", operand(name, "package")}));
    succeeded = succeeded && result.status == 0;
    complaints += to_valid_utf8(result.err);
  }
  Dict changes;
  for (const auto& [name, version] : installed_packages(context, environment)) {
    const Value& old = before.get(name.str());
    if (old != version) changes.set(name, Dict{{"old", old.is_none() ? Value("") : old}, {"new", version}});
  }
  return {{"changes", changes}, {"result", succeeded}, {"comment", rstrip(complaints)}};
}

}  // namespace brine::modules::pip
