#include "formats/yaml.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/json.h"
#include "tests/support/errors.h"

namespace brine::formats {
namespace {

std::string failure(const std::string& yaml) {
  try {
    parse_yaml_file(yaml, "f.sls");
  } catch (const Error& error) {
    return error.report();
  }
  return "no error";
}

TEST(Yaml, TypesScalarsAsSaltDoes) {
  EXPECT_EQ(
      parse_yaml("[0644, -010, 089, 0x1F, 22:22, 8080:80, 1.20, 1e3, no, n, ~, 2024-02-29, 99999999999999999999]")
          .repr(),
      "[644, -8, '089', 31, 1342, '8080:80', 1.2, '1e3', False, 'n', None, '2024-02-29', '99999999999999999999']");
}

TEST(Yaml, LetsTheFirstMergedMappingWin) {
  EXPECT_EQ(parse_yaml("{a: &a {x: 1}, b: &b {x: 2, y: 2}, c: {<<: [*a, *b], y: 3}}")["c"].repr(), "{'x': 1, 'y': 3}");
}

TEST(Yaml, PlacesValuesAfterWideCharacters) {
  const Value data = parse_yaml_file("größe: 日本\nnext: [é, x]\n", "f.sls");
  EXPECT_EQ(to_string(data["next"].as_list()[1].pos()), "f.sls:2:11");
}

TEST(Yaml, RefusesWithTheCause) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  const std::pair<std::string, std::string> examples[] = {
      {"a: 1\na: 2", "f.sls:2:1: error: found conflicting ID 'a'"},
      {"a: 1\na: 2", "f.sls:1:1: first given here"},
      {"a:\n\tb: 1", "not tabs"},
      {"a:\u00a0x\nb: 1", "no-break space"},
      {"```yaml\na: 1\n```", "code fence of Markdown"},
      {"id:web1\nmaster: m", "f.sls:1:1: if 'id' is a key, its colon needs a space"},
      {"master: m\nid:web1\nb: 1", "f.sls:2:1: if 'id' is a key, its colon needs a space"},
      {"a: &a [*a]", "inside the value"},
      {"a: {{ b }}", "Jinja did not render"},
      {"a: !vault x", "tag '!vault' is not supported"},
      {std::string(500, '['), "nested more than 200"},
      {bomb, "aliases expand to more than"},
  };
  for (const auto& [yaml, cause] : examples) EXPECT_TRUE(contains(failure(yaml), cause)) << failure(yaml);
}

TEST(Yaml, NamesASpaceThatIsNone) {
  const std::pair<std::string, std::string> examples[] = {
      {"a:\n\u00a0\u00a0b: 1", "f.sls:2:1: error: invalid YAML: a no-break space (U+00A0) in the indentation"},
      {"a:\n  - pkgs:\n  \u00a0 - vim", "f.sls:3:3: error: invalid YAML: a no-break space (U+00A0) in the indentation"},
      {"a:\n  - name:\u00a0/x", "f.sls:2:10: error: invalid YAML: a no-break space (U+00A0) after a colon"},
      {"a: \u00a0x", "f.sls:1:4: error: invalid YAML: a no-break space (U+00A0) after a colon"},
      {"'*':\u00a0[a]", "(U+00A0) after a colon"},
      {"install vim:\u00a0\n  pkg.installed", "(U+00A0) after a colon"},
      {"a:\n  -\u00a0vim", "(U+00A0) after a dash"},
      {"a: b\n  \u00a0\nc: d", "f.sls:2:3"},
      {"a: |\u00a0\n  b", "(U+00A0) here"},
      {"a: [b,\u2009c]", "a typographic space (U+2009)"},
      {"a:\n\u3000b: 1", "an ideographic space (U+3000)"},
      {"a: 1\n\u200bb: 1", "a zero-width space (U+200B)"},
  };
  for (const auto& [yaml, cause] : examples) EXPECT_TRUE(mentions(failure(yaml), cause));
}

TEST(Yaml, KeepsSuchASpaceInsideAValue) {
  const Value data = parse_yaml_file(
      "a: 10\u00a0km\nb: Note:\u00a0this\nc: '\u00a0x'\nd: |\n  \u00a0e:\u00a0f\ne:\n  - il dit\u00a0:\u00a0oui et "
      "non\n# f:\u00a0g\n",
      "f.sls");
  EXPECT_EQ(data, Value(Dict{{"a", "10\u00a0km"},
                             {"b", "Note:\u00a0this"},
                             {"c", "\u00a0x"},
                             {"d", "\u00a0e:\u00a0f\n"},
                             {"e", List{"il dit\u00a0:\u00a0oui et non"}}}));
}

TEST(Json, PlacesValuesAndRefusesDepth) {
  const auto source = register_source("f.json", "{\"a\": [1,\n  {\"b\": null}]}");
  const Value data = parse_json(source->text, SourceMap::identity(*source));
  EXPECT_EQ(to_string(data["a"].as_list()[1]["b"].pos()), "f.json:2:9");
  EXPECT_TRUE(mentions(error_of([] { parse_json(std::string(100000, '[')); }), "JSON is nested more than"));
}

}  // namespace
}  // namespace brine::formats
