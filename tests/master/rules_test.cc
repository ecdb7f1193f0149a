#include "base/text.h"
#include "formats/yaml.h"
#include "function/job.h"
#include "master/access.h"
#include "tests/support/errors.h"

namespace brine::master {
namespace {

std::vector<Call> calls(const std::string& line) {
  const Strings words = split_words(line);
  return {{words.front(), parse_job_arguments({words.begin() + 1, words.end()})}};
}

TEST(PublisherAcl, GivesFunctionsMinionsAndArguments) {
  const Value acl = formats::parse_yaml(R"(
ann: [test.ping, 'pkg\..*']
'dev_*':
  - 'web*': [state.apply]
  - 'db*':
    - state.apply
    - service.restart: {args: ['postgres|pgbouncer'], kwargs: {no_block: 'True'}}
)");
  const auto resolve = [](const std::string& target) {
    return target == "web*" ? Strings{"web1", "web2"} : Strings{"db1"};
  };
  const struct {
    const char* user;
    const char* line;
    Strings minions;
    bool allowed;
  } cases[] = {
      {"ann", "test.ping", {"db1"}, true},
      {"ann", "pkg.install vim", {"db1"}, true},
      {"ann", "cmd.run id", {"db1"}, false},
      {"anna", "test.ping", {"db1"}, false},
      {"dev_bo", "state.apply", {"db1", "web1"}, true},
      {"dev_bo", "state.apply", {"mail1", "web1"}, false},
      {"dev_bo", "service.restart postgres no_block=True", {"db1"}, true},
      {"dev_bo", "service.restart postgres no_block=True", {"web1"}, false},
      {"dev_bo", "service.restart postgres", {"db1"}, false},
      {"dev_bo", "service.restart postgres;reboot no_block=True", {"db1"}, false},
      {"dev_bo", "service.restart name=sshd no_block=True", {"db1"}, false},
  };
  for (const auto& entry : cases) {
    EXPECT_EQ(permits(rules_for_user(acl, entry.user), calls(entry.line), entry.minions, resolve), entry.allowed)
        << entry.user << " " << entry.line;
  }
  EXPECT_FALSE(permits(rules_for_user(acl, "ann"), calls_of(List{"test.ping", "cmd.run"}, List{List(), List()}),
                       {"db1"}, resolve));
}

TEST(PublisherAcl, BlacklistsUsersAndModules) {
  const Value blacklist = formats::parse_yaml("{users: ['^(?!sudo_).*$'], modules: [cmd, 'test.echo']}");
  EXPECT_TRUE(is_blacklisted(blacklist, "root", calls("test.ping")));
  EXPECT_FALSE(is_blacklisted(blacklist, "sudo_ann", calls("test.ping")));
  EXPECT_TRUE(is_blacklisted(blacklist, "sudo_ann", calls("cmd.run id")));
  EXPECT_TRUE(is_blacklisted(blacklist, "sudo_ann", calls("test.echo")));
}

TEST(PublisherAcl, AMistakeStopsTheMaster) {
  const std::pair<const char*, const char*> cases[] = {
      {"publisher_acl_blacklist: {user: [root]}", "not 'user'"},
      {"publisher_acl: {ann: ['test.(']}", "publisher_acl is malformed"},
      {"peer: {'(': [test.ping]}", "peer is malformed"}};
  for (const auto& [text, complaint] : cases) {
    const auto config = config::Config::from(config::Role::master, formats::parse_yaml(text).as_dict());
    EXPECT_TRUE(mentions(error_of([&] { check_access_settings(config); }), complaint));
  }
}

TEST(PublisherAcl, NoConditionVouchesForAWordThatMayBeAKeywordOrNot) {
  const List rules = formats::parse_yaml("[{cmd.run: {args: [uptime]}}]").as_list();
  const auto permitted = [&](const List& arguments) {
    return permits(rules, {{"cmd.run", arguments}}, {"web1"}, [](const std::string&) { return Strings(); });
  };
  EXPECT_TRUE(permitted({"uptime"}));
  EXPECT_FALSE(permitted({"cwd=/\nid", "uptime"}));
  EXPECT_FALSE(permitted({"uptime", "stdin=a\nb"}));
}

}  // namespace
}  // namespace brine::master
