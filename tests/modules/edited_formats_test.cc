// For each format that states edit: what an edit does not name stays byte for byte, and a second edit changes nothing.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <functional>

#include "base/text.h"
#include "modules/cron/crontab.h"
#include "modules/hosts/table.h"
#include "modules/ini/document.h"
#include "modules/locale/generation.h"
#include "modules/pkg/apt_sources.h"
#include "modules/shared/mount_table.h"
#include "modules/ssh/host_keys.h"
#include "modules/ssh/keys.h"
#include "modules/sysctl/settings.h"

namespace brine::modules {
namespace {

using Edit = std::function<std::string(const std::string& text)>;

struct Format {
  Strings others;  // what a file may hold that the edits do not name; an item may have several lines
  Strings own;     // ways in which it may hold what they do name
  std::string heading{};
  std::string separator{};  // between items, beyond the line end
};

struct Sample {
  std::string before;
  std::string own;  // may be empty
  std::string after;

  std::string text() const { return before + own + after; }
};

Sample sample_of(const Format& format) {
  const std::string line_end = *rc::gen::element<std::string>("\n", "\r\n");
  const auto item = [&](const Strings& choices) {
    return replace_all(*rc::gen::elementOf(choices) + "\n" + format.separator, "\n", line_end);
  };
  const auto some_others = [&] {
    std::string text;
    for (int count = *rc::gen::inRange(0, 6); count > 0; --count) text += item(format.others);
    return text;
  };
  Sample sample{format.heading + some_others(), *rc::gen::arbitrary<bool>() ? item(format.own) : "", some_others()};
  if (*rc::gen::arbitrary<bool>()) sample.after = std::string(rstrip(sample.after, "\r\n"));
  return sample;
}

/// Whether `text` has the lines of `kept` in their order. The last may have gained a line end.
bool keeps_lines(const std::string& text, const std::string& kept) {
  const Strings lines = split_lines(text, true);
  auto line = lines.begin();
  for (const std::string& wanted : split_lines(kept, true)) {
    while (line != lines.end() && *line != wanted && rstrip(*line, "\r\n") != wanted) ++line;
    if (line++ == lines.end()) return false;
  }
  return true;
}

/// `put` must leave `mark` in the file, and `drop`, if there is one, must not.
void expect_careful(const Format& format, const std::string& mark, const Edit& put, const Edit& drop = {}) {
  setenv("RC_PARAMS", "seed=1", 0);
  EXPECT_TRUE(rc::check([&] {
    const Sample sample = sample_of(format);
    const std::string edited = put(sample.text());
    RC_ASSERT(contains(edited, mark));
    RC_ASSERT(keeps_lines(edited, sample.before + sample.after));
    RC_ASSERT(put(edited) == edited);
    if (!drop) return;
    for (const std::string& start : {sample.text(), edited}) {
      const std::string dropped = drop(start);
      RC_ASSERT(!contains(dropped, mark));
      RC_ASSERT(sample.own.empty() || !contains(dropped, sample.own));
      RC_ASSERT(keeps_lines(dropped, sample.before + sample.after));
      RC_ASSERT(drop(dropped) == dropped);
    }
  }));
}

Edit on_lines(const std::function<void(Strings&)>& edit) {
  return [edit](const std::string& text) {
    TextLines file = TextLines::parse(text);
    edit(file.lines);
    return file.text();
  };
}

template <class Table>
Edit on_table(const std::function<void(Table&)>& edit) {
  return [edit](const std::string& text) {
    Table table(text);
    edit(table);
    return table.text();
  };
}

const Strings cron_lines{"",
                         "PATH = /bin",
                         "#5 5 * * * paused",
                         "# caf\xe9\n*/5  1 * * *\techo caf\xe9",
                         "# SALT_CRON_IDENTIFIER:off\n# 1 1 * * * off",
                         "# a remark that stands alone\n\nHOME=/",
                         "# SALT_CRON_IDENTIFIER:other\n#DISABLED#@daily backup"};
const std::string cron_heading = "# by hand\n0 0 * * * backup\n# Lines below here are managed by Salt, do not edit\n";

TEST(EditedFormat, CronJob) {
  const CronJob job{{"7", "*", "*", "*", "*"}, "backup", "first\n1 2 3 4 5 and\n#last", "nightly"};
  expect_careful(
      {cron_lines, {"# old SALT_CRON_IDENTIFIER:nightly\n1 * * * * older", "2 * * * * backup"}, cron_heading},
      "7 * * * * backup", on_table<Crontab>([&](Crontab& table) {
        const auto entry = table.find("nightly", "backup");
        if (!entry) return table.add(job);
        table.replace(*entry, job);
      }),
      on_table<Crontab>([](Crontab& table) {
        if (const auto entry = table.find("nightly", "backup")) table.remove(*entry);
      }));
}

TEST(EditedFormat, CronVariable) {
  expect_careful({cron_lines, {"MAILTO=root", "MAILTO = 'a b'"}, cron_heading}, "MAILTO=\"\"",
                 on_table<Crontab>([](Crontab& table) {
                   if (!table.variables().contains("MAILTO")) table.add_variable("MAILTO", "");
                   table.replace_variable("MAILTO", "");
                 }),
                 on_table<Crontab>([](Crontab& table) { table.remove_variable("MAILTO"); }));
}

TEST(EditedFormat, Hosts) {
  const Format hosts{{"", "# caf\xe9", "127.0.0.1 localhost   box ", "  ::1\tip6 #caf\xe9", "10.0.0.50 db", "10.0.0.5",
                      "#10.0.0.5 db", "$include /etc/hosts.more"},
                     {"10.0.0.5 old", "10.0.0.5  a b # why\n10.0.0.5 c"}};
  const Edit drop = on_table<HostsTable>([](HostsTable& table) { table.set("10.0.0.5", {}); });
  expect_careful(hosts, "newer", on_table<HostsTable>([](HostsTable& table) { table.add("10.0.0.5", "newer"); }), drop);
  expect_careful(hosts, "10.0.0.5\t\tx y", on_table<HostsTable>([](HostsTable& table) {
                   table.set("10.0.0.5", {"x", "y"});
                 }),
                 on_table<HostsTable>([](HostsTable& table) {
                   for (const std::string& name : table.names_of("10.0.0.5")) table.remove("10.0.0.5", name);
                 }));
}

TEST(EditedFormat, Fstab) {
  const auto on_mounts = [](const std::function<void(MountTable&)>& edit) -> Edit {
    return [edit](const std::string& text) {
      MountTable table("", text);
      edit(table);
      return table.text();
    };
  };
  expect_careful({{"", "# caf\xe9", "UUID=1  /  ext4  defaults  0 1", "LABEL=caf\xe9 /data2 xfs ro",
                   "#/dev/a /data xfs ro", "/swapfile none swap sw 0 0 # why"},
                  {"/dev/old /data ext4", "/dev/old /data/ xfs ro 0 2 # why"}},
                 "/dev/my\\040disk", on_mounts([](MountTable& table) {
                   table.set({"/dev/my disk", "/data", "xfs", {"rw", "nodev"}}, {"auto"});
                 }),
                 on_mounts([](MountTable& table) { table.remove("/data", ""); }));
}

TEST(EditedFormat, AuthorizedKeys) {
  const AuthorizedKey key{{"no-pty", "command=\"a, b\""}, "ssh-ed25519", "T1dO", "new"};
  expect_careful(
      {{"", "# ssh-ed25519 T1dO", "ssh-rsa  QUJD  Andr\xe9 ", "command=\"ssh-rsa T1dO\" ssh-rsa REVG", "no key"},
       {"ssh-ed25519 T1dO Andr\xe9", "from=\"caf\xe9\" ssh-ed25519 T1dO a\nssh-ed25519 T1dO b"}},
      key.line(), on_lines([&](Strings& lines) { put_authorized_key(lines, key); }),
      on_lines([](Strings& lines) { drop_authorized_key(lines, "T1dO"); }));
}

TEST(EditedFormat, KnownHosts) {
  const std::string line = hashed_host("git", "salt") + " ssh-rsa TkVX";
  const auto forget = [](Strings& lines) { remove_host_keys(lines, "git", [](const HostKey&) { return true; }); };
  expect_careful({{"", "# git ssh-rsa QUJD", "git2  ssh-rsa QUJD caf\xe9", "@revoked git ssh-rsa QUJD",
                   "[git]:2 ssh-rsa QUJD", hashed_host("web", "salt") + " ssh-rsa QUJD"},
                  {"git ssh-rsa T0xE", "web,GIT ssh-rsa T0xE caf\xe9", hashed_host("git", "pepper") + " ssh-rsa T0xE"}},
                 line, on_lines([&](Strings& lines) {
                   forget(lines);
                   lines.push_back(line);
                 }),
                 on_lines(forget));
}

TEST(EditedFormat, Sysctl) {
  expect_careful(
      {{"", "; caf\xe9", "#vm.swappiness=1", "  net.core.somaxconn=1", "-kernel.x = a\tb", "vm.swappiness_2 = 1"},
       {"vm.swappiness=60", "vm/swappiness = 60", " -vm.swappiness = 60"}},
      "vm.swappiness = 10", on_lines([](Strings& lines) { put_sysctl_setting(lines, "vm.swappiness", "10"); }));
}

TEST(EditedFormat, LocaleGen) {
  expect_careful({{"", "# caf\xe9", "# pt_PT ISO-8859-1", "en_GB.UTF-8  UTF-8 ", "# pt_PT.UTF-8 is an example"},
                  {"# pt_PT.UTF-8 UTF-8", "#pt_PT.UTF-8 UTF-8  "}},
                 "pt_PT.UTF-8 UTF-8",
                 on_lines([](Strings& lines) { list_for_generation(lines, "pt_PT.UTF-8", "UTF-8"); }));
}

/// Gives the source of suite "own" the component "extra", or removes it.
Edit on_own_source(const std::string& file, bool removes) {
  return on_lines([=](Strings& lines) {
    for (const AptEntry& entry : parse_apt_sources(file, lines)) {
      if (entry.source.suite != "own") continue;
      AptSource source = entry.source;
      source.components = {"extra"};
      return replace_apt_entry(lines, entry, removes ? std::nullopt : std::optional(source));
    }
    const AptSource source = *AptSource::parse("deb file:/r own extra");
    if (removes) return;
    for (const std::string& line : split(is_deb822(file) ? "\n" + source.paragraph() : source.line(), "\n"))
      lines.push_back(line);
  });
}

TEST(EditedFormat, AptLines) {
  expect_careful({{"", "# caf\xe9", "deb  [ arch=i386 ]  file:/r  other main # caf\xe9", "#deb-src file:/r other main"},
                  {"deb file:/r own main", "deb [signed-by=/k] file:/r own main # caf\xe9"}},
                 "own extra", on_own_source("a.list", false), on_own_source("a.list", true));
}

TEST(EditedFormat, AptParagraphs) {
  expect_careful({{"# caf\xe9", "types: deb\nURIs:   file:/r\n# why\nSuites: a\n b\nComponents: main\nX-Name: caf\xe9"},
                  {"Types: deb\nURIs: file:/r\nSuites: own\nComponents: main",
                   "Types: deb\nURIs: file:/r\nSuites: own c\nComponents:\n main\nSigned-By:\n KEY\n .\n DATA"},
                  "",
                  "\n"},
                 "Components: extra", on_own_source("a.sources", false), on_own_source("a.sources", true));
}

TEST(EditedFormat, YumRepositories) {
  const auto on_document = [](const std::function<void(IniDocument&)>& edit) -> Edit {
    return [edit](const std::string& text) {
      IniDocument document(text, "=", false);
      edit(document);
      return document.text();
    };
  };
  expect_careful(
      {{"# caf\xe9\n[base]\nname = caf\xe9\nbaseurl=file:/a\n  file:/b", "[own-debug]\nenabled = 0\n\ngpgcheck=1"},
       {"[own]\nbaseurl = file:/old\n  file:/older", "[own]\nname=Own"}},
      "baseurl=file:/new", on_document([](IniDocument& document) { document.set("own", "baseurl", "file:/new"); }),
      on_document([](IniDocument& document) { document.remove_section("own"); }));
}

}  // namespace
}  // namespace brine::modules
