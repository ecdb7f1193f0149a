#include "os/files.h"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/encoding.h"
#include "os/forked_task.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace brine::os {
namespace {

using Names = std::vector<std::string>;

/// Root keeps a setuid bit when it writes and is let in everywhere, so tests of those things give up being root.
std::string as_ordinary_user(const std::function<std::string(const Scratch&)>& work) {
  ForkedTask task([&] {
    constexpr unsigned nobody = 65534;
    if (geteuid() == 0 && (setgroups(0, nullptr) != 0 || setgid(nobody) != 0 || setuid(nobody) != 0)) {
      return std::string("(still root)");
    }
    const Scratch scratch;
    return work(scratch);
  });
  return task.finish();
}

TEST(Path, FollowsPython) {
  const std::pair<const char*, const char*> normal[] = {
      {"", "."}, {"/a/./b//", "/a/b"}, {"/../a", "/a"}, {"a/../../b", "../b"}};
  for (const auto& [path, expected] : normal) EXPECT_EQ(normalize_path(path), expected);
  const std::pair<const char*, const char*> parents[] = {{"/a", "/"}, {"a", ""}, {"/a/b/", "/a/b"}, {"a//b", "a"}};
  for (const auto& [path, expected] : parents) EXPECT_EQ(dir_name(path), expected);
  EXPECT_EQ(join_path("/a/", "b"), "/a/b");
  EXPECT_EQ(join_path("/a", "/b"), "/b");
  EXPECT_TRUE(is_within("/", "/a"));
  EXPECT_FALSE(is_within("/a", "/ab"));
  EXPECT_FALSE(is_within("/a", "/a/../b"));
}

TEST(Files, RealPathFollowsDanglingLinksAndSurvivesLoops) {
  const Scratch scratch;
  const std::string root = real_path(scratch.path());
  make_symlink("missing/inner", scratch.path("dangling"));
  make_symlink("loop", scratch.path("loop"));
  EXPECT_EQ(real_path(scratch.path("dangling/file")), root + "/missing/inner/file");
  EXPECT_EQ(real_path(scratch.path("loop")), root + "/loop");
}

TEST(Files, ComparesBeyondTheFirstPiece) {
  const Scratch scratch;
  const std::string long_text(300'000, 'x');
  scratch.write("a", long_text + "a");
  scratch.write("b", long_text + "b");
  copy_file(scratch.path("a"), scratch.path("copy"));
  EXPECT_TRUE(same_content(scratch.path("a"), scratch.path("copy")));
  EXPECT_FALSE(same_content(scratch.path("a"), scratch.path("b")));
  EXPECT_EQ(read_range(scratch.path("b"), long_text.size() - 1, 10), "xb");
}

TEST(Files, ReadsTheKernelsFilesWhateverSizeTheyClaim) {
  const Scratch scratch;
  for (const std::string path : {"/proc/version", "/sys/devices/system/cpu/possible"}) {
    scratch.write("copy", read_file(path));
    EXPECT_TRUE(same_content(path, scratch.path("copy"))) << path;
    EXPECT_TRUE(same_content(scratch.path("copy"), path)) << path;
    EXPECT_EQ(read_range(path, 0, 9999), read_file(path));
  }
}

TEST(Files, ANulDoesNotShortenAPath) {
  const Scratch scratch;
  scratch.write("a", "kept");
  const std::string longer = scratch.path("a") + std::string("\0b", 2);
  EXPECT_FALSE(exists(longer));
  EXPECT_TRUE(mentions(error_of([&] { remove_tree(longer); }), "NUL"));
  EXPECT_EQ(read_file(scratch.path("a")), "kept");
}

TEST(Write, KeepsTheModeAndLeavesNothingWhenAbandoned) {
  const Scratch scratch;
  write_file(scratch.path("a"), "old", {.mode = 0640});
  AtomicFile(scratch.path("a")).write("half");
  EXPECT_EQ(read_file(scratch.path("a")), "old");
  EXPECT_EQ(list_directory(scratch.path()), Names{"a"});
  write_file(scratch.path("a"), "new");
  EXPECT_EQ(status(scratch.path("a"))->mode, 0640U);
}

TEST(Write, KeepsTheSetuidBitThatWritingClears) {
  const std::string modes = as_ordinary_user([](const Scratch& scratch) {
    const std::string path = scratch.path("a");
    write_file(path, "program", {.mode = 04755});
    const unsigned created = status(path)->mode;
    write_file(path, "newer program");
    const unsigned replaced = status(path)->mode;
    append_in_place(path, "!");  // which shows that writing does clear it
    return fmt::format("{:o} {:o} {:o}", created, replaced, status(path)->mode);
  });
  EXPECT_EQ(modes, "4755 4755 755");
}

TEST(Write, SaysWhyItCannotRemove) {
  const std::string message = as_ordinary_user([](const Scratch& scratch) {
    scratch.write("locked/file", "");
    set_attributes(scratch.path("locked"), {.mode = 0500});
    std::string error = error_of([&] { remove_tree(scratch.path("locked")); });
    set_attributes(scratch.path("locked"), {.mode = 0700});
    return error;
  });
  EXPECT_TRUE(mentions(message, "locked/file: Permission denied"));
}

TEST(Write, ReplacesNoPipe) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo(scratch.path("pipe").c_str(), 0600), 0);
  EXPECT_TRUE(mentions(error_of([&] { write_file(scratch.path("pipe"), "text"); }), "a device, a pipe or a socket"));
  EXPECT_TRUE(S_ISFIFO(status(scratch.path("pipe"))->raw_mode));
}

TEST(Write, InPlaceIsSeenUnderEveryName) {
  const Scratch scratch;
  scratch.write("a", "a long text");
  make_hard_link(scratch.path("a"), scratch.path("b"));
  write_in_place(scratch.path("a"), "one");
  append_in_place(scratch.path("a"), " two");
  EXPECT_EQ(read_file(scratch.path("b")), "one two");
}

TEST(Place, RefusesALinkOnTheWay) {
  const Scratch scratch;
  const std::string root = real_path(scratch.path());
  scratch.write("private/key", "");
  make_symlink("private", scratch.path("link"));
  EXPECT_TRUE(mentions(error_of([&] { Place::without_links(root + "/link/key"); }), "Refusing to follow the link"));
  EXPECT_THROW(make_directories_without_links(root + "/link/new"), Error);
  EXPECT_THROW(Place::without_links(root + "/link").open_file(), Error);
  EXPECT_EQ(list_directory(scratch.path("private")), Names{"key"});
}

TEST(Place, StaysInItsFolderWhenThatIsSwappedForALink) {
  const Scratch scratch;
  scratch.write("tree/inner/a", "");
  scratch.write("tree/inner/b", "");
  scratch.write("private/b", "secret");
  walk(scratch.path("tree"), [&](const Place& place, const FileStatus& status, int) {
    if (base_name(place.path()) == "a") {
      rename_path(scratch.path("tree/inner"), scratch.path("moved"));
      make_symlink("../private", scratch.path("tree/inner"));
    }
    if (status.is_file()) write_file(place, "changed");
    return true;
  });
  EXPECT_EQ(read_file(scratch.path("moved/b")), "changed");
  EXPECT_EQ(read_file(scratch.path("private/b")), "secret");
}

TEST(Write, RemovesLinksAndNotTheirTargets) {
  const Scratch scratch;
  scratch.write("kept/file", "");
  scratch.write("tree/inner/file", "");
  make_symlink("../kept", scratch.path("tree/link"));
  make_symlink("kept", scratch.path("link"));
  remove_tree(scratch.path("tree"));
  remove_tree(scratch.path("link/"));
  EXPECT_EQ(list_directory(scratch.path()), Names{"kept"});
  EXPECT_TRUE(exists(scratch.path("kept/file")));
}

TEST(Write, IsRefusedWhilePlanning) {
  const Scratch scratch;
  scratch.write("a", "");
  const std::string old_file = scratch.path("a");
  const std::string new_file = scratch.path("b");
  const WriteAccess planning(WriteAccess::forbidden);
  const std::function<void()> changes[] = {
      [&] { write_file(new_file, ""); },         [&] { write_in_place(new_file, ""); },
      [&] { append_in_place(new_file, ""); },    [&] { duplicate_file(old_file, new_file, {}); },
      [&] { make_directories(new_file); },       [&] { make_directory(new_file); },
      [&] { make_symlink(old_file, new_file); }, [&] { make_hard_link(old_file, new_file); },
      [&] { rename_path(old_file, new_file); },  [&] { set_attributes(old_file, {.mode = 0}); },
      [&] { set_times(old_file, 0, 0); },        [&] { remove_tree(old_file); }};
  for (const auto& change : changes) EXPECT_TRUE(mentions(error_of(change), "while only planning"));
  EXPECT_EQ(list_directory(scratch.path()), Names{"a"});
}

TEST(Write, ALockHasOneHolder) {
  const Scratch scratch;
  auto held = lock_file(scratch.path("lock"), false);
  EXPECT_FALSE(lock_file(scratch.path("lock"), false));
  held.reset();
  EXPECT_TRUE(lock_file(scratch.path("lock"), false));
}

TEST(Clock, FormatsMicroseconds) {
  EXPECT_EQ(format_time(86400.25, "%F %T.%f %%f", Zone::utc), "1970-01-02 00:00:00.250000 %f");
}

TEST(Encoding, TakesPythonsNames) {
  EXPECT_EQ(transcode("café", "utf-8", "latin-1"), "caf\xe9");
  EXPECT_EQ(transcode("café", "utf-8", "ascii", "ignore"), "caf");
  EXPECT_EQ(transcode("5 €", "utf-8", "latin-1", "replace"), "5 ?");
  EXPECT_EQ(transcode("5 €", "utf-8", "ascii", "xmlcharrefreplace"), "5 &#8364;");
  EXPECT_EQ(transcode("5 €", "utf-8", "windows-1252"), "5 \x80");
  EXPECT_EQ(transcode(std::string(50'000, '\xe9'), "latin_1", "utf-8").size(), 100'000U);
  EXPECT_TRUE(mentions(error_of([] { transcode("café", "utf-8", "ascii"); }), "byte 3"));
}

}  // namespace
}  // namespace brine::os
