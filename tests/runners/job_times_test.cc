#include "runners/job_times.h"

#include "tests/support/errors.h"

namespace brine::runners {
namespace {

TEST(JobTimes, TakesWhatItPrints) {
  for (const std::string jid : {"20300131120000123456", "20301201000000000001"})
    EXPECT_EQ(time_digits(start_time(jid)), jid);
}

TEST(JobTimes, TakesDatesAsPeopleWriteThem) {
  for (const char* text :
       {"2030-01-31 09:05", "2030-01-31T09:05", "2030, Jan 31 9:05", "January 31, 2030 09:05", "2030/1/31 9:05"}) {
    EXPECT_EQ(time_digits(text), "203001310905") << text;
  }
  for (const char* text : {"yesterday", "31/01/2030", "2030-01", "2030-01-31 5pm"}) {
    EXPECT_TRUE(mentions(error_of([&] { time_digits(text); }), "is not a time")) << text;
  }
}

}  // namespace
}  // namespace brine::runners
