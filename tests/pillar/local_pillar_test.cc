#include "pillar/local_pillar.h"

#include "function/registry.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace brine::pillar {
namespace {

class Pillar : public testing::Test {
 protected:
  Pillar() { roots_.write("top.sls", "base: {'*': [main]}"); }

  LocalPillar on_master(Dict settings = {}) const {
    settings.set("pillar_roots", Dict{{"base", roots_.path()}});
    return LocalPillar(config::Config::from(config::Role::master, settings), registry_);
  }

  Scratch roots_;
  const PillarRequest web1_{"web1", Dict{{"id", "web1"}}};

 private:
  Registry registry_{{}};
};

TEST_F(Pillar, AFileMayBeIncludedTwiceWithOtherDefaults) {
  roots_.write("main.sls", "include: [user: {key: a, defaults: {n: 1}}, user: {key: b, defaults: {n: 2}}, main]");
  roots_.write("user.sls", "uid: {{ n }}");
  EXPECT_EQ(on_master().compile(web1_).repr(), "{'a': {'uid': 1}, 'b': {'uid': 2}}");
}

TEST_F(Pillar, AnErrorQuotesNoSourceToTheMinion) {
  roots_.write("main.sls", "password: hunter2 {{ oops }}");
  testing::internal::CaptureStderr();
  const std::string errors = on_master().compile(web1_)["_errors"].str();
  EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), "main.sls:1:22"));
  EXPECT_EQ(errors, "[\"Rendering SLS 'main' failed. Please see master log for details.\"]");
}

TEST_F(Pillar, AFailingExternalPillarIsAnError) {
  roots_.write("main.sls", "a: 1");
  const Dict settings{{"ext_pillar", List{Dict{{"cmd_yaml", "false"}}, Dict{{"consul", "x"}}}},
                      {"pillar_safe_render_error", false}};
  const std::string errors = on_master(settings).compile(web1_)["_errors"].str();
  EXPECT_TRUE(mentions(errors, "ended with status 1"));
  EXPECT_TRUE(mentions(errors, "does not support the external pillar"));
}

TEST_F(Pillar, AnIdIsNeverReadAsACommand) {
  roots_.write("main.sls", "");
  const Dict settings{{"ext_pillar", List{Dict{{"cmd_json", R"(echo '{"json": "%s"}')"}},
                                          Dict{{"cmd_yaml", "echo yaml: %s | tr w W"}}}}};
  EXPECT_EQ(on_master(settings).compile(web1_).repr(), "{'json': 'web1', 'yaml': 'Web1'}");
  const Value hostile = on_master(settings).compile({"a; echo b: c", Dict()});
  EXPECT_EQ(hostile.as_dict().key_names(), (Strings{"json", "_errors"}));
  EXPECT_EQ(hostile["json"], Value("a; echo b: c"));
}

TEST_F(Pillar, OnlyTheCacheSettingKeepsAnOldAnswer) {
  LocalPillar cached = on_master({{"pillar_cache", true}});
  LocalPillar plain = on_master();
  roots_.write("main.sls", "n: 1");
  cached.compile(web1_);
  plain.compile(web1_);
  roots_.write("main.sls", "n: 2");
  EXPECT_EQ(cached.compile(web1_)["n"], Value(1));
  EXPECT_EQ(plain.compile(web1_)["n"], Value(2));
  EXPECT_EQ(cached.compile({.id = "web1", .bypass_cache = true})["n"], Value(2));
}

TEST_F(Pillar, ATemplateCannotChangeTheCallersGrains) {
  roots_.write("main.sls", "{% do grains.update({'id': 'other'}) %}a: 1");
  EXPECT_EQ(on_master().compile(web1_).repr(), "{'a': 1}");
  EXPECT_EQ(web1_.grains["id"], Value("web1"));
}

}  // namespace
}  // namespace brine::pillar
