#include "function/documentation.h"

#include "base/text.h"

namespace brine {
namespace {

using Role = Parameter::Role;

struct Row {
  std::string name;
  std::string fallback;
  std::string_view doc;
};

std::vector<Row> rows_of(const Signature& signature) {
  std::vector<Row> rows;
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.name.starts_with("__") || parameter.role > Role::keywords) continue;
    const std::string_view stars = parameter.role == Role::rest ? "*" : parameter.role == Role::keywords ? "**" : "";
    const Value fallback = signature.fallback(parameter);
    const bool worth_showing = fallback.truthy() || fallback.is_bool();
    rows.push_back({fmt::format("{}{}", stars, parameter.name),
                    parameter.role == Role::required ? "required"
                    : worth_showing                  ? fallback.repr()
                                                     : "",
                    parameter.doc});
  }
  return rows;
}

/// The arguments that Brine does not act on, each between two `mark`s.
Strings remarks(const Signature& signature, std::string_view mark) {
  Strings lines;
  for (const auto& [role, heading] :
       {std::pair(Role::inert, "Accepted, with no effect"), std::pair(Role::unsupported, "Refused")}) {
    Strings names;
    for (const Parameter& parameter : signature.parameters) {
      if (parameter.role == role) names.push_back(fmt::format("{0}{1}{0}", mark, parameter.name));
    }
    if (!names.empty()) lines.push_back(fmt::format("{}: {}.", heading, join(names, ", ")));
  }
  return lines;
}

std::string indented_examples(const Signature& signature) {
  std::string text;
  for (const std::string_view example : signature.examples)
    text += "    " + replace_all(example, "\n", "\n    ") + "\n";
  return text;
}

}  // namespace

std::string plain_documentation(const Signature& signature) {
  std::string text = fmt::format("{}\n", signature.doc);
  for (const Row& row : rows_of(signature)) {
    text += fmt::format("\n{}{}{}{}", row.name, row.fallback.empty() ? "" : " (" + row.fallback + ")",
                        row.doc.empty() ? "" : "\n    ", row.doc);
  }
  text = std::string(rstrip(text)) + "\n";
  for (const std::string& remark : remarks(signature, "")) text += "\n" + remark + "\n";
  return signature.examples.empty() ? text : text + "\nExample:\n\n" + indented_examples(signature);
}

std::string markdown_documentation(const Signature& signature) {
  const auto cell = [](std::string_view content) { return replace_all(content, "|", "\\|"); };
  std::string text = fmt::format("## {}\n\n{}\n", signature.name, signature.doc);
  const std::vector<Row> rows = rows_of(signature);
  if (!rows.empty()) text += "\n| Argument | Default | Meaning |\n|---|---|---|\n";
  for (const Row& row : rows) {
    const std::string fallback =
        row.fallback.empty() || row.fallback == "required" ? row.fallback : "`" + row.fallback + "`";
    text += fmt::format("| `{}` | {} | {} |\n", row.name, cell(fallback), cell(row.doc));
  }
  for (const std::string& remark : remarks(signature, "`")) text += "\n" + remark + "\n";
  return signature.examples.empty() ? text : text + "\n" + indented_examples(signature);
}

Value argument_specification(const Signature& signature) {
  Dict specification{{"args", nullptr}, {"defaults", nullptr}, {"varargs", nullptr}, {"kwargs", nullptr}};
  List names;
  List fallbacks;
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.role == Role::rest || parameter.role == Role::keywords) {
      specification.set(parameter.role == Role::rest ? "varargs" : "kwargs", true);
    } else if (parameter.role <= Role::optional && !parameter.name.starts_with("__")) {
      names.emplace_back(parameter.name);
      if (parameter.role == Role::optional) fallbacks.push_back(signature.fallback(parameter));
    }
  }
  if (!names.empty()) specification.set("args", names);
  if (!fallbacks.empty()) specification.set("defaults", fallbacks);
  return specification;
}

}  // namespace brine
