#include "render/render.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/text.h"
#include "function/registry.h"
#include "os/write.h"
#include "render/file_roots.h"

namespace brine::render {
namespace {

class Rendering : public testing::Test {
 protected:
  Context context() { return {config_, {.registry = &registry_, .files = &files_, .load_grains = &refuse_grains}}; }

  std::string outcome(const std::string& text) {
    Context job = context();
    try {
      return render_jinja(job, {.text = text});
    } catch (const Error& error) {
      return error.message();
    }
  }

  static Value refuse_grains(const config::Config& /*config*/) { throw Error("grains were loaded"); }

  os::TemporaryDirectory root_;
  config::Config config_ =
      config::Config::from(config::Role::minion, {{"id", "web1"}, {"file_roots", Dict{{"base", List{root_.path()}}}}});
  FileRoots files_{config_, "file_roots"};
  Registry registry_{{}};
};

TEST_F(Rendering, SeesEveryChangeToAFile) {
  for (const char* content : {"one", "two", "one"}) {
    os::write_file(root_.path() + "/part", content);
    EXPECT_EQ(outcome("{% include 'part' %}"), content);
  }
}

TEST_F(Rendering, LoadsGrainsOnlyWhenTheyAreRead) {
  EXPECT_EQ(outcome("{% if false %}{{ grains }}{% endif %}{{ ifelse('db*', 1, 'web*', 2, 3) }}"), "2");
  EXPECT_EQ(outcome("{{ grains }}"), "grains were loaded");
}

TEST_F(Rendering, KeepsThreadsApart) {
  const auto work = [&] {
    for (int i = 0; i < 50; ++i) {
      EXPECT_EQ(outcome("{% do opts.file_roots.base.append(1) %}{{ opts.file_roots.base | length }}"), "2");
    }
  };
  std::thread other(work);
  work();
  other.join();
}

TEST_F(Rendering, RefusesWithTheCause) {
  const std::pair<std::string, std::string> examples[] = {
      {"{% include '../outside' %}", "template not found"},
      {"{{ 'http://127.0.0.1' | http_query }}", "queries the network"},
      {"{{ {} | json_query('a[') }}", "invalid JMESPath"},
      {"{{ '10.0.0.0/8' | network_hosts }}", "more than 1000000 items"},
      {"{{ '::1' | is_ip(options='lopback') }}", "did you mean 'loopback'?"},
      {"{% set n = namespace(l=['x' * 9999]) %}{% for i in range(40) %}{% set n.l = [n.l, n.l] %}{% endfor %}{{ n.l | "
       "yaml }}",
       "more than 64 MiB"},
  };
  for (const auto& [text, cause] : examples) EXPECT_TRUE(contains(outcome(text), cause)) << outcome(text);
}

}  // namespace
}  // namespace brine::render
