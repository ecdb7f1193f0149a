#include <gtest/gtest.h>

#include <set>

#include "api/lowstate.h"
#include "api/routes.h"
#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "os/files.h"

namespace brine::api {
namespace {

std::string description_text() { return os::read_file(BRINE_DOCS_FOLDER "/openapi.yaml"); }

int refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const Refusal& refusal) {
    return refusal.status;
  }
  return 0;
}

Request with_body(const char* type, std::string body) {
  return {.headers = {{"content-type", type}}, .body = std::move(body)};
}

TEST(OpenApi, HasExactlyTheRoutesAndSaysWhichNeedAToken) {
  const Value description = formats::parse_yaml(description_text());
  std::set<std::string> described;
  for (const auto& [path, operations] : description["paths"].as_dict()) {
    for (const auto& [method, operation] : operations.as_dict()) {
      if (method != "parameters")
        described.insert(fmt::format("{} {} {}", to_upper(method.str()), path, operation["security"].is_none()));
    }
  }
  std::set<std::string> served;
  for (const Route& route : routes()) {
    const bool reads_header = route.needs == Route::Needs::token && !route.path.ends_with("{token}");
    served.insert(fmt::format("{} {} {}", route.method, route.path, reads_header));
  }
  EXPECT_EQ(described, served);
  EXPECT_EQ(to_strings(description["components"]["schemas"]["Command"]["properties"]["client"]["enum"]),
            client_names());
}

TEST(OpenApi, RefersOnlyToWhatItHolds) {
  const std::string text = description_text();
  const Value description = formats::parse_yaml(text);
  const auto references = Regex("'#/([^']*)'").find_all(text);
  EXPECT_FALSE(references.empty());
  for (const RegexMatch& reference : references)
    EXPECT_NE(traverse(description, reference[1], "/"), nullptr) << reference[1];
}

TEST(Commands, AFormTypesArgumentsButNotNamesAndPasswords) {
  const auto commands = read_commands(with_body(
      "application/x-www-form-urlencoded; charset=UTF-8",
      "tgt=12&arg=7&arg=a+b%26c&arg=[1]&arg=100%&kwarg={size:+3}&force=false&count=5&id=007&password=true&empty="));
  ASSERT_EQ(commands.size(), 1U);
  EXPECT_EQ(Value(commands[0]).repr(),
            "{'tgt': '12', 'arg': [7, 'a b&c', [1], '100%'], 'kwarg': {'size': 3}, 'force': False, 'count': 5, "
            "'id': '007', 'password': 'true'}");
}

TEST(Commands, ABodyMayHaveAByteOrderMarkAndCrlf) {
  EXPECT_EQ(read_commands(with_body("application/json", "\xef\xbb\xbf[{},\r\n{}]")).size(), 2U);
  EXPECT_EQ(read_commands(with_body("text/yaml", "\xef\xbb\xbf- fun: a\r\n\r\n"))[0].get("fun"), "a");
}

TEST(Commands, WhatIsNoCommandIsRefused) {
  for (const char* body : {"", "7", "[7]", "{", "[\"\xff\"]"})
    EXPECT_EQ(refusal_of([&] { read_commands(with_body("application/json", body)); }), 400) << body;
  EXPECT_EQ(refusal_of([] { read_commands(with_body("application/x-www-form-urlencoded", "a=%ff")); }), 400);
  EXPECT_EQ(refusal_of([] { read_commands(with_body("application/xml", "<a/>")); }), 406);
}

TEST(Accept, TheHighestQualityWinsAndThenATypeThatIsNamed) {
  const auto format_for = [](const char* accepted) { return negotiate_format({.headers = {{"Accept", accepted}}}); };
  EXPECT_EQ(format_for(""), Format::json);
  EXPECT_EQ(format_for("text/html, */*;q=0.1"), Format::json);
  EXPECT_EQ(format_for("*/*, application/x-yaml"), Format::yaml);
  EXPECT_EQ(format_for("application/x-yaml;q=0.5, application/json"), Format::json);
  EXPECT_EQ(refusal_of([&] { format_for("application/json;q=0"); }), 406);
}

TEST(WrittenEvent, ATagCannotForgeASecondEvent) {
  const WrittenEvent event({"a\n\ndata: b", Dict{{"n", 1}}});
  EXPECT_EQ(event.json(), R"({"tag": "a\n\ndata: b", "data": {"n": 1}})");
  EXPECT_EQ(event.lines(), fmt::format("tag: a  data: b\ndata: {}\n\n", event.json()));
  EXPECT_EQ(event.chunk(), fmt::format("{:x}\r\n{}\r\n", event.lines().size(), event.lines()));
}

TEST(Sites, AProtectionThatCannotWorkStopsTheStart) {
  for (const char* more :
       {"api_acl: {user: {ada: [127.0.0.1]}}", "webhook_disable_auth: 'False'", "ssl_allowed_cn: [ci]",
        "ssl_cert_reqs: CERT_REQUIRED", "ssl_cert_reqs: yes", "thread_pool: 0"}) {
    const Value site = formats::parse_yaml(fmt::format("{{port: 8000, disable_ssl: true, {}}}", more));
    const auto config = config::Config::from(config::Role::master, {{"id", "boss"}, {"rest_cherrypy", site}});
    EXPECT_THROW(read_sites(config), Error) << more;
  }
}

}  // namespace
}  // namespace brine::api
