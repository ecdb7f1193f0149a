#include "base/data.h"
#include "base/text.h"
#include "inspect/diff.h"
#include "inspect/text_report.h"
#include "jinja/print.h"

namespace brine::inspect {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --ink: #1f2937; --soft: #596474; --page: #fff; --panel: #f6f8fa; --rule: #d5dae1;
        --added: #dafbe1; --removed: #ffebe9; --alarm: #b91c1c }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e5e7eb; --soft: #9ca3af; --page: #0d1117; --panel: #161b22; --rule: #30363d;
          --added: #12361f; --removed: #45191c; --alarm: #f87171 }
}
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.5 system-ui, sans-serif;
       color: var(--ink); background: var(--page); overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin: 0 }
h2 { font-size: 1.15rem; margin: 2rem 0 .25rem }
p { margin: .25rem 0; color: var(--soft) }
.minions { max-height: 7.5rem; overflow-y: auto }
.error { color: var(--alarm) }
details { margin: .75rem 0; border: 1px solid var(--rule); border-radius: 6px; overflow: hidden }
summary { padding: .4rem .75rem; background: var(--panel); font-weight: 600; cursor: pointer }
pre { margin: 0; font: 13px/1.5 ui-monospace, monospace; white-space: pre-wrap }
pre > * { display: block; padding: 0 .75rem; text-decoration: none }
ins { background: var(--added) }
del { background: var(--removed) }
.hunk { color: var(--soft) }
</style>
)";

std::string escaped(const Value& text) { return jinja::to_escaped(text.str()); }

std::string minion_list(const Value& minions) {
  return fmt::format("<p class=\"minions\">{}</p>\n", escaped(join(to_strings(minions), ", ")));
}

std::string change_section(const Value& change) {
  std::string html = fmt::format("<details open><summary>{}</summary><pre>", escaped(title_of_change(change)));
  for (const Value& key : change["keys"].as_list()) html += fmt::format("<b>{}</b>", escaped(key));
  for (const std::string& line : split_lines(change["diff"].as_string())) {
    const std::string_view tag = line.starts_with('+') ? "ins" : line.starts_with('-') ? "del" : "span";
    html += fmt::format("<{0}{1}>{2}</{0}>", tag, line.starts_with("@@") ? " class=\"hunk\"" : "", escaped(line));
  }
  return html + "</pre></details>\n";
}

}  // namespace

std::string diff_page(const Value& report) {
  const std::string sides = fmt::format("{} → {}", escaped(report["old"]), escaped(report["new"]));
  std::string html(head);
  html +=
      fmt::format("<title>brine diff: {0}</title>\n<h1>{1}</h1>\n<p>{0}</p>\n", sides, escaped(diff_headline(report)));
  for (const std::string& remark : diff_remarks(report)) html += fmt::format("<p>{}</p>\n", escaped(remark));
  for (const Value& error : report["errors"].as_list()) {
    html += fmt::format("<h2 class=\"error\">{}</h2>\n{}", escaped(error["message"]), minion_list(error["minions"]));
  }
  for (const Value& group : report["groups"].as_list()) {
    html += fmt::format("<h2>{}</h2>\n{}", counted(group["minions"].as_list().size(), "minion"),
                        minion_list(group["minions"]));
    for (const Value& change : group["changes"].as_list()) html += change_section(change);
  }
  for (const Value& gap : report["not_compared"].as_list()) {
    html += fmt::format("<h2>Not compared: {}</h2>\n{}", escaped(gap["message"]), minion_list(gap["minions"]));
  }
  return html + "</html>\n";
}

}  // namespace brine::inspect
