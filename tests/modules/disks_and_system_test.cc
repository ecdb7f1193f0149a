#include <gtest/gtest.h>

#include "base/error.h"
#include "base/text.h"
#include "formats/configparser.h"
#include "formats/json.h"
#include "formats/toml.h"
#include "modules/interfaces/definition.h"

namespace brine::modules {
namespace {

using formats::parse_json;
using formats::parse_toml;

TEST(Toml, ReadsEveryFormOfStringNumberAndTable) {
  const Value read = parse_toml(
      "a.\"b.c\" = 'x\\y' # note\r\n"
      "long = \"\"\"\none \\\n   two\\u00e9\"\"\"\"\n"
      "numbers = [0x1f, 0o17, 0b11, -1_000, +2.5e1,\n  # inside\n]\n"
      "point = { x = 1, y.z = true }\n"
      "[[fruit]]\n[fruit.skin]\nred = false\n[[fruit]]\n");
  EXPECT_EQ(read, parse_json(R"({"a": {"b.c": "x\\y"}, "long": "one twoé\"", "numbers": [31, 15, 3, -1000, 25.0],
      "point": {"x": 1, "y": {"z": true}}, "fruit": [{"skin": {"red": false}}, {}]})"));
}

TEST(Toml, RefusesWhatItWouldMisread) {
  for (const char* text : {"a = 1\na = 2", "a = 1\n[a]", "a = \"open", "a = 1 b = 2", "a = 1979-05-27", "a = [1 2]",
                           "= 1", "a =", "a = \"\\q\"", "[a", "a = \"\\", "a = [", "a = {"}) {
    EXPECT_THROW(parse_toml(text), Error) << text;
  }
  EXPECT_THROW(parse_toml("a = " + std::string(100000, '[')), Error);
}

TEST(Toml, ReadsBackWhatItWrites) {
  const Value data = parse_json(R"({"t": {"only": {"deep": {}}}, "": "\u0000\u007f\t", "a.b": [[1, 2], [], {"k": 1e-7}],
      "rows": [{}, {"sub": {"rows": [{"n": 1}]}, "after": 2}], "last": -0.5})");
  EXPECT_EQ(parse_toml(formats::write_toml(data)), data);
  EXPECT_EQ(formats::write_toml(Dict{{"gone", {}}}), "");
  EXPECT_THROW(formats::write_toml(parse_json(R"({"a": [null]})")), Error);
}

TEST(Configparser, KeepsDefaultsAndValuesOfSeveralLines) {
  const Value read = formats::parse_configparser("[b]\r\nKey: 100%\r\n\r\n  more\r\n; note\r\n[DEFAULT]\r\nx=\r\n");
  EXPECT_EQ(formats::write_configparser(read), "[DEFAULT]\nx = \n\n[b]\nkey = 100%\n\t\n\tmore\n\n");
  EXPECT_THROW(formats::parse_configparser("key = before any section"), Error);
}

TEST(Ifupdown, TakesOnlyTheNamedInterface) {
  Strings lines = split_lines(
      "auto eth0 eth01\niface eth0 inet static\n address 10.0.0.1\n# next\niface eth01 inet dhcp\n"
      "iface eth0 inet6 auto\nsource more\n");
  std::size_t place = 0;
  EXPECT_EQ(take_ifupdown_stanzas(lines, "eth0", place),
            (Strings{"auto eth0", "iface eth0 inet static", " address 10.0.0.1", "iface eth0 inet6 auto"}));
  EXPECT_EQ(lines, (Strings{"auto eth01", "# next", "iface eth01 inet dhcp", "source more"}));
  EXPECT_EQ(place, 1U);
}

TEST(Ifcfg, KeepsTextFromTheShellAndNamesWhatItPassesOver) {
  InterfaceSettings settings("eth0", "eth", true, {{"nickname", "a\"$(b)"}, {"gatewy", "10.0.0.1"}});
  EXPECT_TRUE(contains(ifcfg_lines(settings, ""), R"x(NAME="a\"\$(b)")x"));
  EXPECT_EQ(settings.unread(), Strings{"gatewy"});
  EXPECT_THROW(InterfaceSettings("../eth0", "eth", true, {}), Error);
}

}  // namespace
}  // namespace brine::modules
