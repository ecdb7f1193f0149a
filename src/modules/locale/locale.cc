#include <algorithm>

#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/ini/document.h"
#include "modules/shared/tool.h"
#include "os/files.h"

namespace brine::modules {
namespace {

constexpr const char* locales_to_generate = "/etc/locale.gen";

struct LocaleArgs {
  std::string name;
};

using A = LocaleArgs;

/// "en_US.UTF-8 UTF-8" and "en_US.utf8" are the same locale.
std::string canonical(const std::string& name) {
  return replace_all(to_lower(name.substr(0, name.find(' '))), "-", "");
}

std::string settings_file(Context& context) {
  return context.grains()["os_family"] == Value("Debian") ? "/etc/default/locale" : "/etc/locale.conf";
}
IniDocument read_settings(Context& context) {
  return {os::read_file_if_exists(settings_file(context)).value_or(""), "=", false};
}
Strings generated() { return split_lines(to_valid_utf8(ask_output(tool({"locale", "-a"})))); }

Value list_avail(Context&, const NoArgs&) { return generated(); }

Value avail(Context&, const A& args) {
  const Strings names = generated();
  return std::any_of(names.begin(), names.end(),
                     [&](const std::string& name) { return canonical(name) == canonical(args.name); });
}

Value get_locale(Context& context, const NoArgs&) {
  const Value language = read_settings(context).options("").get("LANG");
  return language.is_none() ? "" : strip(language.as_string(), "\"'");
}

Value set_locale(Context& context, const A& args) {
  if (!avail(context, args).truthy())
    throw Error("The locale {} is not available; generate it with locale.present", args.name);
  IniDocument settings = read_settings(context);
  settings.set("", "LANG", single_line(args.name, "locale"));
  rewrite_file(settings_file(context), settings.text());
  return true;
}

/// Uncomments the locale in /etc/locale.gen, so that upgrades keep it, or else adds it there.
void list_for_generation(const std::string& name, const std::string& charset) {
  TextLines file = TextLines::read(locales_to_generate);
  const auto line = std::find_if(file.lines.begin(), file.lines.end(), [&](const std::string& text) {
    return canonical(std::string(lstrip(text, "# "))) == canonical(name) && split_words(lstrip(text, "# ")).size() == 2;
  });
  if (line == file.lines.end()) {
    file.lines.push_back(name + " " + charset);
  } else {
    *line = lstrip(*line, "# ");
  }
  rewrite_file(locales_to_generate, file.text());
}

Value gen_locale(Context& context, const A& args) {
  const Strings words = split_words(operand(args.name, "locale"));
  const std::string& name = words.at(0);
  const std::string language = name.substr(0, name.find_first_of(".@"));
  const std::string written_charset = contains(name, ".") ? split(split(name, ".").back(), "@").front() : "ISO-8859-1";
  const std::string charset = words.size() > 1                       ? words[1]
                              : canonical(written_charset) == "utf8" ? "UTF-8"
                                                                     : written_charset;
  if (!os::is_file("/usr/share/i18n/locales/" + language))
    throw Error("The provided locale \"{}\" is not found in /usr/share/i18n/locales", args.name);
  if (os::exists(locales_to_generate)) list_for_generation(name, charset);
  const std::string definition = language + (contains(name, "@") ? name.substr(name.find('@')) : "");
  make_change(context, tool({"localedef", "-i", definition, "-f", charset, name}));
  return true;
}

Plan system_locale(Context& context, const A& args) {
  if (get_locale(context, {}) == Value(args.name))
    return Plan::nothing(fmt::format("System locale {} already set", args.name));
  return Plan::of(fmt::format("System locale {} needs to be set", args.name),
                  fmt::format("Set system locale {}", args.name),
                  {.changes = {{"locale", args.name}}, .forecast = Dict{}, .apply = [&context, &args](Outcome&) {
                     set_locale(context, args);
                   }});
}

Plan present(Context& context, const A& args) {
  if (avail(context, args).truthy()) return Plan::nothing(fmt::format("Locale {} is already present", args.name));
  return Plan::of(fmt::format("Locale {} needs to be generated", args.name),
                  fmt::format("Generated locale {}", args.name),
                  {.changes = {{"locale", args.name}}, .forecast = Dict{}, .apply = [&context, &args](Outcome&) {
                     gen_locale(context, args);
                   }});
}

}  // namespace

void declare_locale(Module& module) {
  const std::string_view name_doc = "A locale, such as en_GB.UTF-8.";
  const auto function = [&](std::string_view name, auto body, std::string_view doc, std::string_view example) {
    module.function(name, body, doc).required("locale", &A::name, name_doc).example(example);
  };
  module.function("locale.list_avail", &list_avail, "List the generated locales.")
      .example("salt '*' locale.list_avail");
  module.function("locale.get_locale", &get_locale, "Return the system's locale.")
      .example("salt '*' locale.get_locale");
  function("locale.avail", &avail, "Return whether a locale is generated.", "salt '*' locale.avail en_GB.UTF-8");
  function("locale.set_locale", &set_locale, "Set the system's locale.", "salt '*' locale.set_locale en_GB.UTF-8");
  function("locale.gen_locale", &gen_locale, "Generate a locale.", "salt '*' locale.gen_locale en_GB.UTF-8");
  module.state("locale.system", &system_locale, "Set the system's locale.")
      .required("name", &A::name, name_doc)
      .example("en_GB.UTF-8:\n  locale.system");
  module.state("locale.present", &present, "Generate a locale.")
      .required("name", &A::name, name_doc)
      .example("en_GB.UTF-8:\n  locale.present");
}

}  // namespace brine::modules
