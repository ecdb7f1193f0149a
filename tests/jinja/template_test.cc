#include "jinja/template.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "jinja/library.h"
#include "jinja/objects.h"

namespace brine::jinja {
namespace {

class Tracked : public Object {
 public:
  explicit Tracked(bool& alive) : alive_(alive) { alive_ = true; }
  ~Tracked() override { alive_ = false; }
  std::string_view type_name() const override { return "tracked"; }

 private:
  bool& alive_;
};

struct Files : Host {
  std::optional<Loaded> load(const std::string& name, const Source& /*from*/) override {
    static const Library library;
    if (!texts.contains(name)) return std::nullopt;
    return Loaded{parse(register_source(name, texts.get(name).str()), syntax, library)};
  }

  std::optional<Value> global(std::string_view name) override {
    return globals.contains(name) ? std::optional(globals.get(name)) : std::nullopt;
  }

  void decided(const Decision& decision) override { decisions.push_back(decision); }
  void skipped(Pos /*pos*/) override { ++skips; }

  Output run(const std::string& text) {
    texts.set("main", text);
    return render(load("main", {})->parsed, *this, options);
  }

  std::string outcome(const std::string& text) {
    try {
      return run(text).text;
    } catch (const Error& error) {
      return error.report();
    }
  }

  Dict texts{
      {"lib", "{% macro f(x) %}\n[{{ x.size }}]{% endmacro %}{% set _hidden = 1 %}{% set seen = outer | d(0) %}"},
      {"base", "<{% block a %}A{% endblock %}|{% block b %}B{% endblock %}>"},
      {"itself", "{% include 'itself' %}"}};
  Dict globals;
  Syntax syntax;
  Options options;
  std::vector<Decision> decisions;
  int skips = 0;
};

struct Example {
  std::string source;
  std::string expected;
};

TEST(Template, Renders) {
  const Example examples[] = {
      {"{% set x = 1 %}{% for i in [2] %}{% set x = i %}{% endfor %}{{ x }}", "1"},
      {"{% set seen = [] %}{% for x in [1, 1, 2] if x not in seen %}{% do seen.append(x) %}{% endfor %}{{ seen }}",
       "[1, 2]"},
      {"{% for x in [[1, [2]], 3] recursive %}{{ loop(x) if x is iterable else (x, loop.depth) }}{% endfor %}",
       "(1, 2)(2, 3)(3, 1)"},
      {"{% macro m(a, b=a) %}{{ a, b, varargs, kwargs, caller(1) }}{% endmacro %}{% call(n) m(0, c=2) %}{{ n }}{% "
       "endcall %}",
       "(0, 0, (), {'c': 2}, '1')"},
      {"x{% extends 'base' %}y{% block a %}{{ super() }}{{ self.b() }}{% endblock %}", "x<AB|B>"},
      {"{% set outer = 1 %}{% import 'lib' as a %}{% import 'lib' as b with context %}{{ a.seen, b.seen, a._hidden is "
       "defined }}",
       "(0, 1, False)"},
      {"{% include ['none', 'base'] %}{% include 'none' ignore missing %}", "<A|B>"},
      {"{% autoescape true %}{{ '<' }}{{ '<' | safe ~ '>' }}{% endautoescape %}{{ '<' }}", "&lt;<&gt;<"},
      {"{{ -7 // 2, -7 % 3, 2 ** -1, 2.5 | round, 'é'.center(4, '-'), '%05.1f' % 2, '{:,}'.format(12345) }}",
       "(-4, 2, 0.5, 2.0, '-é--', '002.0', '12,345')"},
      {"a {#- x -#} b {%- raw %} {{ c }} {%- endraw %}\n", "ab {{ c }}"},
  };
  for (const Example& example : examples)
    EXPECT_EQ(Files().outcome(example.source), example.expected) << example.source;
}

TEST(Template, NamesTheCauseAndThePlaceOfAnError) {
  const Example examples[] = {
      {"{% set port = 1 %}\n{{ prot }}", "main:2:4: error: 'prot' is undefined; did you mean 'port'?"},
      {"{{ {'http': 1}.htp }}", "main:1:16: error: 'dict object' has no attribute 'htp'; did you mean 'http'?"},
      {"{{ 1 | uper }}", "no filter named 'uper'; did you mean 'upper'?"},
      {"{{ x[‘a’] }}", "main:1:6: error: ‘ is a typographic quote"},
      {"{% if 1 %}\n{% endfor %}", "main:1:1: this 'if' is still open"},
      {"{% from 'lib' import f %}\n{{ f(1) }}", "lib:2:7: error"},
      {"{% from 'lib' import f %}\n{{ f(1) }}", "main:2:4: while calling the macro 'f'"},
      {"{{ 9 ** 9 ** 9 ** 9 ** 9 }}", "an integer of more than 4096 bits"},
      {"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion is too deep"},
      {"{% include 'itself' %}", "recursion is too deep"},
      {"{{ " + std::string(5000, '(') + "1" + std::string(5000, ')') + " }}", "nested more than 100 levels"},
      {"{{ 'x' * 10 ** 12 }}", "a text of more than 64 MiB"},
      {"{{ range(10 ** 12) }}", "more than 1000000 items"},
      {"{% set l = [] %}{% do l.append(l) %}{{ l }}", "recursion is too deep"},
  };
  for (const Example& example : examples) {
    const std::string outcome = Files().outcome(example.source);
    EXPECT_TRUE(contains(outcome, example.expected)) << outcome.substr(0, 300);
  }
}

TEST(Template, StopsAtItsTimeLimit) {
  Files files;
  files.options.limits.time = {};
  EXPECT_TRUE(
      contains(files.outcome("{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}"),
               "ran for more than"));
}

TEST(Template, StopsAtItsMemoryLimit) {
  Files files;
  files.options.limits.memory_bytes = 1 << 20;
  EXPECT_TRUE(contains(files.outcome("{% set hoard = [] %}{% for a in range(99999) %}{% do hoard.append('x' * 9999) %}"
                                     "{% for b in range(999) %}{% endfor %}{% endfor %}"),
                       "more than 1 MiB of memory"));
}

TEST(Template, FormatsTheExtremesOfAnInteger) {
  EXPECT_EQ(Files().outcome("{{ '%d %x %o' % (-2 ** 63, 2 ** 63 - 1, 0) }} {{ '{:b}'.format(-2 ** 63) | length }}"),
            "-9223372036854775808 7fffffffffffffff 0 65");
}

TEST(Template, MapsItsOutputThroughLoopsAndMacros) {
  Files files;
  const Output output = files.run("{% from 'lib' import f %}{% for i in [1, 2] %}\nx{{ f({'size': i}) }}{% endfor %}");
  EXPECT_EQ(to_string(output.origin.origin_of(output.text.rfind('x'))), "main:2:1");
  EXPECT_EQ(to_string(output.origin.origin_of(output.text.rfind('['))), "lib:2:1");
  EXPECT_EQ(to_string(output.origin.origin_of(output.text.rfind('2'))), "lib:2:2");
}

TEST(Template, FreesWhatItMadeEvenInCycles) {
  for (const char* source :
       {"{% set held = x %}{% macro f() %}{{ held }}{% endmacro %}", "{% set l = [x] %}{% do l.append({'back': l}) %}",
        "{% set ns = namespace(x=x) %}{% set ns.me = ns %}{{ 1 / 0 }}"}) {
    bool alive = false;
    {
      Files files;
      files.globals.set("x", make_object<Tracked>(alive));
      files.outcome(source);
    }
    EXPECT_FALSE(alive) << source;
  }
}

TEST(Template, RefusesAMacroThatOutlivedItsRender) {
  Files files;
  files.globals.set("kept", List());
  files.run("{% macro f() %}{% endmacro %}{% do kept.append(f) %}");
  EXPECT_TRUE(contains(files.outcome("{{ kept[0]() }}"), "whose render has ended"));
}

TEST(Template, ReportsWhatItsConditionsRead) {
  Files files;
  files.options.report_decisions = true;
  files.globals.set("grains", Dict{{"os", "Debian"}});
  files.run("{% if grains['os'] == 'Arch' %}a{% else %}b{% endif %}");
  ASSERT_EQ(files.decisions.size(), 2U);
  EXPECT_EQ(files.decisions[0].condition, "grains['os'] == 'Arch'");
  EXPECT_FALSE(files.decisions[0].taken);
  EXPECT_TRUE(files.decisions[1].taken);
  ASSERT_EQ(files.decisions[1].readings.size(), 1U);
  EXPECT_EQ(files.decisions[1].readings[0].expression, "grains['os']");
  EXPECT_EQ(files.decisions[1].readings[0].value.str(), "Debian");
}

TEST(Template, SkipsWhatDependsOnAnUnknown) {
  Files files;
  files.globals.set("x", make_object<Unknown>());
  EXPECT_EQ(files.outcome("{% if x.split()[0] | int > 1 %}{% set y = 1 %}{{ 1 / 0 }}{% endif %}{{ y + 1 }}"),
            "NOT_CHECKED");
  EXPECT_EQ(files.skips, 1);
}

}  // namespace
}  // namespace brine::jinja
