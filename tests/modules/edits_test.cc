// Whatever a file is like, an edit leaves the lines that it does not name byte for byte, and a second run does nothing.

#include <rapidcheck.h>

#include <cstdlib>

#include "base/text.h"
#include "function/plan.h"
#include "modules/catalog.h"
#include "modules/file/file_pattern.h"
#include "modules/shared/text_encoding.h"
#include "os/files.h"
#include "os/write.h"
#include "state/call.h"
#include "state/graph.h"
#include "state/low_state.h"
#include "tests/support/errors.h"

namespace brine::modules {
namespace {

template <class T>
T one_of(const std::vector<T>& choices) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::elementOf(choices));
}

/// A file as people save it.
struct SavedFile {
  std::string text;
  TextEncoding encoding;

  /// `named` stand in this order among lines that no edit names.
  static SavedFile around(const Strings& named) {
    const std::string mark = one_of<std::string>({"", "", "\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"});
    Strings others{"", "# note", "; note", "other = 1", "other = 1", "spaced  =x  ", "city = Zürich", "[other]"};
    if (mark.size() != 2) others.emplace_back("name = M\xfcller");
    const auto ends = one_of<Strings>({{"\n"}, {"\r\n"}, {"\n", "\r\n"}});
    std::string text;
    const auto add_others = [&] {
      for (int left = one_of<int>({0, 1, 2, 4}); left > 0; --left) text += one_of(others) + one_of(ends);
    };
    add_others();
    for (const std::string& line : named) {
      text += line + one_of(ends);
      add_others();
    }
    if (one_of<int>({0, 1}) == 1) text += "last = open";
    return {text, TextEncoding(mark)};
  }
};

/// The lines, with their ends, that no edit names. Whatever one does name holds "OWN".
Strings unnamed_lines(const std::string& text, bool without_blanks) {
  Strings lines = split_lines(text, true);
  std::erase_if(
      lines, [&](const std::string& line) { return contains(line, "OWN") || (without_blanks && strip(line).empty()); });
  return lines;
}

class Edits : public testing::Test {
 protected:
  struct Sample {
    std::string state;
    Dict arguments;
    Strings present;   // the named lines that the file starts with
    Strings expected;  // and those that it ends with
  };

  Edits() {
    setenv("RC_PARAMS", "seed=1", 0);
    context_.cache<state::CurrentRun>().set_view({.graph = &no_states_});
  }

  /// Returns whether it had anything to do.
  bool run(const Sample& sample) {
    const StateFunction& function = *catalog().find_state(sample.state);
    Args args{.keywords = sample.arguments};
    args.keywords.set("name", path_);
    const BoundArguments arguments(function.signature, args);
    const Plan plan = function(context_, arguments);
    RC_ASSERT(perform(plan).result == true);
    return !plan.steps.empty();
  }

  void check(const std::vector<Sample>& samples) {
    for (const Sample& sample : samples) {
      EXPECT_TRUE(rc::check([&] { check_once(sample); })) << sample.state << " " << Value(sample.arguments).repr();
    }
  }

 private:
  void check_once(const Sample& sample) {
    const SavedFile before = SavedFile::around(sample.present);
    os::write_file(path_, before.encoding.encode(before.text));
    RC_ASSERT(run(sample));
    const std::string bytes = os::read_file(path_);
    RC_ASSERT(bytes.starts_with(before.encoding.encode("")));
    const std::string after = before.encoding.decode(bytes);

    // A blank line goes before a new section, and a last line needs an end once another follows it.
    const bool adds_section = sample.state.starts_with("ini.") && sample.present.empty();
    Strings kept = unnamed_lines(after, adds_section);
    if (before.text.ends_with("open") && !after.ends_with("open")) kept.back() = rstrip(kept.back(), "\r\n");
    RC_ASSERT(kept == unnamed_lines(before.text, adds_section));
    Strings named = split_lines(after);
    std::erase_if(named, [](const std::string& line) { return !contains(line, "OWN"); });
    RC_ASSERT(named == sample.expected);
    if (split(before.text, "\n").size() == split(before.text, "\r\n").size() && contains(before.text, "\n")) {
      RC_ASSERT(split(after, "\n").size() == split(after, "\r\n").size());
    }

    RC_ASSERT_FALSE(run(sample));
    RC_ASSERT(os::read_file(path_) == bytes);
  }

  os::TemporaryDirectory folder_{"/dev/shm"};  // in memory, since every edit waits for the disk
  std::string path_ = folder_.path() + "/file";
  const state::Graph no_states_;
  Context context_{config::Config::from(config::Role::minion, {{"id", "box"}}), {.registry = &catalog()}};
};

TEST_F(Edits, OfLines) {
  check({{"file.line", {{"mode", "replace"}, {"match", "^OWN=.$"}, {"content", "OWN=2"}}, {"OWN=1"}, {"OWN=2"}},
         {"file.line", {{"mode", "delete"}, {"match", "^OWN"}}, {"OWN=1", "OWN=2"}, {}},
         {"file.line",
          {{"mode", "ensure"}, {"after", "OWN"}, {"content", "OWN 1\nOWN 2"}},
          {"OWN"},
          {"OWN", "OWN 1", "OWN 2"}},
         {"file.line", {{"mode", "ensure"}, {"before", "OWN"}, {"content", "OWN 1"}}, {"OWN"}, {"OWN 1", "OWN"}},
         {"file.line", {{"mode", "insert"}, {"location", "start"}, {"content", "OWN"}}, {}, {"OWN"}},
         {"file.line", {{"mode", "insert"}, {"location", "end"}, {"content", "OWN"}}, {}, {"OWN"}},
         {"file.append", {{"text", "OWN 1\nOWN 2"}}, {}, {"OWN 1", "OWN 2"}},
         {"file.prepend", {{"text", "OWN"}, {"header", true}}, {}, {"OWN"}}});
}

TEST_F(Edits, ByPattern) {
  const auto replacing = [](const char* placement) {
    return Dict{{"pattern", R"(^(\s*)OWN\s.*$)"}, {"repl", R"(\1OWN\té)"}, {placement, true}, {"backup", false}};
  };
  check({{"file.replace", {{"pattern", "^OWN=.*$"}, {"repl", "OWN=é"}}, {"OWN=1", "OWN=2"}, {"OWN=é", "OWN=é"}},
         {"file.replace", {{"pattern", "^OWN\n"}, {"repl", ""}, {"backup", false}}, {"OWN"}, {}},
         {"file.replace", replacing("append_if_not_found"), {}, {"OWN\té"}},
         {"file.replace", replacing("prepend_if_not_found"), {}, {"OWN\té"}},
         {"file.comment", {{"regex", "^OWN$"}, {"backup", false}}, {"OWN", "OWN too"}, {"#OWN", "OWN too"}},
         {"file.uncomment", {{"regex", "^OWN$"}, {"backup", false}}, {"#OWN", "#OWN too"}, {"OWN", "#OWN too"}}});
}

TEST_F(Edits, OfBlocks) {
  const auto block = [](const char* content, const char* placement) {
    return Dict{
        {"marker_start", "<OWN"}, {"marker_end", "OWN>"}, {"content", content}, {placement, true}, {"backup", false}};
  };
  check({{"file.blockreplace", block("OWN 1\nOWN 2", "append_if_not_found"), {}, {"<OWN", "OWN 1", "OWN 2", "OWN>"}},
         {"file.blockreplace", block("a OWN> b", "prepend_if_not_found"), {}, {"<OWN", "a OWN> b", "OWN>"}},
         {"file.blockreplace",
          block("OWN 2", "append_if_not_found"),
          {"<OWN\r\nOWN 1\r\nOWN>"},
          {"<OWN", "OWN 2", "OWN>"}}});
}

TEST_F(Edits, OfKeysAndValues) {
  check({{"file.keyvalue", {{"key", "OWN"}, {"value", 2}}, {"OWN = 1", "OWN=3"}, {"OWN=2"}},
         {"file.keyvalue", {{"key", "OWN"}, {"value", "on "}, {"uncomment", "#"}}, {"# OWN=off"}, {"OWN=on "}},
         {"file.keyvalue",
          {{"key", "OWN a"}, {"value", "b"}, {"separator", " "}, {"append_if_not_found", true}},
          {},
          {"OWN a b"}}});
}

TEST_F(Edits, OfIniFiles) {
  const auto in_section = [](Value content) { return Dict{{"sections", Dict{{"OWN", std::move(content)}}}}; };
  check({{"ini.options_present", in_section(Dict{{"OWN", "1\n\nOWN"}}), {}, {"[OWN]", "OWN = 1", "    OWN"}},
         {"ini.options_present",
          in_section(Dict{{"OWN", 1}}),
          {"[OWN]\r\nOWN=1", "[OWN]\r\nOWN=2"},
          {"[OWN]", "OWN=1", "[OWN]", "OWN = 1"}},
         {"ini.options_absent", in_section(List{"OWN"}), {"[OWN]\r\nOWN=1", "[OWN]\r\nOWN=2"}, {"[OWN]", "[OWN]"}}});
}

TEST(FilePattern, SeesBytesAndReturnsWhenItNamesThem) {
  EXPECT_EQ(FilePattern(R"(\r$)", {.multiline = true}).replace("a\r\nb\r\n", "", 0), "a\nb\n");
  EXPECT_EQ(FilePattern(R"(\xfc)").replace("M\xfcller", "ü", 0), "Müller");
  EXPECT_EQ(FilePattern("^(.).*").replace("über", R"(\1)", 0), "ü");
  EXPECT_EQ(FilePattern("^a.*").replace("a\xfc!\n\xe9", "é", 0), "é\n\xe9");
}

TEST(TextEncoding, MarksOnlyWhatIsNewOrWasMarked) {
  using namespace std::string_literals;
  EXPECT_EQ(TextEncoding("", "UTF-16").encode("a"),
            "\xff\xfe"
            "a\0"s);
  EXPECT_EQ(TextEncoding("a\0"s, "utf-16").encode("a"), "a\0"s);
  EXPECT_EQ(TextEncoding("\xfe\xff", "utf-16").encode("a"), "\xfe\xff\0a"s);
  EXPECT_EQ(TextEncoding("", "utf_8_sig").encode("a"),
            "\xef\xbb\xbf"
            "a");
  EXPECT_EQ(TextEncoding("\xff\xfe", "latin-1").decode("\xff\xfe"), "ÿþ");
}

}  // namespace
}  // namespace brine::modules
