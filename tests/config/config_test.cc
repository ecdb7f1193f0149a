#include "config/config.h"

#include <set>

#include "config/settings.h"
#include "config/unsupported.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace brine::config {
namespace {

Config load_minion(const std::string& text) {
  const Scratch folder;
  folder.write("minion", text);
  return Config::load(Role::minion, folder.path());
}

TEST(Config, DropInsReplaceSettingsOfTheMainFileWhole) {
  const Scratch folder;
  folder.write("minion", "\xef\xbb\xbfgrains: {a: 1}\r\nmaster_port: 1\r\ninclude: more/*\r\n");
  folder.write("minion.d/b.conf", "grains: {b: 2}");
  folder.write("minion.d/c.conf.bak", "grains: {c: 3}");
  folder.write("more/x", "master_port: '2'");
  const Config config = Config::load(Role::minion, folder.path());
  EXPECT_EQ(config.get("grains").repr(), "{'b': 2}");
  EXPECT_EQ(config.integer("master_port"), 2);
}

TEST(Config, DropInsAddUpAmongThemselves) {
  const Scratch folder;
  folder.write("minion.d/a.conf", "grains: {a: 1, roles: [x]}\nnodegroups: []");
  folder.write("minion.d/b.conf", "grains: {b: 2, roles: [y]}");
  EXPECT_EQ(Config::load(Role::minion, folder.path()).get("grains").repr(), "{'a': 1, 'roles': ['x', 'y'], 'b': 2}");
}

TEST(Config, PutsPathsUnderRootDirOnce) {
  const Config config = load_minion("root_dir: /opt/x\nsock_dir: /opt/x/run");
  EXPECT_EQ(config.text("pki_dir"), "/opt/x/etc/salt/pki/minion");
  EXPECT_EQ(config.text("sock_dir"), "/opt/x/run");
}

TEST(Config, KeepsAnIdAsItIsWritten) {
  EXPECT_EQ(load_minion("id: 0123").text("id"), "0123");
  EXPECT_EQ(load_minion("id: 1.10  # rack and slot").text("id"), "1.10");
  for (const std::string anchor : {"&rack ", "&rack\n  ", "&rack  # größer\r\n\r\n  # than 1.9\r\n  "})
    EXPECT_EQ(load_minion("rack: " + anchor + "1.10\nid: *rack").text("id"), "1.10") << anchor;
}

TEST(Config, NamesTheLineOfABadValue) {
  EXPECT_TRUE(
      mentions(error_of([] { load_minion("\nmaster_port: many"); }), "minion:2:14: error: the setting 'master_port'"));
}

TEST(Config, RefusesARestrictionThatItWouldNotEnforce) {
  EXPECT_TRUE(mentions(error_of([] { load_minion("disable_modules: [cmd]"); }), "'disable_modules' restricts access"));
  EXPECT_TRUE(mentions(error_of([] { refuse_unenforced_restriction(Role::master, "eauth_acl_module", "django"); }),
                       "restricts access"));
  EXPECT_EQ(load_minion("disable_modules: []").all()["disable_modules"], Value(List()));
}

TEST(Config, WarnsOnceOfEachSettingWithoutEffect) {
  const Config config = load_minion("engines: {a: 1}\nmastr: salt\ndatacentre: ams");
  testing::internal::CaptureStderr();
  config.warn_about_unsupported(false);
  const std::string warnings = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(mentions(warnings, "does not support the setting 'engines'"));
  EXPECT_TRUE(mentions(warnings, "did you mean 'master'"));
  EXPECT_FALSE(mentions(warnings, "datacentre"));
}

TEST(Settings, HaveOneDocumentedRowEach) {
  for (const auto own : {master_settings(), minion_settings()}) {
    std::set<std::string_view> names;
    for (const auto table : {tree_settings(), own}) {
      for (const Setting& setting : table) {
        EXPECT_TRUE(names.insert(setting.name).second) << setting.name;
        EXPECT_TRUE(setting.doc.ends_with('.')) << setting.name;
      }
    }
  }
}

}  // namespace
}  // namespace brine::config
