#include "python/marshal.h"

#include <random>

#include "base/digest.h"
#include "jinja/big_integer.h"
#include "tests/support/errors.h"

namespace brine::python {
namespace {

using namespace std::string_literals;

class Values {
 public:
  Value next(int depth = 0) {
    switch (below(depth < 4 ? 11 : 8)) {
      case 0:
        return {};
      case 1:
        return below(2) == 0;
      case 2:
      case 3:
        return static_cast<std::int64_t>(random_()) >> below(64);
      case 4:
        return jinja::whole_from_digits((below(2) == 0 ? "-9" : "9") + text("0123456789", 60), 10).value();
      case 5:
        return static_cast<double>(below(1000)) / 7;
      case 6:
        return text("aZ0{(.\n", 9) + "é";
      case 7:
        return Value::bytes(text("\xff\x80N\0"s, 9));
      case 8:
        return items(depth);
      case 9:
        return Value::tuple(items(depth));
      default: {
        Dict entries;
        for (const Value& item : items(depth)) entries.set(below(2) == 0 ? Value(text("ab0", 3)) : below(9), item);
        return entries;
      }
    }
  }

 private:
  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }

  std::string text(const std::string& letters, std::size_t most) {
    std::string made(below(most), ' ');
    for (char& letter : made) letter = letters[below(letters.size())];
    return made;
  }

  List items(int depth) {
    List made(below(5));
    for (Value& item : made) item = next(depth + 1);
    return made;
  }

  std::mt19937_64 random_{17};
};

// The expected bytes are those of Python's marshal.dumps(value, 2).
TEST(Marshal, WritesWhatPythonDoes) {
  EXPECT_EQ(to_hex(write_marshal(Dict{{"a", Value::tuple({nullptr, true, -1})}})),
            "7b75010000006128030000004e5469ffffffff30");
  EXPECT_EQ(to_hex(write_marshal(List{1.5, Value::bytes("x")})), "5b0200000067000000000000f83f730100000078");
  EXPECT_EQ(to_hex(write_marshal(INT64_MIN)), "6cfbffffff00000000000000000800");
}

TEST(Marshal, KeepsEveryValueAndRefusesEveryPartOfOne) {
  Values values;
  for (int round = 0; round < 300; ++round) {
    const Value value = values.next();
    const std::string written = write_marshal(value);
    ASSERT_EQ(parse_marshal(written).repr(), value.repr());
    for (std::size_t size = 0; size < written.size(); size += 1 + size / 16)
      ASSERT_TRUE(mentions(error_of([&] { parse_marshal(written.substr(0, size)); }), "cut short")) << value.repr();
  }
}

TEST(Marshal, RefusesWhatIsMalformed) {
  std::string deep;
  for (int level = 0; level < 100000; ++level) deep += "[\x01\0\0\0"s;
  const std::pair<std::string, const char*> cases[] = {
      {"c", "not data"},                    // code
      {"(\x01\0\0\0."s, "not data"},        // an object, where none is expected
      {"[\xff\xff\xff\xffN", "cut short"},  // declares four billion items
      {"u\xff\xff\xff\xff", "cut short"},
      {"l\0\0\0\x80"s, "cut short"},
      {"l\x01\0\0\0\xff\xff"s, "malformed"},  // a digit of more than 15 bits
      {"NN", "More follows"},
      {deep, "nested"},
  };
  for (const auto& [written, complaint] : cases)
    EXPECT_TRUE(mentions(error_of([&written = written] { parse_marshal(written); }), complaint));
}

}  // namespace
}  // namespace brine::python
