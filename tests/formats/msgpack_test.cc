#include "formats/msgpack.h"

#include "base/digest.h"
#include "formats/packed_dict.h"
#include "tests/support/errors.h"

namespace brine::formats {
namespace {

using namespace std::string_literals;

TEST(Msgpack, WritesSaltsNetworkForm) {
  EXPECT_EQ(to_hex(write_msgpack(Dict{{"cmd", "_file_envs"}})), "81a3636d64aa5f66696c655f656e7673");
  EXPECT_EQ(to_hex(write_msgpack(std::string(32, 'a'))).substr(0, 6), "da0020");  // never str8
  EXPECT_EQ(to_hex(write_msgpack(Value::bytes("\xff"))), "a1ff");                 // never bin
  EXPECT_EQ(to_hex(write_msgpack(2.0)), "cb4000000000000000");
}

TEST(Msgpack, KeepsKindsAndOrder) {
  const Value data =
      Dict{{"z", List{nullptr, true, -1, INT64_MAX, 2.0, "é"}}, {7, Dict()}, {"a", Value::bytes("text")}};
  EXPECT_EQ(parse_msgpack(write_msgpack(data, MsgpackDialect::typed), MsgpackDialect::typed).repr(), data.repr());
  EXPECT_TRUE(parse_msgpack(write_msgpack(data))["a"].is_string());
  EXPECT_TRUE(parse_msgpack("\xa1\xff").is_bytes());
  EXPECT_EQ(parse_msgpack("\xcf\xff\xff\xff\xff\xff\xff\xff\xff"), Value("18446744073709551615"));
  EXPECT_EQ(parse_msgpack("\xc7\x18\x4e"s + "20300131T23:59:59.000000"), Value("2030-01-31T23:59:59.000000"));
}

TEST(PackedDict, GivesTheEntriesAskedForAndThoseWithoutAName) {
  for (const int fillers : {0, 20, 70'000}) {  // a dict's header has three sizes
    Dict entries{{"os", "Debian"}, {7, List{1}}, {Value::tuple({"os"}), 2}, {"site", Dict{{"os", Value::bytes("x")}}}};
    for (int number = 0; number < fillers; ++number) entries.set(std::to_string(number), number);
    const PackedDict packed(write_msgpack(entries, MsgpackDialect::typed));
    EXPECT_EQ(packed.whole(), Value(entries));
    EXPECT_EQ(packed.part({"site", "missing", "site"}),
              Value(Dict{{7, List{1}}, {Value::tuple({"os"}), 2}, {"site", entries.get("site")}}));
  }
  EXPECT_EQ(PackedDict("\x80").part({"os"}), Value(Dict()));
  for (const char* malformed : {"", "\x91\x01", "\x81\xa1k"}) EXPECT_THROW(PackedDict{malformed}, Error);
}

TEST(Msgpack, RefusesWhatIsMalformedOrTooLarge) {
  const std::pair<std::string, const char*> cases[] = {
      {"", "truncated"},
      {"\xc1", "malformed"},
      {"\xdd\xff\xff\xff\xff\x01", "truncated"},  // declares four billion items
      {"\xdb\xff\xff\xff\xff", "truncated"},
      {"\x01\x02", "more data"},
      {std::string(100000, '\x91'), "nested"},
      {"\xdc\x00\x0b"s + std::string(11, '\xc0'), "too many"},
  };
  for (const auto& [packed, complaint] : cases) {
    EXPECT_TRUE(mentions(error_of([&packed = packed] { parse_msgpack(packed, MsgpackDialect::raw, 10); }), complaint));
  }
}

}  // namespace
}  // namespace brine::formats
