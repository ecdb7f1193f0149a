#include "changes/page.h"

#include <map>

#include "base/data.h"
#include "base/digest.h"
#include "base/text.h"
#include "changes/page_parts.h"
#include "changes/wording.h"
#include "inspect/text_report.h"
#include "jinja/print.h"

namespace brine::changes {
namespace {

using inspect::counted;

/// So many marks have room for their ids beside them.
constexpr std::size_t few_minions = 40;
constexpr std::size_t most_open_states = 20;

std::string escaped(const std::string& text) {
  return jinja::to_escaped(replace_all(to_valid_utf8(text), std::string_view("\0", 1), "\\x00"));
}

std::string detail_block(const std::vector<DetailLine>& lines) {
  if (lines.empty()) return "";
  std::string html = "<pre>";
  for (const DetailLine& line : lines) {
    using enum DetailLine::Kind;
    const std::string_view tag = line.kind == added ? "ins" : line.kind == removed ? "del" : "span";
    html += fmt::format("<{0}{1}>{2}</{0}>", tag, line.kind == hunk ? " class=\"hunk\"" : "", escaped(line.text));
  }
  return html + "</pre>";
}

class Writer {
 public:
  explicit Writer(const Value& report) : report_(report) {
    for (const std::string_view verdict : verdict_names) {
      for (std::string& id : minions_with(report, verdict)) minions_.emplace(std::move(id), Minion{verdict});
    }
    std::size_t number = 0;
    for (auto& [id, minion] : minions_) minion.number = number++;
  }

  std::string page(const std::string& caption) const {
    Digest script_digest("sha256");
    script_digest.update(page_script);
    const std::string title = fmt::format("{} of {} converged", minions_with(report_, "converged").size(),
                                          counted(minions_.size(), "minion"));
    const std::string age = age_of(report_);
    std::string html = fmt::format(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" "
        "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{0}'\">\n"
        "<title>brine drift: {1}</title>\n<style>{2}</style>\n<h1>{1}</h1>\n<p>{3}</p>\n",
        base64_encode(script_digest.finish()), title, page_style,
        escaped(age.empty() ? caption : caption + ". " + age));
    html += filters() + fleet() + differences("failed", "Failed") + differences("drifted", "Drifted") + remarks();
    return html + fmt::format("<script>{}</script>\n</html>\n", page_script);
  }

 private:
  struct Minion {
    std::string_view verdict;
    std::size_t number = 0;  // of its mark
  };

  std::string filters() const {
    std::string html = "<div id=\"filters\">\n";
    for (const std::string_view verdict : verdict_names) {
      html += fmt::format(
          "<label><input type=\"checkbox\" value=\"{0}\" checked hidden><i class=\"mark {0}\"></i>{1} {0}</label>\n",
          verdict, minions_with(report_, verdict).size());
    }
    return html +
           "<input type=\"search\" id=\"minion\" placeholder=\"Minion or glob\" aria-label=\"Minion or glob\" hidden>\n"
           "<input type=\"search\" id=\"text\" placeholder=\"State or text\" aria-label=\"State or text\" hidden>\n"
           "</div>\n";
  }

  std::string fleet() const {
    const bool are_few = minions_.size() <= few_minions;
    std::string html = fmt::format("<div id=\"fleet\"{}>\n", are_few ? " class=\"few\"" : "");
    for (const auto& [id, minion] : minions_) {
      const Value& run = report_["as_of"][id];
      // The keyboard reaches a minion through the filter, and need not pass a thousand marks.
      const std::string mark = fmt::format(
          "<button class=\"mark {0}\" data-verdict=\"{0}\" data-id=\"{1}\" title=\"{1}: {0}{2}\" tabindex=\"-1\">"
          "</button>",
          minion.verdict, escaped(id), run.is_none() ? "" : " on " + local_time(run["time"]));
      html += are_few ? fmt::format("<label>{}{}</label>\n", mark, escaped(id)) : mark + "\n";
    }
    return html + "</div>\n<p id=\"chosen\" aria-live=\"polite\"></p>\n";
  }

  /// `before` and `after` its minions' names are HTML.
  std::string variant(const Strings& ids, const std::string& before, const std::string& after) const {
    Strings numbers;
    for (const std::string& id : ids) numbers.push_back(std::to_string(minions_.at(id).number));
    return fmt::format(
        "<div class=\"variant\" data-minions=\"{}\"><p>{}<span class=\"names\">on {}: {}</span></p>{}</div>\n",
        join(numbers, " "), before, counted(ids.size(), "minion"), escaped(inspect::some_of(ids)), after);
  }

  std::string card(const Value& difference, bool is_open) const {
    std::string html = fmt::format(
        "<details class=\"card\"{}><summary><span class=\"count\">{}</span><i class=\"mark {}\"></i> <b>{}</b> "
        "<span>{}</span>{}</summary>\n",
        is_open ? " open" : "", counted(difference["minions"].as_list().size(), "minion"), difference["verdict"],
        escaped(title_of(difference)), escaped(describe_state(difference)),
        difference["restless"].truthy() ? " <em>changes on every run</em>" : "");
    for (const Value& each : difference["variants"].as_list()) {
      html +=
          variant(to_strings(each["minions"]), "", detail_block(detail_lines(each["changes"], each["comment"].str())));
    }
    return html + "<button class=\"more\" hidden></button></details>\n";
  }

  std::string differences(std::string_view verdict, std::string_view heading) const {
    std::string cards;
    std::size_t count = 0;
    for (const Value& difference : report_["differences"].as_list()) {
      if (difference["verdict"] == verdict) cards += card(difference, ++count <= most_open_states);
    }
    return cards.empty() ? "" : fmt::format("<section>\n<h2>{}</h2>\n{}</section>\n", heading, cards);
  }

  std::string remarks() const {
    std::string html;
    for (const Remarks& section : remarks_of(report_)) {
      html += fmt::format("<section>\n<h2>{}</h2>\n", escaped(section.heading));
      for (const Remark& remark : section.remarks) {
        html += fmt::format("<div class=\"card\">{}</div>\n",
                            variant(remark.minions, fmt::format("<b>{}</b> ", escaped(remark.text)), ""));
      }
      html += "</section>\n";
    }
    return html;
  }

  const Value& report_;
  std::map<std::string, Minion> minions_;
};

}  // namespace

std::string drift_page(const Value& report, const std::string& caption) { return Writer(report).page(caption); }

}  // namespace brine::changes
