#include "inspect/mask.h"

#include <gtest/gtest.h>

namespace brine::inspect {
namespace {

TEST(Mask, HidesPillarStringsInEveryUsualForm) {
  Mask mask;
  mask.add(Dict{{"key", "BEGIN\n  c2VjcmV0\nEND"}, {"list", List{"pä\"ss'", "on", "", 8080}}});
  const std::pair<std::string, std::string> examples[] = {
      {"    c2VjcmV0", "    ********"},   {R"(x = "p\u00e4\"ss'")", R"(x = "********")"},
      {"x: 'pä\"ss'''", "x: '********'"}, {"options on", "options ********"},
      {"key: 8080", "key: 8080"},
  };
  for (const auto& [text, masked] : examples) EXPECT_EQ(mask.apply(text), masked);
}

TEST(Mask, CanHideOnlySecrets) {
  Mask mask;
  mask.add_secrets(
      Dict{{"db", Dict{{"host", "db1.example.com"}, {"root_password", "hunter2"}, {"pin", 4711}, {"port", 5432}}},
           {"api_keys", List{Dict{{"first", "alpha"}}}},
           {"url", "postgres://app:swordfish@db1/app"},
           {"bob", "$6$abc$def"},
           {"keyboard", "dvorak"},
           {"shop", Dict{{"motto", "open sesame"}}}},
      {"shop:mot*"});
  EXPECT_EQ(mask.apply("db1.example.com 5432 dvorak"), "db1.example.com 5432 dvorak");
  for (const char* secret :
       {"hunter2", "4711", "alpha", "postgres://app:swordfish@db1/app", "$6$abc$def", "open sesame"}) {
    EXPECT_EQ(mask.apply(secret), "********");
  }
}

}  // namespace
}  // namespace brine::inspect
