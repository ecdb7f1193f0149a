// Each of the master's checks, against a minion on loopback that breaks it.

#include "base/text.h"
#include "client/key_changes.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/write.h"
#include "tests/master/running_master.h"
#include "wire/names.h"

namespace brine::master {
namespace {

using formats::parse_msgpack;
using formats::write_msgpack;
using Verdict = wire::SignIn::Verdict;

const Value bad_load = wire::bad_load;
const Value refused = "";
const std::string jid = "20300131120000000001";

class MisbehavingMinion : public RunningMaster {
 protected:
  /// A frame of version 3, with some fields changed inside and outside the seal.
  static Value forge(const wire::Credentials& as, const Dict& inner, const Dict& outer = {}) {
    Dict load{{"cmd", "_file_envs"},
              {"id", as.identity.id},
              {"tok", Value::bytes(as.identity.token)},
              {"ts", os::unix_time()}};
    load.update(inner);
    Dict frame{{"enc", "aes"},
               {"version", 3},
               {"id", as.identity.id},
               {"load", Value::bytes(as.session_key->seal(write_msgpack(load)))}};
    frame.update(outer);
    return frame;
  }

  Strings keys_in(const std::string& folder) const { return os::list_directory(scratch.path("pki/" + folder)); }

  /// The tags that the master has fired, up to a marker that is fired now.
  Strings tags_heard(client::Client& listener) {
    command("fire", {{"tag", "marker"}, {"data", Dict()}});
    Strings tags;
    while (tags.empty() || tags.back() != "marker") tags.push_back(listener.next_event(patience_seconds).value().tag);
    return tags;
  }

  client::Client listen() {
    client::Client listener(config);
    listener.request("listen", {{"pattern", "*"}});
    return listener;
  }
};

TEST_F(MisbehavingMinion, MalformedFramesGetAnError) {
  start();
  const wire::Credentials evil = sign_in("evil");
  for (const std::string& frame : {std::string("\xc1"), std::string(5000, '\x91'), std::string("\xdd\xff\xff\xff\xff"),
                                   write_msgpack(List(5000))}) {
    EXPECT_EQ(parse_msgpack(exchange(frame)), bad_load);
  }
  EXPECT_EQ(plain_answer(7), Value("payload and load must be a dict"));
  EXPECT_EQ(plain_answer(forge(evil, {{"cmd", List()}})), bad_load);
  EXPECT_EQ(plain_answer(forge(evil, {}, {{"load", 7}})), bad_load);
  EXPECT_EQ(ask(evil, "_serve_file", {{"path", 7}, {"loc", "x"}}), refused);
  EXPECT_NE(plain_answer(forge(evil, {})), bad_load);
}

TEST_F(MisbehavingMinion, OldVersionsAndUnknownAlgorithmsAreRefused) {
  start();
  wire::Credentials evil = sign_in("evil");
  EXPECT_EQ(plain_answer(forge(evil, {}, {{"version", nullptr}})), bad_load);
  EXPECT_EQ(plain_answer(forge(evil, {}, {{"enc", "none"}})), bad_load);
  EXPECT_EQ(plain_answer(forge(evil, {}, {{"sig_algo", "PKCS1v15-MD5"}}))["load"]["ret"], Value("bad sig algo"));
  evil.session_key.reset();
  EXPECT_FALSE(ask(evil, "_file_envs", {}));
}

TEST_F(MisbehavingMinion, VersionTwoNeedsATokenAndNothingOlderIsServed) {
  start({{"minimum_auth_version", 0}});
  sign_in("good");
  wire::Credentials evil = sign_in("evil");
  evil.session_key = evil.publish_key;
  EXPECT_EQ(plain_answer(forge(evil, {}, {{"version", 1}})), bad_load);
  EXPECT_EQ(plain_answer(forge(evil, {{"cmd", "_mine_flush"}, {"id", "good"}}, {{"version", 2}})), bad_load);
  const Value unproven =
      plain_answer(forge(evil, {{"cmd", "_mine_flush"}, {"id", "good"}, {"tok", nullptr}}, {{"version", 2}}));
  EXPECT_EQ(parse_msgpack(evil.publish_key->open(unproven.as_string()).value()), refused);
  evil.session_key.reset();
  EXPECT_EQ(ask(evil, "_mine_flush", {}), Value(true));
}

TEST_F(MisbehavingMinion, BadIdsAndKeysAreNeverStored) {
  start({{"max_pending_keys", 2}});
  for (const char* id : {"../master.pub", "a/b", "..", "", "a\nb"})
    EXPECT_EQ(offer({id, test_keys(3)}).verdict, Verdict::rejected) << id;
  for (const std::string& pem :
       {std::string(weak_public_key), std::string("no key"), "\033[2J\n" + test_keys(3).public_pem}) {
    EXPECT_EQ(offer({"new", {test_keys(3).key, pem}}).verdict, Verdict::rejected);
  }
  EXPECT_TRUE(keys_in("minions_pre").empty());

  for (const char* id : {"a", "b"}) EXPECT_EQ(offer({id, test_keys(3)}).verdict, Verdict::pending);
  EXPECT_EQ(offer({"c", test_keys(3)}).verdict, Verdict::full);
  EXPECT_EQ(keys_in("minions_pre"), (Strings{"a", "b"}));
}

TEST_F(MisbehavingMinion, AnAcceptedKeyIsNeverReplaced) {
  start({{"auto_accept", true}});
  EXPECT_EQ(offer({"good", test_keys(2)}).verdict, Verdict::rejected);
  EXPECT_EQ(os::read_file(scratch.path("pki/minions/good")), test_keys(1).public_pem);
  EXPECT_EQ(keys_in("minions_denied"), Strings{"good"});
}

TEST_F(MisbehavingMinion, AChallengeThatDoesNotOpenLooksLikeOneThatDoes) {
  start();
  Value frame = parse_msgpack(wire::SignIn({"evil", test_keys(2)}, {}).frame());
  frame.edit_dict().at("load").edit_dict().set("token", Value::bytes(std::string(256, '\1')));
  const Value answer = parse_msgpack(plain_answer(frame)["load"].as_string());
  EXPECT_EQ(test_keys(2).key.decrypt(answer["token"].as_string(), wire::Hash::sha1)->size(),
            wire::Cipher::generate().key_string().size());
}

TEST_F(MisbehavingMinion, AChallengeThatIsNoStringIsRefused) {
  start();
  Value frame = parse_msgpack(wire::SignIn({"evil", test_keys(2)}, {}).frame());
  frame.edit_dict().at("load").edit_dict().set("token", 1);
  EXPECT_TRUE(parse_msgpack(plain_answer(frame)["load"].as_string())["ret"].same_as(false));
}

TEST_F(MisbehavingMinion, ARequestIsBoundToItsKey) {
  start();
  const wire::Credentials good = sign_in("good");
  const wire::Credentials evil = sign_in("evil");
  EXPECT_EQ(plain_answer(forge(evil, {{"id", "good"}})), bad_load);
  EXPECT_EQ(plain_answer(forge(evil, {{"id", "good"}}, {{"id", "good"}})), bad_load);
  EXPECT_EQ(plain_answer(forge(evil, {{"tok", Value::bytes(good.identity.token)}})), bad_load);
  EXPECT_EQ(plain_answer(forge(evil, {{"tok", nullptr}})), bad_load);
  std::string tampered = forge(evil, {})["load"].as_string();
  tampered[20] ^= 1;
  EXPECT_EQ(plain_answer(forge(evil, {}, {{"load", Value::bytes(tampered)}})), bad_load);

  sign_in("good");  // as salt-call does beside the daemon
  EXPECT_TRUE(ask(good, "_file_envs", {}));
}

TEST_F(MisbehavingMinion, GetsOnlyItsOwnPillarAndItsGrainsStayData) {
  scratch.write("pillar/top.sls", "base: {good: [secret], 'G@id:good': [secret], '*': [echo]}");
  scratch.write("pillar/secret.sls", "password: hunter2");
  scratch.write("pillar/echo.sls", "motto: {{ grains.get('motto') | tojson }}");
  start();
  EXPECT_EQ((*ask(sign_in("good"), "_pillar", {{"grains", Dict()}}))["password"], Value("hunter2"));
  const wire::Credentials evil = sign_in("evil");
  const Dict claims{{"grains", Dict{{"id", "good"}, {"motto", "{{ 6 * 7 }}"}}}, {"opts", Dict{{"id", "good"}}}};
  EXPECT_EQ(ask(evil, "_pillar", claims), Value(Dict{{"motto", "{{ 6 * 7 }}"}}));
  const auto keys_with = [&](const char* field, Value value) {
    Dict fields = claims;
    fields.set(field, std::move(value));
    return ask(evil, "_pillar", fields)->as_dict().key_names();
  };
  EXPECT_EQ(keys_with("ext", Dict{{"cmd_yaml", "echo 'a: 1'"}}), (Strings{"motto", "_errors"}));
  EXPECT_EQ(keys_with("pillarenv", "../pki"), Strings{"_errors"});
}

TEST_F(MisbehavingMinion, ADeletedKeyEndsTheSessionAndChangesThePublishKey) {
  start();
  const wire::Credentials evil = sign_in("evil");
  client::change_keys(config, *store::Keys::open(config), client::KeyChange::remove, {{"minions", List{"evil"}}});
  EXPECT_FALSE(ask(evil, "_file_envs", {}));
  EXPECT_EQ(offer(evil.identity).verdict, Verdict::pending);
  EXPECT_NE(sign_in("good").publish_key->key_string(), evil.publish_key->key_string());

  client::change_keys(config, *store::Keys::open(config), client::KeyChange::accept, {{"minions_pre", List{"evil"}}});
  EXPECT_NE(sign_in("evil").session_key->key_string(), evil.session_key->key_string());
}

TEST_F(MisbehavingMinion, AKeyThatIsRemovedByHandCountsToo) {
  start();
  const wire::Credentials evil = sign_in("evil");
  client::Client listener = listen();
  os::remove_file(scratch.path("pki/minions/evil"));
  EXPECT_EQ(listener.next_event(patience_seconds).value().tag, "key");
  EXPECT_FALSE(ask(evil, "_file_envs", {}));
}

TEST_F(MisbehavingMinion, AKeyThatCannotBeReadHoldsUpNoOther) {
  scratch.write("pki/minions/a-folder/inside", "");
  start();
  const wire::Credentials evil = sign_in("evil");
  scratch.write("another/inside", "");
  os::rename_path(scratch.path("another"), scratch.path("pki/minions/another-folder"));
  os::remove_file(scratch.path("pki/minions/evil"));
  const double deadline = os::monotonic_time() + patience_seconds;
  while (ask(evil, "_file_envs", {})) ASSERT_LT(os::monotonic_time(), deadline);
  EXPECT_TRUE(command("last_heard", {{"minions", List{"good"}}}).is_dict());
}

TEST_F(MisbehavingMinion, TheTimeIsCheckedBothWays) {
  start({{"request_server_ttl", 600}});
  const wire::Credentials evil = sign_in("evil");
  for (const Value& time : {Value(os::unix_time() - 7200), Value(os::unix_time() + 7200), Value()}) {
    EXPECT_EQ(plain_answer(forge(evil, {{"ts", time}})), bad_load);
  }
  EXPECT_NE(plain_answer(forge(evil, {})), bad_load);
}

TEST_F(MisbehavingMinion, ARepeatIsAnsweredButHasNoEffect) {
  start();
  const wire::Credentials evil = sign_in("evil");
  client::Client listener = listen();
  const std::string nonce = wire::make_nonce();
  for (int repeat = 0; repeat < 2; ++repeat) {
    EXPECT_EQ(ask(evil, "_minion_event", {{"tag", "shop/sale"}, {"data", 1}}, nonce), Value());
    EXPECT_EQ(ask(evil, "_return", {{"jid", jid}, {"return", repeat}}), Value());
  }
  EXPECT_EQ(tags_heard(listener), (Strings{"shop/sale", "salt/job/" + jid + "/ret/evil", "marker"}));
}

TEST_F(MisbehavingMinion, OnlyListedCommandsAreServed) {
  start();
  for (const char* name : {"publish", "runner", "wheel", "_prep_auth_info", "_file_envs"}) {
    const Dict load{{"cmd", name}, {"tgt", "*"}, {"fun", "cmd.run"}, {"key", ""}};
    EXPECT_EQ(plain_answer(Dict{{"enc", "clear"}, {"version", 3}, {"load", load}})["error"]["name"],
              Value("AuthenticationError"));
  }
  const wire::Credentials evil = sign_in("evil");
  for (const char* name : {"publish", "_syndic_return", "verify_minion", "_auth"})
    EXPECT_EQ(ask(evil, name, {}), Value(Dict()));
  EXPECT_FALSE(command("jobs", {{"after", ""}})["jobs"].truthy());
}

TEST_F(MisbehavingMinion, PathsStayInsideTheRoots) {
  scratch.write("salt/motd", "hello");
  start({{"file_recv", true}, {"file_recv_max_size", 1}, {"fileserver_followsymlinks", false}});
  os::make_symlink(scratch.path("pki/master.pem"), scratch.path("salt/link"));
  const wire::Credentials evil = sign_in("evil");
  const auto serve = [&](const std::string& path, const std::string& saltenv = "base", int offset = 0) {
    return *ask(evil, "_serve_file", {{"path", path}, {"saltenv", saltenv}, {"loc", offset}});
  };
  EXPECT_EQ(serve("motd?other=1")["data"], Value("hello"));
  for (const std::string& path :
       {std::string("../pki/master.pem"), scratch.path("pki/master.pem"), std::string("|../pki/master.pem"),
        std::string("motd\0x", 6), std::string("master.pem?saltenv=../pki"), std::string("link")}) {
    EXPECT_FALSE(serve(path)["data"].truthy()) << path;
    EXPECT_FALSE((*ask(evil, "_fetch_files", {{"saltenv", "base"}, {"files", Dict{{path, ""}}}}))["files"].truthy())
        << path;
  }
  EXPECT_EQ(serve("master.pem", "../pki"), refused);
  EXPECT_EQ(serve("motd", "base", -1), refused);
  EXPECT_EQ(ask(evil, "_file_list", {{"saltenv", "base"}, {"prefix", "../pki"}}), Value(List()));

  const auto upload = [&](const Strings& path, int offset = 0) {
    return ask(evil, "_file_recv", {{"path", path}, {"loc", offset}, {"data", "x"}});
  };
  EXPECT_EQ(upload({"etc", "motd"}), Value(true));
  EXPECT_EQ(os::read_file(scratch.path("cache/minions/evil/files/etc/motd")), "x");
  EXPECT_EQ(upload({"..", "..", "good"}), refused);
  EXPECT_EQ(upload({scratch.path("escaped")}), refused);
  EXPECT_EQ(upload({"etc", "motd"}, 1 << 20), refused);
}

TEST_F(MisbehavingMinion, ReturnsOnlyUnderItsOwnId) {
  start();
  const wire::Credentials evil = sign_in("evil");
  EXPECT_EQ(plain_answer(forge(evil, {{"cmd", "_return"}, {"id", "good"}, {"jid", jid}, {"return", 1}})), bad_load);
  EXPECT_EQ(ask(evil, "_return", {{"jid", jid}, {"return", 1}, {"resource_id", "good"}}), refused);
  EXPECT_EQ(ask(evil, "_return", {{"jid", jid + "/ret/good"}, {"return", 1}}), refused);
  EXPECT_EQ(ask(evil, "_return", {{"jid", jid}, {"return", 1}}), Value());
  EXPECT_TRUE(command("return", {{"jid", jid}, {"id", "good"}}).is_none());
  EXPECT_EQ(command("return", {{"jid", jid}, {"id", "evil"}})["return"], Value(1));
}

TEST_F(MisbehavingMinion, CannotForgeEvents) {
  start();
  const wire::Credentials evil = sign_in("evil");
  client::Client listener = listen();
  for (const std::string& tag :
       split_words("salt/auth salt/key key salt/run/1/ret salt/wheel/1/new salt/job/1/new salt/job/1/ret/evil "
                   "salt/job/1/prog/good/1 salt/minion/good/start salt/beacon/good/load minion/refresh/good")) {
    EXPECT_EQ(ask(evil, "_minion_event", {{"tag", tag}, {"data", Dict()}}), refused) << tag;
    EXPECT_EQ(ask(evil, "_minion_event", {{"events", List{Dict{{"tag", tag}, {"data", Dict()}}}}}), refused) << tag;
  }
  EXPECT_EQ(ask(evil, "_minion_event", {{"tag", "a\nb"}}), refused);
  EXPECT_EQ(ask(evil, "_minion_event", {{"pretag", "salt"}, {"events", List{Dict{{"tag", "auth"}, {"data", Dict()}}}}}),
            refused);
  EXPECT_EQ(tags_heard(listener), Strings{"marker"});

  ask(evil, "_minion_event", {{"events", List{Dict{{"tag", "shop/sale"}, {"data", Dict{{"id", "good"}}}}}}});
  EXPECT_EQ(listener.next_event(patience_seconds)->data["id"], Value("evil"));
}

TEST_F(MisbehavingMinion, PeerRulesApplyToTheBoundId) {
  start({{"peer", Dict{{"good", List{"test.ping"}}}}, {"peer_run", Dict{{"good", List{"test.arg"}}}}});
  const wire::Credentials good = sign_in("good");
  const wire::Credentials evil = sign_in("evil");
  const Dict ping{{"tgt", "*"}, {"fun", "test.ping"}, {"arg", List()}};
  EXPECT_EQ(ask(evil, "minion_pub", ping), Value(Dict()));
  EXPECT_EQ(ask(good, "minion_pub", {{"tgt", "*"}, {"fun", "cmd.run"}}), Value(Dict()));
  const Value published = ask(good, "minion_pub", ping).value()["jid"];
  ask(evil, "_return", {{"jid", published}, {"return", true}});
  EXPECT_EQ(ask(good, "pub_ret", {{"jid", published}}).value()["evil"]["ret"], Value(true));
  EXPECT_EQ(ask(evil, "pub_ret", {{"jid", published}}), Value(Dict()));

  const Dict runner{{"fun", "test.arg"}, {"arg", List{1}}};
  EXPECT_EQ(ask(evil, "minion_runner", runner), Value(Dict()));
  EXPECT_EQ(ask(good, "minion_runner", runner).value()["args"], Value(List{1}));
}

TEST_F(MisbehavingMinion, ReadsOnlyWhatTheMineAllows) {
  start({{"mine_get", Dict{{"good", List{".*"}}, {"evil", List{"open", "guarded"}}}}});
  const wire::Credentials good = sign_in("good");
  const wire::Credentials evil = sign_in("evil");
  const Dict guarded{{"__data__", 2}, {"__saltmine_acl__", 1}, {"allow_tgt", "good"}};
  ask(good, "_mine", {{"data", Dict{{"open", 1}, {"guarded", guarded}, {"unlisted", 3}}}});
  const Dict all{{"tgt", "*"}, {"fun", "open,guarded,unlisted"}};
  EXPECT_EQ(ask(good, "_mine_get", all)->repr(),
            "{'open': {'good': 1}, 'guarded': {'good': 2}, 'unlisted': {'good': 3}}");
  EXPECT_EQ(ask(evil, "_mine_get", all)->repr(), "{'open': {'good': 1}}");
  for (const auto& [type, target] :
       {std::pair{"pillar", "password:h*"}, {"pillar_pcre", "password:h"}, {"compound", "* and I@password:h?"}}) {
    EXPECT_EQ(ask(evil, "_mine_get", {{"tgt", target}, {"tgt_type", type}, {"fun", "open"}}), refused) << type;
  }
}

using Autosign = RunningMaster;

TEST_F(Autosign, GoesByFilesGrainsAndTickets) {
  scratch.write("accept", "\xef\xbb\xbfweb*\r\n# db*\r\n\r\ncache\\d+\r\n");
  scratch.write("reject", "web-old*\n");
  scratch.write("grains/uuid", "1234\n");
  scratch.write("pki/minions_autosign/once", "");
  for (const char* name : {"accept", "grains/uuid"}) os::set_attributes(scratch.path(name), {.mode = 0644});
  start({{"autosign_file", scratch.path("accept")},
         {"autoreject_file", scratch.path("reject")},
         {"autosign_grains_dir", scratch.path("grains")}});
  const std::pair<const char*, Verdict> cases[] = {{"web1", Verdict::accepted},   {"cache12", Verdict::accepted},
                                                   {"once", Verdict::accepted},   {"db1", Verdict::pending},
                                                   {"cache1x", Verdict::pending}, {"web-old1", Verdict::rejected}};
  for (const auto& [id, verdict] : cases) EXPECT_EQ(offer({id, test_keys(3)}).verdict, verdict) << id;
  EXPECT_FALSE(os::exists(scratch.path("pki/minions_autosign/once")));

  wire::Identity vouched("db1", test_keys(3));
  vouched.autosign_grains = {{"uuid", 1234}};
  EXPECT_EQ(offer(vouched).verdict, Verdict::accepted);
  os::set_attributes(scratch.path("accept"), {.mode = 0666});
  EXPECT_EQ(offer({"web2", test_keys(3)}).verdict, Verdict::pending);
}

}  // namespace
}  // namespace brine::master
