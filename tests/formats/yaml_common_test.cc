#include <gtest/gtest.h>

#include <random>

#include "base/text.h"
#include "tests/support/yaml_agreement.h"

namespace brine::formats {
namespace {

/// Writes documents that are mostly valid, in every style, and then spoils some of them a little.
class Author {
 public:
  explicit Author(unsigned seed) : random_(seed) {}

  std::string document() {
    std::string text = pick({"", "", "", "---\n", "# c\n--- # d\n", "\n"}) + block(below(2), 0);
    if (below(4) == 0) text.pop_back();
    for (int slips = below(2) * below(4); slips > 0; --slips)
      text.replace(below(static_cast<int>(text.size()) + 1), below(2), below(4) == 0 ? "" : oddity());
    return text;
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }
  static std::string spaces(int count) { return std::string(count, ' '); }

  std::string oddity() {
    return pick({" ",  " ",  "\n",   "\n",   "\n ",    "\n  ",   ":",      ": ",     "-",      "- ",     "#",   " #",
                 "'",  "\"", "\\",   ",",    "[",      "]",      "{",      "}",      "?",      "? ",     "|",   ">",
                 "\t", "\r", "&a ",  "*a",   "!!str ", "%",      "@",      "<<",     "\n---",  "\n...",  "2",   "+",
                 "é",  "\1", "\x7f", "\xff", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff", "\n--- ", "\\u", "\\x"});
  }

  std::string word() {
    return pick({"a",  "name", "b c", "x  y", "0644", "-1", "1.5", "12:30", "yes", "null", "~",    "salt://a/b",
                 "-x", "a#b",  "é ü", "it's", "a\"b", "--", "=",   "a::b",  "1e3", "<",    "a - b"});
  }

  std::string quoted(int indent) {
    const bool is_double = below(2) == 0;
    std::string text;
    for (int parts = below(4); parts > 0; --parts) {
      text += is_double ? pick({"a", " ", ": ", " #", "'", "\\n", "\\\"", "\\\\", "\\u003c", "\\xe9", "\\ ", "\t", "5"})
                        : pick({"a", " ", ": ", " #", "''", "\"", "\\", "\t", "é", "5"});
      if (below(8) == 0) text += pick({"\n", " \n\n", "\n \n"}) + spaces(below(indent + 3));
    }
    return is_double ? '"' + text + '"' : "'" + text + "'";
  }

  std::string key() {
    const std::string name = word() + std::to_string(below(50));
    return below(5) == 0 ? "'" + replace_all(name, "'", "") + pick({"'", "' "}) : below(9) == 0 ? word() : name;
  }

  std::string flow(int indent, int depth) {
    if (depth > 3 || below(2) == 0) return below(3) == 0 ? quoted(indent) : word();
    const bool is_mapping = below(2) == 0;
    const auto gap = [&] { return pick({"", "", " ", " ", " ", "\n", "\n   ", " # c\n "}); };
    std::string text = gap();
    for (int left = below(4); left > 0; --left) {
      if (is_mapping) text += key() + ": " + gap();
      text += flow(indent, depth + 1) + gap() + (left > 1 || below(5) == 0 ? "," + gap() : "");
    }
    return is_mapping ? "{" + text + "}" : "[" + text + "]";
  }

  std::string line_end() { return pick({"\n", "\n", "\n", "\n", " \n", " # c: d\n", "\n\n", "\n  \n", "\n# c\n"}); }

  std::string block_scalar(int indent) {
    std::string text = pick({"|", ">"}) + pick({"", "", "-", "+"}) + pick({"\n", "\n", " # c\n", "\n\n", "\n   \n"});
    const int own_indent = indent + 1 + below(3);
    for (int lines = below(5); lines > 0; --lines) {
      text += spaces(own_indent) + pick({"a b", "a: b", "# c", "", " d", "- e ", "f\tg", "\th", "'", "x", "y"});
      text += pick({"\n", "\n", "\n", "\n\n", "\n \n"});
    }
    return text;
  }

  /// What follows a dash or a colon.
  std::string member(int indent, int depth, bool follows_key) {
    const int kind = below(depth > 3 ? 6 : 10);
    if (kind == 0) return line_end();
    if (kind == 1) return " " + block_scalar(indent);
    if (kind == 2) return " " + word() + line_end() + spaces(indent + 1 + below(2)) + word() + line_end();
    if (kind < 6) return (below(8) == 0 ? "\n" + spaces(indent + 1) : " ") + flow(indent, depth) + line_end();
    if (kind < 8 && !follows_key) return block(indent + 2, depth + 1).substr(indent + 1);
    return line_end() + block(indent + below(4), depth + 1);
  }

  std::string block(int indent, int depth) {
    const bool is_mapping = below(2) == 0;
    std::string text;
    for (int left = 1 + below(3); left > 0; --left) {
      text += spaces(indent) + (is_mapping ? key() + ":" : "-");
      text += member(indent, depth, is_mapping);
    }
    return text;
  }

  std::mt19937 random_;
};

TEST(CommonYaml, ReadsWhatItTakesAsLibyamlDoes) {
  constexpr int documents = 10'000;
  Author author(1 + ::testing::GTEST_FLAG(random_seed));
  int taken = 0;
  for (int number = 0; number < documents; ++number) {
    const std::string text = author.document();
    const YamlAgreement agreement = compare_yaml_readers(text);
    ASSERT_EQ(agreement.difference, "") << Value::bytes(text).repr();
    taken += agreement.is_common ? 1 : 0;
  }
  EXPECT_GT(taken, documents / 3);
  EXPECT_LT(taken, documents * 9 / 10);
}

TEST(CommonYaml, TakesWhatStateFilesHold) {
  for (const char* text : {"", "# nothing\n", "word", "---\ninclude:\n- a\n- .b\n", "a:\n  pkg.installed: []\n",
                           "a:\n  cmd.run:\n    - name: |\n        x\n\n        \ty\n    - env: {\"A\":\"\\u003c\"}\n",
                           "a: one\n  two\nb: 'é\n  ''x'''  # ü\n", "a: [1,\n  2,\n]\nb:\nc: ::1"}) {
    const YamlAgreement agreement = compare_yaml_readers(text);
    EXPECT_TRUE(agreement.is_common) << text;
    EXPECT_EQ(agreement.difference, "") << text;
  }
}

TEST(CommonYaml, LeavesTheRestAndEveryMistakeToLibyaml) {
  for (const std::string& text : Strings{"a: &x 1", "a: !!str 1", "<<: {a: 1}", "? a\n: b", "a:\tb", "a: b\r\n",
                                         "a: 1\na: 2", "a: b: c", "a: [1", "a: 'b", "a:\n  - b\n c: d", "a\n---\nb",
                                         "a:\u00a0b", std::string(1100, 'k') + ": v", std::string(100'000, '[')}) {
    EXPECT_FALSE(compare_yaml_readers(text).is_common) << text.substr(0, 40);
  }
}

}  // namespace
}  // namespace brine::formats
