#include "base/data.h"
#include "base/text.h"
#include "function/plan.h"
#include "function/registry.h"
#include "modules/ini/document.h"
#include "modules/shared/diff.h"
#include "modules/shared/text_encoding.h"
#include "os/files.h"

namespace brine::modules {
namespace {

struct IniArgs {
  std::string path;
  Value sections;
  std::string section;
  std::string option;
  std::string separator = "=";
  std::string encoding;
  bool strict = false;
  bool no_spaces = false;
};

using A = IniArgs;

/// An edit of one file, with what Salt reports about it.
class IniEdit {
 public:
  explicit IniEdit(const A& args) : IniEdit(args, os::read_file_if_exists(args.path).value_or("")) {}

  void set_all() {
    if (args_.sections.is_none()) return;
    for (const auto& [name, content] : args_.sections.as_dict()) {
      if (content.is_dict()) {
        set_section(name.str(), content.as_dict());
      } else {
        set_option("", name.str(), content, changes);
      }
    }
    if (args_.strict) remove_others();
  }

  void set_section(const std::string& section, const Dict& options) {
    const bool is_new = !document_.has_section(section);
    Dict own;
    document_.add_section(section);
    for (const auto& [key, value] : options) set_option(section, key.str(), value, own);
    if (is_new && options.empty()) forecast_ += fmt::format("Created new section {}.\n", section);
    if (is_new) own = {{"before", {}}, {"after", document_.options(section)}};
    if (!own.empty()) changes.set(section, own);
  }

  /// Returns the old value, or None.
  Value remove_option(const std::string& section, const std::string& key) {
    Value old = document_.options(section).get(key);
    if (old.is_none()) {
      forecast_ += fmt::format("Key {}{} does not exist.\n", key, where(section));
      return old;
    }
    document_.remove(section, key);
    forecast_ += fmt::format("Deleted key {}{}.\n", key, where(section));
    merge_into(changes, section.empty() ? Dict{{key, removal_of(old)}} : Dict{{section, Dict{{key, removal_of(old)}}}});
    return old;
  }

  void remove_section(const std::string& section) {
    if (section.empty() || !document_.has_section(section)) return;
    changes.set(section, removal_of(document_.options(section)));
    document_.remove_section(section);
    forecast_ += fmt::format("Deleted section {}.\n", section);
  }

  const IniDocument& document() const { return document_; }

  void save() const {
    if (!changes.empty()) rewrite_file(args_.path, encoding_.encode(document_.text()));
  }

  Plan plan() const {
    if (changes.empty()) return {forecast_.empty() ? "No changes detected." : forecast_, "No anomaly detected"};
    encoding_.encode(document_.text());  // so that a dry run too refuses what the encoding cannot hold
    return Plan::of(forecast_, "Changes take effect",
                    {.changes = changes, .forecast = Dict{}, .apply = [*this](Outcome&) { save(); }});
  }

  Dict changes;

 private:
  IniEdit(const A& args, const std::string& bytes)
      : args_(args),
        encoding_(bytes, args.encoding),
        document_(encoding_.decode(bytes), args.separator, !args.no_spaces) {
    if (looks_binary(document_.text())) {
      throw Error("{} is not text; if it is UTF-16 without a byte order mark, give its encoding", args.path);
    }
  }

  /// What `strict` removes is reported in the form of the changes beside it.
  Value removal_of(const Value& old) const { return args_.strict ? Dict{{"before", old}, {"after", {}}} : old; }

  static std::string where(const std::string& section) { return section.empty() ? "" : " in section " + section; }

  void set_option(const std::string& section, const std::string& key, const Value& value, Dict& report) {
    const Value old = document_.options(section).get(key);
    Strings lines = split(strip(value.str()), "\n");
    for (std::string& line : lines) line = strip(line);
    std::erase(lines, "");  // a blank line would end the value
    const std::string text = join(lines, "\n");
    if (old == Value(text)) {
      forecast_ += fmt::format("Unchanged key {}{}.\n", key, where(section));
      return;
    }
    document_.set(section, key, text);
    if (document_.options(section).get(key) != Value(text)) {
      throw Error("The option '{}'{} would be read back as something else, and so be added on every run", key,
                  where(section));
    }
    report.set(key, Dict{{"before", old}, {"after", text}});
    forecast_ += fmt::format("Changed key {}{}.\n", key, where(section));
  }

  void remove_others() {
    const Dict& wanted = args_.sections.as_dict();
    const auto remove_unlisted = [&](const std::string& section, const Strings& listed) {
      for (const std::string& key : document_.options(section).key_names()) {
        if (!contains(listed, key)) remove_option(section, key);
      }
    };
    remove_unlisted("", wanted.key_names());
    for (const std::string& section : document_.sections()) {
      if (wanted.get(section).is_dict()) {
        remove_unlisted(section, wanted.get(section).as_dict().key_names());
      } else {
        remove_section(section);
      }
    }
  }

  const A& args_;
  TextEncoding encoding_;
  IniDocument document_;
  std::string forecast_;
};

Plan options_present(Context&, const A& args) {
  IniEdit edit(args);
  edit.set_all();
  return edit.plan();
}

Plan options_absent(Context&, const A& args) {
  IniEdit edit(args);
  for (const auto& [name, keys] : args.sections.is_none() ? Dict{} : args.sections.as_dict()) {
    if (edit.document().options("").contains(name.str())) edit.remove_option("", name.str());
    for (const std::string& key : keys.is_dict() ? keys.as_dict().key_names() : to_strings(keys))
      edit.remove_option(name.str(), key);
  }
  return edit.plan();
}

Strings section_names(const A& args) {
  return args.sections.is_dict() ? args.sections.as_dict().key_names() : to_strings(args.sections);
}

Plan sections_present(Context&, const A& args) {
  IniEdit edit(args);
  for (const std::string& section : section_names(args)) edit.set_section(section, {});
  return edit.plan();
}

Plan sections_absent(Context&, const A& args) {
  IniEdit edit(args);
  for (const std::string& section : section_names(args)) edit.remove_section(section);
  return edit.plan();
}

Value set_option(Context&, const A& args) {
  IniEdit edit(args);
  edit.set_all();
  edit.save();
  return edit.changes;
}

Value remove_option(Context&, const A& args) {
  IniEdit edit(args);
  Value old = edit.remove_option(args.section, args.option);
  edit.save();
  return old;
}

Value remove_section(Context&, const A& args) {
  IniEdit edit(args);
  edit.remove_section(args.section);
  edit.save();
  return edit.changes.get(args.section);
}

Value get_section(Context&, const A& args) { return IniEdit(args).document().options(args.section); }
Value get_option(Context& context, const A& args) { return get_section(context, args)[args.option]; }

Value get_ini(Context&, const A& args) {
  const IniEdit edit(args);
  Dict all = edit.document().options("");
  for (const std::string& section : edit.document().sections()) all.set(section, edit.document().options(section));
  return all;
}

Declaration<A> with_format(Declaration<A> declaration, std::string_view example) {
  return declaration.optional("separator", &A::separator, "What stands between a key and its value.")
      .optional("encoding", &A::encoding, "The file's encoding, where no byte order mark tells it.")
      .example(example);
}

}  // namespace

void declare_ini(Module& module) {
  const std::string_view spaces_doc = "Write no spaces around the separator.";
  const std::string_view values_doc = "By section, the options and their values.";
  const auto state = [&](std::string_view name, auto body, std::string_view doc, std::string_view sections_doc,
                         std::string_view example) {
    return with_format(module.state(name, body, doc)
                           .required("name", &A::path, "The file.")
                           .optional("sections", &A::sections, sections_doc),
                       example);
  };
  state("ini.options_present", &options_present, "Set options in an INI file.", values_doc,
        "/etc/app.ini:\n  ini.options_present:\n    - sections:\n        database: {host: db1}")
      .optional("strict", &A::strict, "Remove every other option and section.")
      .optional("no_spaces", &A::no_spaces, spaces_doc);
  state("ini.options_absent", &options_absent, "Remove options from an INI file.", "By section, a list of options.",
        "/etc/app.ini:\n  ini.options_absent:\n    - sections:\n        database: [password]");
  state("ini.sections_present", &sections_present, "Add empty sections that are missing.", "The sections.",
        "/etc/app.ini:\n  ini.sections_present:\n    - sections: [cache]");
  state("ini.sections_absent", &sections_absent, "Remove sections.", "The sections.",
        "/etc/app.ini:\n  ini.sections_absent:\n    - sections: [legacy]");

  const auto function = [&](std::string_view name, auto body, std::string_view doc) {
    return module.function(name, body, doc).required("file_name", &A::path, "The file.");
  };
  const auto in_section = [&](std::string_view name, auto body, std::string_view doc) {
    return function(name, body, doc).required("section", &A::section, "The section.");
  };
  with_format(function("ini.get_ini", &get_ini, "Return a whole INI file."), "salt '*' ini.get_ini /etc/app.ini");
  with_format(function("ini.set_option", &set_option, "Set options; return what changed.")
                  .optional("sections", &A::sections, values_doc),
              "salt '*' ini.set_option /etc/app.ini '{database: {host: db1}}'")
      .optional("no_spaces", &A::no_spaces, spaces_doc);
  with_format(in_section("ini.get_section", &get_section, "Return the options of a section."),
              "salt '*' ini.get_section /etc/app.ini database");
  with_format(in_section("ini.remove_section", &remove_section, "Remove a section, and return it."),
              "salt '*' ini.remove_section /etc/app.ini legacy");
  with_format(
      in_section("ini.get_option", &get_option, "Return one value.").required("option", &A::option, "The option."),
      "salt '*' ini.get_option /etc/app.ini database host");
  with_format(in_section("ini.remove_option", &remove_option, "Remove one value, and return it.")
                  .required("option", &A::option, "The option."),
              "salt '*' ini.remove_option /etc/app.ini database password");
}

}  // namespace brine::modules
