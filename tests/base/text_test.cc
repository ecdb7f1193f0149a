#include "base/text.h"

#include "base/digest.h"
#include "base/ip.h"
#include "base/regex.h"
#include "tests/support/errors.h"

namespace brine {
namespace {

TEST(Glob, MatchesAsFnmatchcase) {
  const std::tuple<const char*, const char*, bool> table[] = {
      {"web[1,3]", "web3", true}, {"web[1,3]", "web2", false}, {"web[!1-3]", "web4", true},
      {"[]]", "]", true},         {"web[12", "web[12", true},  {"*a*b", "xaxab", true},
      {"?", "é", true},           {"a*", "A", false},          {"*", "", true},
      {"a\\*", "a\\b", true},     {"[a-]", "-", true},         {"*/b", "x/y/b", true}};
  for (const auto& [pattern, text, expected] : table) EXPECT_EQ(glob_match(pattern, text), expected) << pattern;
}

TEST(Shell, QuotingSurvivesSplitting) {
  const Strings words = {"plain", "", "two words", "it's", "$HOME \"x\" \\"};
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(shell_quote(word));
  EXPECT_EQ(shell_split(join(quoted, " ")), words);
  EXPECT_TRUE(mentions(error_of([] { shell_split("echo 'open"); }), "No closing quotation"));
}

TEST(NearestName, SuggestsOnlyWhatIsClose) {
  EXPECT_EQ(nearest_name("prot", {"host", "port"}), "port");
  EXPECT_EQ(nearest_name("banana", {"host", "port"}), std::nullopt);
}

TEST(DecodeText, CleansWhatEditorsAddAndNamesOtherEncodings) {
  EXPECT_EQ(decode_text("\xef\xbb\xbf"
                        "a: 1\r\nb: é\r\n",
                        "f"),
            "a: 1\nb: é\n");
  EXPECT_TRUE(mentions(error_of([] {
                         decode_text(std::string("\xff\xfe"
                                                 "a\0",
                                                 4),
                                     "f");
                       }),
                       "UTF-16"));
  EXPECT_TRUE(mentions(error_of([] { decode_text("a: 1\nb: \xe9\n", "f"); }), "f:2: this is not UTF-8"));
}

TEST(Error, ReportsThePlaceTheLineAndTheNotes) {
  const auto source = register_source("web.sls", "one\né: {{ prot }}\n");
  Error error(source->at(11), "'{}' is undefined", "prot");
  error.suggest("prot", {"port"}).note(source->at(0), "while rendering");
  EXPECT_EQ(error.report(),
            "web.sls:2:7: error: 'prot' is undefined; did you mean 'port'?\n"
            "    2 | é: {{ prot }}\n"
            "      |       ^\n"
            "web.sls:1:1: while rendering");
}

TEST(Regex, SpeaksPythonsDialect) {
  EXPECT_EQ(Regex("(?P<n>\\d+)").replace("a12b", "<\\g<n>\\1\\n>"), "a<1212\n>b");
  EXPECT_EQ(Regex("x*").replace("abxd", "-"), "-a-b--d-");
  EXPECT_FALSE(Regex("a\\Z").search("a\n"));
  EXPECT_TRUE(Regex("a{,2}b").full_match("aab"));
  EXPECT_TRUE(Regex("[[:x]").match("["));
  EXPECT_TRUE(Regex("\\u00e9\\w").match("éü"));
}

TEST(Regex, RunawayMatchingIsAnError) {
  EXPECT_TRUE(mentions(error_of([] { Regex("(a+)+$").match(std::string(60, 'a') + "!"); }), "gave up"));
}

TEST(IpNetwork, ParsesLengthsAndNetmasks) {
  EXPECT_EQ(IpNetwork::parse("10.20.0.0/255.255.240.0")->last().str(), "10.20.15.255");
  EXPECT_TRUE(IpNetwork::parse("2001:db8::/48")->contains(*IpAddress::parse("2001:DB8:0:7::15")));
  for (const char* bad : {"10.0.0.0/33", "10.0.0.0/", "10.0.0.0/255.0.255.0", "10.0.*"})
    EXPECT_FALSE(IpNetwork::parse(bad)) << bad;
}

TEST(Digest, AgreesWithKnownValues) {
  EXPECT_EQ(hex_digest("sha256", "abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(hex_digest("sha256", std::string(1'000'000, 'a')),
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
  EXPECT_EQ(hex_digest("md5", ""), "d41d8cd98f00b204e9800998ecf8427e");
  EXPECT_EQ(base64_decode("dXNl\ncjpwdw=="), "user:pw");
  std::string bytes;
  for (int byte = 255; byte >= 0; bytes += static_cast<char>(byte--))
    EXPECT_EQ(base64_decode(base64_encode(bytes)), bytes);
  EXPECT_EQ(base64_decode("ab-_"), std::nullopt);
  EXPECT_EQ(base64_decode("not base64!"), std::nullopt);
}

TEST(IsAscii, FindsAHighByteAnywhere) {
  for (std::size_t place = 0; place < 20; ++place) {
    std::string text(20, '\x7f');
    EXPECT_TRUE(is_ascii(text.substr(place)));
    text[place] = '\x80';
    EXPECT_FALSE(is_ascii(text)) << place;
  }
}

TEST(SourceMap, AHintChangesNoAnswer) {
  SourceMap map;
  map.add(2, {1, 100}, true);
  map.add(5, {2, 7}, false);
  map.add(6, {1, 200}, true);
  std::size_t hint = 0;
  for (const std::size_t offset : {0, 2, 4, 3, 9, 5, 1, 6})
    EXPECT_EQ(map.origin_of(offset, hint), map.origin_of(offset));
  EXPECT_EQ(map.origin_of(9, hint), (Pos{1, 203}));
}

}  // namespace
}  // namespace brine
