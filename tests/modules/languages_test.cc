#include <gtest/gtest.h>

#include "modules/gem/version.h"
#include "modules/mysql/accounts.h"
#include "modules/pip/pip.h"
#include "modules/postgres/password.h"

namespace brine::modules {
namespace {

using pip::Requirement;

TEST(PipVersions, AreOrderedAsPep440Says) {
  const Strings rising{"junk", "0.9",     "1.0.dev1", "1.0a1.dev1",     "1.0a1", "1.0b2", "1.0rc1",
                       "1.0",  "1.0+abc", "1.0+5",    "1.0.post1.dev1", "1.0-1", "1.10",  "1!0.1"};
  for (std::size_t at = 1; at < rising.size(); ++at) {
    EXPECT_LT(pip::compare_versions(rising[at - 1], rising[at]), 0) << rising[at];
    EXPECT_GT(pip::compare_versions(rising[at], rising[at - 1]), 0) << rising[at];
  }
  EXPECT_EQ(pip::compare_versions("1.0.0", "v1"), 0);
}

TEST(PipRequirement, AllowsWhatItsClausesDo) {
  const std::tuple<const char*, const char*, bool> samples[] = {
      {"a", "0.1", true},           {"a==1.0", "1.0.0+x", true}, {"a==1.0+y", "1.0+x", false},
      {"a==1.*", "1.9", true},      {"a!=1.*", "1.9", false},    {"a~=1.4.2", "1.4.9", true},
      {"a~=1.4.2", "1.5", false},   {"a<2", "2.0rc1", false},    {"a>1.0", "1.0.post1", false},
      {"a >= 1, < 2", "1.5", true}, {"a>=1;<2", "2.0", false},   {"a (>=2)", "1", false},
      {"a===odd", "odd", true},     {"a>=1", "odd", false}};
  for (const auto& [text, version, allowed] : samples) {
    EXPECT_EQ(Requirement::parse(text).allows(version), allowed) << text << " " << version;
  }
}

TEST(PipRequirement, FindsTheNameWhereThereIsOne) {
  const std::pair<const char*, const char*> samples[] = {{"Zope.Interface[a,b]>=1", "zope-interface"},
                                                         {"a; python_version < '3'", "a"},
                                                         {"a @ https://example.org/b.zip", "a"},
                                                         {"git+https://example.org/b.git@v1#egg=my_lib", "my-lib"},
                                                         {"/srv/My_Lib-1.0-py3-none-any.whl", "my-lib"},
                                                         {"git+https://example.org/b.git@v1", ""},
                                                         {"lib-1.0.tar.gz", ""},
                                                         {".", ""}};
  for (const auto& [text, name] : samples) EXPECT_EQ(Requirement::parse(text).name, name) << text;
  for (const char* bad : {"", "-e .", "a=1", "a>=", "a b", "a\nb"}) EXPECT_THROW(Requirement::parse(bad), Error) << bad;
  EXPECT_EQ(pip::requirements_of("a[x,y]>=1,<2, b").size(), 2U);
}

TEST(GemVersions, MeetRequirements) {
  const std::tuple<const char*, const char*, bool> samples[] = {
      {"1.0.0", "1", true},       {"1.9", "~> 1.2", true}, {"2.0.a", "~> 1.2", false}, {"1.3", "~> 1.2.3", false},
      {"1.0.rc1", "< 1.0", true}, {"1.10", "> 1.9", true}, {"2", ">= 1, != 2", false}, {"2", "<= 2", true}};
  for (const auto& [version, range, is_met] : samples)
    EXPECT_EQ(gem::meets(version, range), is_met) << version << range;
  EXPECT_THROW(gem::meets("1", "latest"), Error);
}

TEST(PostgresPasswords, AreRecognisedInEitherForm) {
  using namespace postgres;
  for (const Hashing hashing : {Hashing::md5, Hashing::scram}) {
    const std::string stored = stored_form("app", "md5 is how it starts", hashing);
    EXPECT_EQ(hashing_of(stored), hashing);
    EXPECT_TRUE(is_password("app", "md5 is how it starts", stored));
    EXPECT_TRUE(is_password("app", stored, stored));
    EXPECT_FALSE(is_password("app", "another", stored));
  }
  EXPECT_FALSE(is_password("app", "any", ""));
}

TEST(MysqlGrants, ReadAsTheServerShowsThem) {
  using mysql::Grant;
  const Grant shown =
      Grant::shown("GRANT SELECT (`a ON b`, `Id`), BINLOG MONITOR ON `x``.y`.`t` TO `u`@`%` WITH GRANT OPTION").value();
  EXPECT_EQ(shown.privileges,
            Grant::asked("select(id, `a on b`),replication  client, grant option", "a.b", true).privileges);
  EXPECT_EQ(shown.target(), "`x``.y`.`t`");
  EXPECT_FALSE(Grant::shown("GRANT PROXY ON ``@`%` TO `root`@`localhost`"));
  EXPECT_FALSE(Grant::shown("GRANT `admin` TO `u`@`%`"));
  EXPECT_EQ(Grant::asked("all", "my_db.*", true).target(), "`my\\_db`.*");
  EXPECT_EQ(Grant::asked("execute", "PROCEDURE db.`p`", false).target(), "PROCEDURE `db`.`p`");
  EXPECT_THROW(Grant::asked("all", "a.* TO b; --", false), Error);
  EXPECT_THROW(Grant::asked("all; DROP USER b", "a.*", true), Error);
}

TEST(MysqlClient, OutputKeepsNullApartFromText) {
  const List sets = mysql::parse_result_sets(
      "<resultset statement=\"a\"></resultset>\n<resultset statement=\"b\">\n<row>\n"
      "<field name=\"a\">&amp;lt;\n</field><field name=\"b\" xsi:nil=\"true\" /><field "
      "name=\"c\"></field>\n</row>\n</resultset>\n");
  EXPECT_EQ(Value(sets).repr(), "[[], [{'a': '&lt;\\n', 'b': None, 'c': ''}]]");
}

}  // namespace
}  // namespace brine::modules
