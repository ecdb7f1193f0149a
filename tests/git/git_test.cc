#include <gtest/gtest.h>

#include "base/error.h"
#include "formats/yaml.h"
#include "git/snapshot.h"

namespace brine::git {
namespace {

using namespace std::string_literals;

std::vector<Remote> remotes_of(const std::string& settings) {
  const Value document = formats::parse_yaml_file("id: m\nfileserver_backend: [gitfs]\n" + settings, "master");
  return Settings(config::Config::from(config::Role::master, document.as_dict())).remotes;
}

std::string refusal_of(const std::string& settings) {
  try {
    remotes_of(settings);
  } catch (const Error& error) {
    return error.report();
  }
  return "";
}

TEST(Remotes, TakesTheLoginOutOfAnAddress) {
  const auto remotes = remotes_of(
      "gitfs_remotes: ['https://ada:p%40ss@host/a@b', 'https://token@host/a@b', 'ssh://git:pw@host/a', 'git@host:a']");
  EXPECT_EQ(remotes[0].source.url, "https://host/a@b");
  EXPECT_EQ(remotes[0].source.password, "p@ss");
  EXPECT_EQ(remotes[1].source.user, "token");
  EXPECT_EQ(remotes[0].source.key, remotes[1].source.key);
  EXPECT_EQ(remotes[2].source.url, "ssh://git@host/a");
  EXPECT_EQ(remotes[3].source.url, "git@host:a");
}

TEST(Remotes, TellsAPasswordWithASlashFromAPort) {
  const auto remotes =
      remotes_of("gitfs_remotes: ['https://ada:p/w@host/a', 'https://host:8/a@b', 'http://[::1]/a@b']");
  EXPECT_EQ(remotes[0].source.url, "https://host/a");
  EXPECT_EQ(remotes[0].source.password, "p/w");
  EXPECT_EQ(remotes[1].source.url, "https://host:8/a@b");
  EXPECT_EQ(remotes[2].source.url, "http://[::1]/a@b");
}

TEST(Remotes, KeepsANumberAsItWasWritten) {
  const Remote remote = remotes_of(R"(
gitfs_base: &release 1.10
gitfs_update_interval: '30'
gitfs_saltenv_blacklist: [2.10]
gitfs_remotes: [x: [name: für, fallback: 3.10, saltenv: [4.10: [ref: next]]]])")[0];
  EXPECT_EQ(remote.base, "1.10");
  EXPECT_EQ(remote.update_interval, 30);
  EXPECT_FALSE(remote.exposes("2.10"));
  EXPECT_EQ(remote.fallback, "3.10");
  EXPECT_EQ(remote.ref_of("4.10"), "next");
}

TEST(Remotes, RefusesWithoutQuotingAPassword) {
  for (const char* options : {"[pasword: x]", "[ssl_verify: maybe]", "[ref_types: [head]]", "[update_interval: 0]",
                              "[saltenv: [qa: [branch: x]]]", "[root: ../x]", "[base]"}) {
    const std::string refusal = refusal_of("gitfs_remotes: ['https://ada:tulip@host/a': "s + options + "]");
    EXPECT_NE(refusal, "") << options;
    EXPECT_EQ(refusal.find("tulip"), std::string::npos) << refusal;
  }
}

TEST(Remotes, LaysItsOwnMapOverTheCommonOne) {
  const Remote remote = remotes_of(R"(
gitfs_saltenv: [qa: [ref: next, root: /common/], live: [ref: 1.10]]
gitfs_remotes: [x: [saltenv: [qa: [ref: trial], base: [ref: main]]]])")[0];
  EXPECT_EQ(remote.ref_of("qa"), "trial");
  EXPECT_EQ(remote.root_of("qa"), "common");
  EXPECT_EQ(remote.ref_of("live"), "1.10");
  EXPECT_EQ(remote.ref_of("base"), "main");
  EXPECT_EQ(remote.environments({"trial", "next"}), (Strings{"base", "live", "qa", "next"}));
}

TEST(Snapshot, KnowsBranchesAndTagsOfCommits) {
  const Snapshot snapshot(
      "refs/remotes/origin/topic/a c1 t1  \nrefs/tags/topic/a c2 t2  \nrefs/tags/v1 tag  c3 t3\nrefs/tags/key blob   "
      "\n",
      nullptr);
  EXPECT_EQ(snapshot.find("topic/a", {"branch", "tag"})->id, "c1");
  EXPECT_EQ(snapshot.find("topic/a", {"tag", "branch"})->id, "c2");
  EXPECT_EQ(snapshot.find("v1", {"tag"})->tree, "t3");
  EXPECT_FALSE(snapshot.find("key", {"tag"}));
}

TEST(Tree, PassesOverNamesThatLeaveAndSubmodules) {
  const std::string raw = "100755 run\0ID40000 ..\0ID160000 other\0ID100644 a/b\0ID120000 cut\0I"s;
  std::string_view rest = raw;
  EXPECT_TRUE(next_entry(rest, 2)->is_executable);
  for (int count = 0; count < 3; ++count) EXPECT_EQ(next_entry(rest, 2)->kind, TreeEntry::Kind::other);
  EXPECT_THROW(next_entry(rest, 2), Error);
}

}  // namespace
}  // namespace brine::git
