#include "messages/job.h"
#include "messages/job_return.h"
#include "tests/support/errors.h"

namespace brine {
namespace {

TEST(Job, KeepsEveryFieldOfALoad) {
  const Value load = Dict{{"fun", "test.arg"},
                          {"arg", List{1}},
                          {"tgt", "a|b"},
                          {"tgt_type", "grain"},
                          {"delimiter", "|"},
                          {"ret", "mysql"},
                          {"user", "ann"},
                          {"jid", "1"},
                          {"id", "web1"},
                          {"metadata", Dict()},
                          {"start_event", true},
                          {"pid", 7},
                          {"from_a_later_salt", List()}};
  const Job job = Job::from_load(load);
  EXPECT_EQ(job.peer, "web1");
  EXPECT_EQ(job.other.key_names(), Strings{"from_a_later_salt"});
  EXPECT_EQ(Value(job.to_load()), load);
}

TEST(JobReturn, KeepsEveryFieldAndAddsNone) {
  const Value load = Dict{{"return", nullptr}, {"jid", "1"}, {"id", "web1"}, {"cmd", "_return"}};
  EXPECT_EQ(Value(JobReturn::from_load(load).to_load()), load);
  EXPECT_TRUE(mentions(error_of([] { JobReturn::from_load(Dict{{"jid", "1"}}); }), "no return"));
}

TEST(JobReturn, FindsTheWorstOfSeveralReturnCodes) {
  EXPECT_EQ((JobReturn{.retcode = Dict{{"a", 1}, {"b", -9}, {"c", 0}}}).worst_retcode(), -9);
  EXPECT_EQ(JobReturn().worst_retcode(), 0);
}

}  // namespace
}  // namespace brine
