#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/support/errors.h"
#include "wire/channel/frames.h"
#include "wire/channel/link.h"

namespace brine::wire::channel {
namespace {

constexpr std::size_t no_limit = SIZE_MAX;

std::string frame(Kind kind, bool more, std::uint8_t number, const std::string& payload) {
  const auto byte = [](std::size_t value) { return static_cast<char>(value); };
  return std::string{byte(static_cast<int>(kind)),
                     byte(more ? 1 : 0),
                     byte(payload.size() >> 8),
                     byte(payload.size()),
                     0,
                     0,
                     0,
                     byte(number)} +
         payload;
}

TEST(ChannelFrames, AMessageHasTheDocumentedBytes) {
  Sender sender;
  sender.add(Kind::request, 7, make_body("abc"));
  EXPECT_EQ(sender.take_record(), std::string("\4\0\0\3\0\0\0\7abc", 11));
  EXPECT_TRUE(sender.is_empty());
}

TEST(ChannelFrames, MessagesArriveWholeAndJobsInOrderHoweverTheStreamIsCut) {
  std::mt19937 chance(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat
  for (int round = 0; round < 20; ++round) {
    Sender sender;
    std::vector<std::string> answers;
    std::vector<std::string> jobs;
    for (int count = 0; count < 60; ++count) {
      std::string body(chance() % 2 == 0 ? chance() % 20 : chance() % 70'000, static_cast<char>('a' + count % 26));
      const bool is_job = chance() % 3 == 0;
      sender.add(is_job ? Kind::job : Kind::answer, is_job ? 0 : answers.size(), make_body(body));
      (is_job ? jobs : answers).push_back(std::move(body));
    }
    std::string stream;
    while (!sender.is_empty()) {
      const std::string record = sender.take_record();
      ASSERT_LE(record.size(), record_size);
      stream += record;
    }
    EXPECT_EQ(sender.own_bytes(), 0U);

    Receiver receiver;
    std::vector<Message> messages;
    for (std::size_t start = 0, size = 0; start < stream.size(); start += size) {
      size = 1 + chance() % 20'000;
      receiver.feed(std::string_view(stream).substr(start, size), no_limit, messages);
    }
    std::vector<std::string> got_answers(answers.size());
    std::vector<std::string> got_jobs;
    for (const Message& message : messages) {
      (message.kind == Kind::job ? got_jobs.emplace_back() : got_answers.at(message.number)) = message.body;
    }
    EXPECT_TRUE(messages.size() == 60 && got_answers == answers && got_jobs == jobs);
    EXPECT_EQ(receiver.held_bytes(), 0U);
  }
}

TEST(ChannelFrames, ALongAnswerHoldsUpNeitherAJobNorAShortAnswer) {
  Sender sender;
  Receiver receiver;
  std::vector<Message> messages;
  sender.add(Kind::answer, 1, make_body(std::string(10 << 20, 'x')));
  receiver.feed(sender.take_record(), no_limit, messages);
  sender.add(Kind::job, 0, make_body("ping"));
  sender.add(Kind::answer, 2, make_body("short"));
  for (int record = 0; record < 2; ++record) receiver.feed(sender.take_record(), no_limit, messages);
  ASSERT_EQ(messages.size(), 2U);
  EXPECT_EQ(messages[0].body + messages[1].body, "pingshort");
}

TEST(ChannelFrames, MessagesThatAreTooLongTogetherWaitForEachOther) {
  std::string text;
  text.resize(60'000'000, 'x');
  const Body body = make_body(std::move(text));
  for (const Kind third : {Kind::request, Kind::job}) {
    Sender sender;
    Receiver receiver;
    std::vector<Message> messages;
    sender.add(Kind::request, 1, body);
    sender.add(Kind::request, 2, body);
    for (int record = 0; record < 2; ++record) receiver.feed(sender.take_record(), max_messages_size, messages);
    sender.add(third, 3, body);
    sender.add(Kind::request, 4, make_body(std::string(1 << 20, 'y')));
    std::vector<std::uint32_t> order;
    while (!sender.is_empty()) {
      receiver.feed(sender.take_record(), max_messages_size, messages);
      for (const Message& message : messages) order.push_back(message.number);
      messages.clear();
    }
    ASSERT_EQ(order.size(), 4U);
    EXPECT_EQ(order.front(), 4U);
    EXPECT_EQ(order.back(), 3U);
  }
}

TEST(ChannelFrames, WhatBreaksALimitIsRefusedAtItsHeader) {
  std::vector<Message> messages;
  const auto feed = [&](const std::string& bytes, std::size_t limit) { Receiver().feed(bytes, limit, messages); };
  EXPECT_THROW(feed(frame(Kind::request, false, 1, std::string(101, 'x')).substr(0, header_size), 100), Error);
  EXPECT_THROW(feed(frame(Kind::request, false, 1, std::string(record_size, 'x')).substr(0, header_size), no_limit),
               Error);
  EXPECT_THROW(feed(std::string("\4\2\0\0\0\0\0\0", header_size), no_limit), Error);
  std::string begun;
  for (std::uint8_t number = 0; number < max_unfinished_messages; ++number)
    begun += frame(Kind::request, true, number, "x");
  feed(begun, no_limit);
  EXPECT_THROW(feed(begun, max_unfinished_messages - 1), Error);
  EXPECT_THROW(feed(begun + frame(Kind::request, true, 99, "x"), no_limit), Error);
  EXPECT_TRUE(messages.empty());
}

}  // namespace
}  // namespace brine::wire::channel
