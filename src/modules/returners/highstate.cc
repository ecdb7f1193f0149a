// The `highstate` returner: a report of a state run, in a file or by mail.

#include <algorithm>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "modules/returners/built_in.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/write.h"

namespace brine::returners {
namespace {

/// A report is a list of rows, each a dict of one name and perhaps this key. A row's value may be such a list.
constexpr const char* style_key = "__style__";

Value row(Value name, Value value, std::string_view style = "") {
  Dict entry{{std::move(name), std::move(value)}};
  if (!style.empty()) entry.set(style_key, style);
  return entry;
}

Value rows_of(const Value& data) {
  if (!data.is_dict()) return data;
  List rows;
  for (const Dict::Entry* entry : sorted_entries(data.as_dict()))
    rows.push_back(row(entry->key, rows_of(entry->value)));
  return rows;
}

struct Tally {
  List states;
  std::int64_t failed = 0;
  std::int64_t changed = 0;
  double duration = 0;

  void add(const std::string& tag, const Value& state) {
    Strings parts = split(tag, "_|-");
    parts.resize(std::max<std::size_t>(parts.size(), 4));
    const Value& time = state["duration"];
    List facts{row("function", fmt::format("{}.{}", parts.front(), parts.back())), row("name", parts[2]),
               row("result", state["result"]), row("duration", time.is_none() ? Value(0.0) : time),
               row("comment", state["comment"])};
    const bool has_failed = state["result"] == false;
    const bool has_changed = !has_failed && state["changes"].truthy();
    if (has_changed) facts.push_back(row("changes", rows_of(state["changes"])));
    if (state["start_time"].truthy()) facts.push_back(row("started", state["start_time"]));
    states.push_back(row(parts[1], facts, has_failed ? "failed" : has_changed ? "changed" : "unchanged"));
    failed += has_failed ? 1 : 0;
    changed += has_changed ? 1 : 0;
    duration += time.is_number() ? time.as_float() : 0;
  }
};

Tally tally_of(const Value& run) {
  Tally tally;
  if (!run.is_dict()) {  // the states did not compile
    for (const Value& error : to_list(run)) tally.states.push_back(row("error", error, "failed"));
    tally.failed = std::ssize(tally.states);
    return tally;
  }
  std::vector<Dict::Entry> states(run.as_dict().begin(), run.as_dict().end());
  std::ranges::stable_sort(states, {}, [](const Dict::Entry& state) {
    if (!state.value["__run_num__"].is_int()) throw Error("The job is not a run of states");
    return state.value["__run_num__"].as_int();
  });
  for (const auto& [tag, state] : states) tally.add(tag.str(), state);
  return tally;
}

List report_of(const Value& returned, const Tally& tally) {
  const std::int64_t total = std::ssize(tally.states);
  return {row("stats", List{row("total", total), row("failed", tally.failed, "failed"),
                            row("unchanged", total - tally.failed - tally.changed, "unchanged"),
                            row("changed", tally.changed, "changed"), row("duration", tally.duration)}),
          row("job", List{row("function", returned["fun"]), row("arguments", returned["fun_args"]),
                          row("jid", returned["jid"]), row("success", returned["success"]),
                          row("retcode", returned["retcode"])}),
          row("states", tally.states)};
}

std::string escaped(const Value& value) {
  return replace_all(replace_all(replace_all(value.str(), "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string html_of(const Value& value) {
  if (!value.is_list()) return escaped(value);
  std::string html = "<table style=\"border-collapse:collapse;font:9pt sans-serif;color:inherit\">\n";
  for (const Value& item : value.as_list()) {
    const Value& style = item[style_key];
    const char* color = style == "failed"      ? "red"
                        : style == "changed"   ? "green"
                        : style == "unchanged" ? "blue"
                                               : "inherit";
    html += fmt::format("<tr style=\"vertical-align:top;border-top:1px solid #ccc;color:{}\">", color);
    if (item.is_dict() && item.as_dict().size() == (style.is_none() ? 1U : 2U)) {
      const auto& [name, content] = *item.as_dict().begin();
      html +=
          fmt::format("<td>{}</td><td style=\"white-space:pre-wrap\">{}</td></tr>\n", escaped(name), html_of(content));
    } else {
      html += fmt::format("<td>{}</td></tr>\n", html_of(item));
    }
  }
  return html + "</table>";
}

std::string text_of(const List& report, const std::string& format) {
  if (format == "json") return formats::write_json(report);
  if (format == "yaml") return formats::write_yaml(report);
  if (format == "html") return fmt::format("<html>\n<body>\n{}\n</body>\n</html>\n", html_of(report));
  throw Error("highstate.report_format must be yaml, json or html, not '{}'", format);
}

/// "{id}" and the like stand for grains.
std::string with_grains(Context& context, const std::string& text) {
  std::string filled;
  std::size_t end = 0;
  for (const RegexMatch& match : Regex(R"(\{([^{}]*)\})").find_all(text)) {
    const Value& grain = context.grains()[match[1]];
    filled += text.substr(end, match.start - end) + (grain.is_none() ? "" : grain.str());
    end = match.end;
  }
  return filled + text.substr(end);
}

/// The usual path is in /tmp, where another user may have made the file in order to read the report.
void write_report(const std::string& path, const std::string& text) {
  const auto old = os::link_status(path);
  const bool is_own = old && old->is_file() && old->uid == os::current_uid();
  if (old && !is_own && old->is_symlink()) throw Error("{} is a link", path);
  try {
    os::write_file(path, text, is_own ? os::Attributes() : os::Attributes{0600, os::current_uid(), os::current_gid()});
  } catch (const Error& error) {
    throw Unreachable("{}", error.message());
  }
}

}  // namespace

void report_highstate(Context& context, const List& arguments) {
  const Value& returned = arguments.at(0);
  const Options options(context, "highstate", returned);
  const Tally tally = tally_of(returned["return"]);
  const bool has_failed = tally.failed > 0;
  if (!options.get("report_everything").truthy() && !(tally.changed > 0 && options.get("report_changes") != false) &&
      !(has_failed && options.get("report_failures") != false)) {
    return;
  }
  List report = report_of(returned, tally);
  if (const std::string extra = options.text(has_failed ? "failure_function" : "success_function"); !extra.empty())
    report.insert(report.begin(), row("extra", List{row(extra, rows_of(context.call(extra)))}));
  const std::string format = options.text("report_format", "yaml");
  const std::string text = text_of(report, format);
  const std::string delivery = options.text("report_delivery", "file");
  if (delivery == "file") return write_report(with_grains(context, options.text("file_output", "/tmp/test.rpt")), text);
  if (delivery != "smtp") throw Error("highstate.report_delivery must be file or smtp, not '{}'", delivery);
  const std::string port = options.text("smtp_port");
  send_mail({.host = options.required("smtp_server") + (port.empty() ? "" : ":" + port),
             .sender = options.required("smtp_sender"),
             .recipients = comma_list(options.required("smtp_recipients")),
             .subject = with_grains(context, has_failed ? options.text("smtp_failure_subject", "Installation failure")
                                                        : options.text("smtp_success_subject", "Installation success")),
             .body = text,
             .subtype = format == "html" ? "html" : "plain",
             .user = options.text("smtp_username"),
             .password = options.text("smtp_password"),
             .needs_tls = options.get("smtp_tls").truthy(),
             .verifies_certificate = options.get("smtp_verify_ssl") != false});
}

}  // namespace brine::returners
