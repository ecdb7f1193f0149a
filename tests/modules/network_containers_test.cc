#include <gtest/gtest.h>

#include "formats/yaml.h"
#include "modules/docker/options.h"
#include "modules/firewall/iptables_rules.h"
#include "modules/firewall/nftables.h"
#include "modules/x509/profile.h"

namespace brine::modules {
namespace {

Dict yaml(std::string_view text) { return formats::parse_yaml(text).as_dict(); }

/// The one field that these options give.
std::string host_field(std::string_view options) {
  return docker::container_spec({.options = yaml(options)}).host.begin()->value.repr();
}

TEST(DockerOptions, ReadsPortBindingsInBothForms) {
  EXPECT_EQ(host_field("publish: '[::1]:8080:80, 53/udp'"),
            "{'80/tcp': [{'HostIp': '::1', 'HostPort': '8080'}], '53/udp': [{'HostIp': '', 'HostPort': ''}]}");
  EXPECT_EQ(host_field("port_bindings: {80: [10.0.0.1, 8080]}"), host_field("port_bindings: ['10.0.0.1:8080:80']"));
  EXPECT_THROW(host_field("port_bindings: '80-82:90-91'"), Error);
  EXPECT_THROW(host_field("port_bindings: 'nowhere:80:80'"), Error);
}

TEST(DockerOptions, ReadsSizesPoliciesAndBinds) {
  EXPECT_EQ(host_field("memory: 1.5G"), "1610612736");
  EXPECT_EQ(host_field("restart_policy: no"), "{'Name': 'no', 'MaximumRetryCount': 0}");
  EXPECT_EQ(host_field("binds: {/a: {bind: /b, ro: True}}"), "['/a:/b:ro']");
  EXPECT_THROW(host_field("{memory: 1g, mem_limit: 2g}"), Error);
}

TEST(DockerOptions, KeepsANameWithinItsPath) {
  EXPECT_EQ(docker::image_path("host:5000/a/b:1?x", "json"), "/images/host:5000/a/b:1%3Fx/json");
  EXPECT_THROW(docker::image_path("../containers/web"), Error);
  EXPECT_THROW(docker::volume_path("a/b"), Error);
}

TEST(DockerOptions, HidesSecrets) {
  EXPECT_EQ(
      docker::without_secrets(yaml("{o: 'addr=a,password=x,y', env: [A=1, API_KEY=2, 'DB=pg://u:p@h/d']}")).repr(),
      "{'o': 'addr=a,password=<redacted>', 'env': ['A=1', 'API_KEY=<redacted>', 'DB=pg://<redacted>@h/d']}");
}

TEST(IptablesRules, PutsOptionsWhereIptablesNeedsThem) {
  EXPECT_EQ(iptables::rule_text(yaml("{to-ports: 80, jump: REDIRECT, dports: ['!81', 82], if: notify0, proto: tcp}")),
            "-i notify0 -p tcp -m multiport ! --dports 81,82 --jump REDIRECT --to-ports 80");
  EXPECT_EQ(iptables::rule_text(yaml(R"(comment: 'a" -j DROP')")), R"(-m comment --comment "a\" -j DROP")");
  EXPECT_THROW(iptables::rule_text(yaml(R"(comment: "a\nCOMMIT")")), Error);
}

TEST(IptablesRules, ReadsSavedRulesWithAnyLineEnds) {
  const std::string saved =
      "# today\r\n*filter\r\n:INPUT DROP [3:40]\r\n-A INPUT ! -s 10.0.0.1/32 -j ACCEPT\r\nCOMMIT\r\n";
  EXPECT_EQ(Value(iptables::parse_saved(saved))["filter"]["INPUT"]["rules"].repr(),
            "[{'source': ['! 10.0.0.1/32'], 'jump': ['ACCEPT']}]");
  EXPECT_EQ(iptables::lasting_lines(saved),
            (Strings{"*filter", ":INPUT DROP", "-A INPUT ! -s 10.0.0.1/32 -j ACCEPT", "COMMIT"}));
}

TEST(NftablesRules, LeavesNoConditionOut) {
  EXPECT_EQ(nftables::rule_text(yaml("{proto: udp, source: '::1', jump: drop}"), "inet"),
            "meta l4proto udp ip6 saddr ::1 drop");
  EXPECT_THROW(nftables::rule_text(yaml("{dport: 22, jump: accept}"), "ip"), Error);
}

TEST(X509, ReadsExtensionsInEachForm) {
  EXPECT_EQ(pki::extension_definition("subjectAltName", "critical dns:a, IP Address:10.0.0.1"),
            "critical,DNS:a,IP:10.0.0.1");
  EXPECT_EQ(pki::extension_definition("nameConstraints", yaml("{critical: True, permitted: ['IP:10.0.0.0/8']}")),
            "critical,permitted;IP:10.0.0.0/255.0.0.0");
  EXPECT_THROW(pki::extension_definition("subjectAltName", List{"DNS:a,DNS:b"}), Error);
}

TEST(X509, GivesAPolicyTheLastWord) {
  const Dict asked = pki::normalized(yaml("{subject: 'O=Mine', organizationName: Mine, not_after: never}"));
  EXPECT_EQ(Value(pki::with_policy(asked, yaml("{organizationName: Office, days_valid: 3}"))).repr(),
            "{'O': 'Office', 'days_valid': 3}");
}

TEST(X509, MendsPemThatLostItsLineEnds) {
  const auto blocks =
      pki::pem_blocks("x -----BEGIN A-----\\nYWJj ZGVm-----END A----------BEGIN B-----YQ==-----END B-----");
  ASSERT_EQ(blocks.size(), 2U);
  EXPECT_EQ(blocks[0].text(), "-----BEGIN A-----\nYWJjZGVm\n-----END A-----\n");
}

}  // namespace
}  // namespace brine::modules
