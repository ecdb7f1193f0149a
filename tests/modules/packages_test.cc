#include "base/text.h"
#include "modules/pkg/apt_keys.h"
#include "modules/pkg/apt_sources.h"
#include "modules/pkg/listings.h"
#include "tests/support/errors.h"

namespace brine::modules {
namespace {

void expect_ascending(VersionScheme scheme, const Strings& versions) {
  for (std::size_t i = 0; i < versions.size(); ++i) {
    for (std::size_t j = 0; j < versions.size(); ++j) {
      EXPECT_EQ(compare_versions(scheme, versions[i], versions[j]), (i > j) - (i < j))
          << versions[i] << " " << versions[j];
    }
  }
}

TEST(Versions, AreOrderedAsEachManagerOrdersThem) {
  expect_ascending(VersionScheme::debian, {"1.0~~", "1.0~rc1", "1.0", "1.0-1~bpo1", "1.0-1", "1.0-10", "1.0a", "1.0+b",
                                           "1.0.1", "1.99999999999999999999", "1:0.1"});
  expect_ascending(VersionScheme::rpm,
                   {"1.0~rc1", "1.0", "1.0^git1", "1.0a", "1.0.1", "1.10-1.el9", "1.10-1.el10", "1:0.1"});
  expect_ascending(VersionScheme::pacman, {"1.0a", "1.0b", "1.0beta", "1.0rc", "1.0", "1.0.a", "1.0.1", "1:0.1"});
}

TEST(VersionRule, TakesGlobsRangesAndEpochs) {
  const std::tuple<const char*, const char*, bool> rows[] = {
      {"", "1.0", true},          {"1.0-1", "2:1.0-1", true},  {"1:1.0-1", "2:1.0-1", false},
      {"1.0", "1.0-1", false},    {"1.2.*", "1.2.9-1", true},  {"1.2.*", "1.20", false},
      {">=1.2,<2", "1.10", true}, {">=1.2, <2", "2.0", false}, {"!=1.5*", "1.5.1", false},
      {">1", "1", false},         {"<=1", "1", true}};
  for (const auto& [rule, version, accepted] : rows) {
    EXPECT_EQ(VersionRule(VersionScheme::debian, rule).accepts(version), accepted) << rule << " " << version;
  }
  EXPECT_TRUE(VersionRule(VersionScheme::rpm, "1.0").accepts("1.0-5.el9"));
  EXPECT_TRUE(VersionRule(VersionScheme::debian, "1.0", true).accepts("1.1"));
  EXPECT_THROW(VersionRule(VersionScheme::debian, "=>1"), Error);
}

TEST(Listings, Dpkg) {
  const DpkgListing listing = parse_dpkg_query(
      "install ok installed\tmawk\t1.3.4-3.1\tamd64\tawk, other (= 1)\n"
      "hold ok installed\tlibc6\t2.36-9\ti386\t\n"
      "deinstall ok config-files\tftpd\t3.0\tall\t\n"
      "install reinstreq half-installed\tbroken\t1\tamd64\t\n",
      "amd64");
  EXPECT_EQ(listing.installed, (Versions{{"mawk", {"1.3.4-3.1"}}, {"libc6:i386", {"2.36-9"}}}));
  EXPECT_EQ(listing.leftovers, (Versions{{"ftpd", {"3.0"}}}));
  EXPECT_EQ(listing.unfinished, (Versions{{"broken", {"1"}}}));
  EXPECT_EQ(listing.held, Strings{"libc6:i386"});
  EXPECT_TRUE(listing.provided.contains("awk") && listing.provided.contains("other"));
}

TEST(Listings, Apt) {
  EXPECT_EQ(parse_apt_policy("awk:\n  Installed: (none)\n  Candidate: (none)\n  Version table:\n"
                             "vim:\n  Installed: (none)\n  Candidate: 2:9.0-2\n  Version table:\n     2:9.0-2 500\n"),
            (Versions{{"vim", {"2:9.0-2"}}}));
  EXPECT_EQ(
      parse_apt_madison(
          "  vim | 2:9.0-2 | file:/r stable/main amd64 Packages\n  vim | 2:9.1-1 | file:/r stable/main Sources\n"),
      (Versions{{"vim", {"2:9.0-2"}}}));
  EXPECT_EQ(parse_apt_simulation("Inst libc6 [2.36-9] (2.36-10 Debian:12/stable [amd64]) []\nInst new (1.0 Debian "
                                 "[all])\nConf new (1.0 Debian [all])\n",
                                 "Inst"),
            (Versions{{"libc6", {"2.36-10"}}, {"new", {"1.0"}}}));
  EXPECT_EQ(
      Value(parse_apt_update(
          "Hit:1 file:/a stable InRelease\nGet:2 file:/b stable InRelease [55.4 kB]\nErr:3 file:/c stable Release\n")),
      Value(Dict{
          {"file:/a stable InRelease", {}}, {"file:/b stable InRelease", true}, {"file:/c stable Release", false}}));
}

TEST(Listings, Yum) {
  EXPECT_EQ(
      parse_yum_list("Available Packages\n"
                     "python3.11.x86_64      3.11.7-1.el9      appstream\n"
                     "glibc.i686             2.34-100.el9      baseos   \n"
                     "a-very-long-name.noarch\n                       1:2.0-1.el9       @epel\n"
                     "glibc.src              2.34-100.el9      source\n"
                     "Obsoleting Packages\nnew.noarch 1-1 baseos\n",
                     "x86_64"),
      (Versions{
          {"python3.11", {"3.11.7-1.el9"}}, {"glibc.i686", {"2.34-100.el9"}}, {"a-very-long-name", {"1:2.0-1.el9"}}}));
  EXPECT_EQ(
      parse_version_locks(
          "Last metadata expiration check: now.\nvim-enhanced-2:8.2-20.el9.*\n0:bash-4.2-1.el7.*\nPackage name: zsh\n"),
      (Strings{"vim-enhanced", "bash", "zsh"}));
}

TEST(Listings, Dnf5) {
  EXPECT_EQ(parse_yum_list("Upgrades\n"
                           "bash.x86_64  5.2.32-1.fc41       updates\n"
                           "vim.x86_64   2:9.1.825-1.fc41    <unknown>\n"
                           "Obsoleting packages\nnew.noarch 1-1 updates\n    old.noarch 0-1 fedora\n",
                           "x86_64"),
            (Versions{{"bash", {"5.2.32-1.fc41"}}, {"vim", {"2:9.1.825-1.fc41"}}}));
  EXPECT_EQ(parse_yum_list("No security updates needed, but 3 update(s) available\n", "x86_64"), Versions{});
  EXPECT_EQ(parse_version_locks("# Added by 'versionlock add' command on 2024-11-02 10:00:00\n"
                                "Package name: bash\nevr = 5.2.15-5.fc39\n\n"
                                "Package name: iftop\nevr != 1.0-0.31.pre4.fc39\n\n"
                                "Package name: acpi\nevr < 4\nevr >= 3\n"),
            (Strings{"bash", "acpi"}));
}

TEST(Listings, Zypper) {
  EXPECT_EQ(parse_zypper_versions(R"xml(<solvable-list>
<solvable status="installed" name="libstdc++6" kind="package" edition="2:1.0-1" arch="x86_64" repository="A &amp; B"/>
<solvable status="installed" name="local" kind="package" edition="1-1" arch="noarch" repository="(System Packages)"/>
<solvable status="not-installed" name="glibc" kind="package" edition="2.38-1" arch="i586" repository="Base"/>
<solvable status="not-installed" name="glibc" kind="srcpackage" edition="2.38-1" arch="noarch" repository="Base"/>
)xml",
                                  "solvable", "x86_64"),
            (Versions{{"libstdc++6", {"2:1.0-1"}}, {"glibc.i586", {"2.38-1"}}}));
  EXPECT_EQ(parse_zypper_elements(R"(<solvable summary="&lt;a&gt; &amp;lt;"/>)", "solvable").at(0).get("summary"),
            Value("<a> &lt;"));
  EXPECT_EQ(parse_zypper_refresh("Repository 'Ann's' is up to date.\nBuilding repository 'New' cache [....done]\n"),
            (Dict{{"Ann's", false}, {"New", true}}));
  const Dict info = parse_zypper_info(
      "package 'nope' not found.\n\nInformation for package web:\n---\nName           : web\n"
      "Version        : 2:2.0-1\nInstalled      : No\nDescription    : \n    Serves.\n    Version: 9\n");
  EXPECT_EQ(info, (Dict{{"web", Dict{{"name", "web"},
                                     {"version", "2:2.0-1"},
                                     {"installed", false},
                                     {"description", "Serves.\nVersion: 9"}}}}));
}

TEST(AptSources, LinesAndParagraphsSayTheSame) {
  const std::string line = "# deb [arch=amd64,arm64 signed-by=/k.gpg] https://apt.example.com stable main extra";
  const auto source = AptSource::parse(line + " # why");
  ASSERT_TRUE(source);
  EXPECT_EQ(source->line(), line);
  const auto entries = parse_apt_sources(
      "a.sources",
      split_lines("# note\n\n" + source->paragraph() + "\n\nTypes: deb deb-src\nURIs: file:/r\nSuites:\n a b\n"));
  ASSERT_EQ(entries.size(), 5U);
  EXPECT_EQ(entries.front().source.line(), line);
  EXPECT_EQ(entries.back().source.line(), "deb-src file:/r b");
  EXPECT_FALSE(AptSource::parse("# deb lines are described in sources.list(5)"));
}

TEST(AptSources, OneSourceOfAParagraphChangesAlone) {
  Strings lines =
      split_lines("# ours\nTypes: deb deb-src\nURIs: file:/a file:/b\nSuites: x y\nComponents: main\nSigned-By: /k");
  const auto all_lines = [&] {
    Strings found;
    for (const AptEntry& entry : parse_apt_sources("a.sources", lines)) found.push_back(entry.source.line());
    return sorted(found);
  };
  Strings expected = all_lines();
  const AptEntry entry = parse_apt_sources("a.sources", lines).front();
  AptSource disabled = entry.source;
  disabled.disabled = true;
  replace_apt_entry(lines, entry, disabled);
  std::erase(expected, entry.source.line());
  expected.push_back(disabled.line());
  EXPECT_EQ(all_lines(), sorted(expected));
  EXPECT_EQ(lines.front(), "# ours");
}

TEST(Listings, Pacman) {
  const char* text = "linux 6.1-1 -> 6.2-1 [ignored]\nvim 9.0-1 -> 9.1-1\n";
  EXPECT_EQ(parse_pacman_upgrades(text, false), (Versions{{"vim", {"9.1-1"}}}));
  EXPECT_EQ(parse_pacman_upgrades(text, true), (Versions{{"linux", {"6.2-1"}}}));
}

TEST(AptSources, Dearmor) {
  EXPECT_EQ(dearmor("-----BEGIN PGP PUBLIC KEY BLOCK-----\r\nVersion: 1\r\n\r\na2V5\r\ncw==\r\n=abcd\r\n-----END PGP "
                    "PUBLIC KEY BLOCK-----\r\n"),
            "keys");
}

}  // namespace
}  // namespace brine::modules
