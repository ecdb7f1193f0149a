#include <algorithm>

#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/ini/document.h"
#include "modules/locale/generation.h"
#include "modules/shared/confirm.h"
#include "modules/shared/tool.h"
#include "os/files.h"

namespace brine::modules {
namespace {

constexpr const char* locales_to_generate = "/etc/locale.gen";

struct LocaleArgs {
  std::string name;
};

using A = LocaleArgs;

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
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) { return same_locale(name, args.name); });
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

Value gen_locale(Context& context, const A& args) {
  const Strings words = split_words(operand(args.name, "locale"));
  const std::string& name = words.at(0);
  const std::string language = name.substr(0, name.find_first_of(".@"));
  const std::string written_charset = contains(name, ".") ? split(split(name, ".").back(), "@").front() : "ISO-8859-1";
  std::string charset = words.size() > 1 ? words[1] : same_locale(written_charset, "utf8") ? "UTF-8" : written_charset;
  if (!os::is_file("/usr/share/i18n/locales/" + language))
    throw Error("The provided locale \"{}\" is not found in /usr/share/i18n/locales", args.name);
  TextLines listed = TextLines::read(locales_to_generate);
  const Strings before = listed.lines;
  // The list knows the character set of a name that gives none, such as en_IN or de_DE@euro.
  charset = list_for_generation(listed.lines, name, charset);
  const std::string definition = language + (contains(name, "@") ? name.substr(name.find('@')) : "");
  make_change(context, tool({"localedef", "-i", definition, "-f", charset, name}));
  if (os::exists(locales_to_generate) && listed.lines != before) rewrite_file(locales_to_generate, listed.text());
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
  module.state("locale.present", &confirmed<A, &present>, "Generate a locale.")
      .required("name", &A::name, name_doc)
      .example("en_GB.UTF-8:\n  locale.present");
}

}  // namespace brine::modules
