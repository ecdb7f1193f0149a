#include "base/text.h"
#include "modules/cron/crontab.h"
#include "modules/ini/document.h"
#include "modules/mount/options.h"
#include "modules/shared/diff.h"
#include "modules/shared/mount_table.h"
#include "modules/shared/ownership.h"
#include "modules/shared/source.h"
#include "modules/ssh/keys.h"
#include "tests/support/errors.h"

namespace brine::modules {
namespace {

TEST(Diff, MarksEmptySidesAndMissingLineEnds) {
  EXPECT_EQ(unified_diff("a\n", "a\n"), "");
  EXPECT_EQ(unified_diff("", "a\n"), "--- \n+++ \n@@ -0,0 +1 @@\n+a\n");
  EXPECT_EQ(unified_diff("a\nb", "a\nb\n"), "--- \n+++ \n@@ -1,2 +1,2 @@\n a\n-b\n\\ No newline at end of file\n+b\n");
  EXPECT_EQ(describe_change("a", std::string("\0", 1)), "Replace text file with binary file");
}

TEST(Diff, JoinsChangesThatShareTheirContext) {
  EXPECT_EQ(split(unified_diff("a\n1\n2\n3\n4\n5\n6\nb\n", "1\n2\n3\n4\n5\n6\n"), "@@ -").size(), 2U);
  EXPECT_EQ(split(unified_diff("a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\n"), "@@ -").size(), 3U);
}

TEST(Mode, IsOctalHoweverItIsWritten) {
  for (const Value& mode : List{644, "644", "0644", "0o644"}) EXPECT_EQ(parse_mode(mode), 0644U);
  for (const Value& mode : List{"u+x", 888, "17777", -1}) EXPECT_THROW(parse_mode(mode), Error);
}

TEST(Checksum, IsFoundByNameAndNeverGuessed) {
  const std::string first(64, 'a');
  const std::string second(64, 'b');
  const std::string listing =
      fmt::format("\xef\xbb\xbf{}  tool.tar.gz.sig\r\nSHA256 (dist/tool.tar.gz) = {}\r\n", first, second);
  EXPECT_EQ(Checksum::find_in(listing, {"tool.tar.gz"})->digest, second);
  EXPECT_EQ(Checksum::find_in(listing, {"tool.tar.gz.sig", "tool.tar.gz"})->digest, first);
  EXPECT_FALSE(Checksum::find_in(listing, {"other"}));
  EXPECT_EQ(Checksum::find_in(first, {"other"})->algorithm, "sha256");
  EXPECT_FALSE(Checksum::parse("md5=" + first));
}

TEST(Ini, LeavesWhatItDoesNotChange) {
  IniDocument document("\xef\xbb\xbf[a]\r\nx=1\r\nlist = one\r\n  two\r\n\r\n; about b\r\n[b]\r\n\ty : 2\r\n", "=",
                       true);
  EXPECT_EQ(Value(document.options("a")), Value(Dict{{"x", "1"}, {"list", "one\ntwo"}}));
  document.set("a", "list", "three");
  document.set("", "top", "0");
  EXPECT_EQ(document.text(),
            "\xef\xbb\xbftop = 0\r\n[a]\r\nx=1\r\nlist = three\r\n\r\n; about b\r\n[b]\r\n\ty : 2\r\n");
  document.remove_section("a");
  EXPECT_EQ(document.text(), "\xef\xbb\xbftop = 0\r\n; about b\r\n[b]\r\n\ty : 2\r\n");
}

TEST(Crontab, ReadsBackWhatItWrites) {
  const std::string text =
      "* * * * * by hand\n# Lines below here are managed by Salt, do not edit\nPATH=/bin\n"
      "# first\n# second SALT_CRON_IDENTIFIER:id\n#DISABLED#*/5 1-2 * * mon A=1 run  it\n@daily plain\n";
  const Crontab table(text);
  EXPECT_EQ(table.text(), text);
  EXPECT_EQ(table.find("id", "other").value().job.command, "A=1 run  it");
  EXPECT_EQ(table.find("id", "other").value().job.comment, "first\nsecond");
  EXPECT_TRUE(table.find("new id", "plain"));
  EXPECT_FALSE(table.find("by hand", "by hand"));
}

TEST(AuthorizedKey, KeepsQuotedOptionsWhole) {
  const std::string line = R"(command="echo \"a, b\" ssh-rsa x",no-pty ssh-ed25519 AAAA two words)";
  const auto key = AuthorizedKey::parse(line);
  ASSERT_TRUE(key);
  EXPECT_EQ(key->options.size(), 2U);
  EXPECT_EQ(key->key, "AAAA");
  EXPECT_EQ(key->line(), line);
  EXPECT_FALSE(AuthorizedKey::parse("# ssh-rsa AAAA"));
}

TEST(MountOptions, AreMissingOnlyWhereTheKernelWouldShowThem) {
  const Strings active{"rw", "noexec", "size=1024k"};
  EXPECT_EQ(missing_mount_option(active, {"defaults", "nofail", "ro", "rw", "size=1M", "size=50%"}), "");
  EXPECT_EQ(missing_mount_option(active, {"noexec", "exec"}), "exec");
  EXPECT_EQ(missing_mount_option(active, {"ro"}), "ro");
  EXPECT_EQ(missing_mount_option(active, {"size=2m"}), "size=2m");
}

TEST(MountEntry, EscapesSpaces) {
  const auto entry = MountEntry::parse("LABEL=a /my\\040disk ext4 ro,nodev");
  ASSERT_TRUE(entry);
  EXPECT_EQ(entry->point, "/my disk");
  EXPECT_EQ(entry->line(), "LABEL=a\t\t/my\\040disk\text4\tro,nodev\t0 0");
}

}  // namespace
}  // namespace brine::modules
