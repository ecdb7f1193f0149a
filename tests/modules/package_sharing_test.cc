#include <gtest/gtest.h>

#include "base/text.h"
#include "modules/pkg/deb_control.h"

namespace brine::modules {
namespace {

/// Each of `controls` is a name, and fields with semicolons between them. Returns "requested/all" for each share.
Strings shares(const Strings& controls, const std::vector<Packages>& wishes) {
  Preview preview{.provided = {"awk"}};
  for (const std::string& control : controls) {
    const Strings parts = split(control + ";", ";", 1);
    preview.packages[parts[0]] = parse_deb_info(" Version: 2\n " + replace_all(parts[1], ";", "\n "), true);
  }
  Strings described;
  for (const Share& share : share_out(preview, wishes, {{"libc", {"1:3"}}}, VersionScheme::debian)) {
    Strings requested;
    for (const Package& package : share.requested) requested.push_back(package.name);
    described.push_back(join(requested, ",") + "/" + join({share.names.begin(), share.names.end()}, ","));
  }
  return described;
}

const std::vector<Packages> abc = {{{"a"}}, {{"b"}}, {{"c"}}};

TEST(PackageShares, GiveADependencyToTheFirstStateThatNeedsIt) {
  EXPECT_EQ(
      shares({"a;Depends: libc (>= 4), x", "x;Pre-Depends: c:any, a", "b;Depends: x;Recommends: y", "y", "c"}, abc),
      (Strings{"a/a,c,x", "b/b,y", "/"}));
}

TEST(PackageShares, TakeNothingForADependencyThatIsMet) {
  EXPECT_EQ(shares({"a;Depends: c | libc, c | awk;Provides: v (= 1)", "b;Depends: c | v", "c"}, abc),
            (Strings{"a/a", "b/b", "c/c"}));
  EXPECT_EQ(shares({"a;Depends: c | libc (<< 4)", "b", "c"}, abc), (Strings{"a/a,c", "b/b", "/"}));
}

TEST(PackageShares, EndWhereALaterStateMayHaveSwayedAChoice) {
  EXPECT_EQ(shares({"a", "b;Depends: x | c", "c"}, abc), Strings{"a/a"});
  EXPECT_EQ(shares({"a", "b;Depends: v", "c;Provides: v"}, abc), Strings{"a/a"});
  EXPECT_EQ(shares({"a", "b;Recommends: x", "c;Conflicts: x"}, abc), Strings{"a/a"});
  EXPECT_EQ(shares({"a", "b;Depends: c", "c"}, {{{"a"}}, {{"b"}}, {{"c", "2"}}}), Strings{"a/a"});
  EXPECT_EQ(shares({"a", "x;Provides: b", "c"}, abc), Strings{"a/a"});
}

TEST(PackageShares, AreNoneWhenThePreviewIsNotUnderstood) {
  EXPECT_EQ(shares({"a", "b", "c", "stray"}, abc), Strings());
  EXPECT_EQ(shares({"a", "b"}, {{{"a", "1"}}, {{"b"}}, {{"a", "2"}}}), Strings());
}

TEST(DebInfo, TellsScriptsAndFoldedFields) {
  const std::string heading = " new Debian package, version 2.0.\n     131 bytes,     7 lines      control   \n";
  const std::string fields = " Package: a\n Version: 1:2-3\n Depends: b (>> 1),\n  c\n Recommends: d\n";
  const NewPackage plain = parse_deb_info(heading + "  9 bytes,  1 lines   *  postrm   #!/bin/sh\n" + fields, false);
  EXPECT_FALSE(plain.has_scripts);
  EXPECT_EQ(plain.version, "1:2-3");
  ASSERT_EQ(plain.dependencies.size(), 2U);
  EXPECT_EQ(plain.dependencies[0].alternatives[0].rule, ">0:1");
  EXPECT_TRUE(parse_deb_info(heading + "  9 bytes,  1 lines   *  postinst   #!/bin/sh\n" + fields, false).has_scripts);
}

TEST(DpkgStatus, IsReadOnlyWhenItIsWhole) {
  const std::string dpkg = "Package: dpkg\nStatus: install ok installed\nArchitecture: amd64\nVersion: 1\n\n";
  const std::string other =
      "Package: z\nStatus: hold ok installed\nArchitecture: i386\nVersion: 2\nProvides: p (= 1), q\n"
      "Description: x\n Version: 9\n\nPackage: gone\nStatus: hold ok not-installed\n\n";
  const auto listing = parse_dpkg_status(dpkg + other);
  ASSERT_TRUE(listing);
  EXPECT_EQ(listing->installed, (Versions{{"dpkg", {"1"}}, {"z:i386", {"2"}}}));
  EXPECT_EQ(listing->held, Strings{"z:i386"});
  EXPECT_EQ(listing->provided, (std::set<std::string>{"p", "q"}));
  EXPECT_FALSE(parse_dpkg_status(other));
  EXPECT_FALSE(parse_dpkg_status(dpkg + other.substr(0, 40)));
  EXPECT_FALSE(parse_dpkg_status(dpkg + "Package: a\n\n"));
}

}  // namespace
}  // namespace brine::modules
