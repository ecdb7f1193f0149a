#include "os/files.h"

#include "os/clock.h"
#include "os/encoding.h"
#include "tests/support/errors.h"
#include "tests/support/scratch.h"

namespace brine::os {
namespace {

using Names = std::vector<std::string>;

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
  const Scratch scratch;
  write_file(scratch.path("a"), "program", {.mode = 04755});
  EXPECT_EQ(status(scratch.path("a"))->mode, 04755U);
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
  EXPECT_THROW(write_file(new_file, ""), Error);
  EXPECT_THROW(make_directories(new_file), Error);
  EXPECT_THROW(make_symlink(old_file, new_file), Error);
  EXPECT_THROW(rename_path(old_file, new_file), Error);
  EXPECT_THROW(set_attributes(old_file, {.mode = 0}), Error);
  EXPECT_THROW(remove_tree(old_file), Error);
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
  EXPECT_TRUE(mentions(error_of([] { transcode("café", "utf-8", "ascii"); }), "byte 3"));
}

}  // namespace
}  // namespace brine::os
