#pragma once

#include "modules/returners/returners.h"

namespace brine::returners {

/// A returner's settings, from the configuration, the grains or the pillar.
class Options {
 public:
  /// `returned` may choose others by its `ret_config`, and override some by its `ret_kwargs`.
  Options(Context& context, std::string prefix, const Value& returned = {});

  /// None when it is not set.
  Value get(std::string_view key) const;
  std::string text(std::string_view key, std::string_view fallback = "") const;
  /// Throws when it is not set.
  std::string required(std::string_view key) const;

 private:
  Context& context_;
  Strings prefixes_;  // the one that wins first
  Value overrides_;
};

void return_to_file(Context& context, const List& arguments);
void events_to_file(Context& context, const List& arguments);
void return_to_syslog(Context& context, const List& arguments);
void return_by_mail(Context& context, const List& arguments);
void events_by_mail(Context& context, const List& arguments);
void report_highstate(Context& context, const List& arguments);
void return_to_postgres(Context& context, const List& arguments);
void events_to_postgres(Context& context, const List& arguments);
void job_to_postgres(Context& context, const List& arguments);

struct Mail {
  std::string host;  // perhaps with a port
  std::string sender;
  Strings recipients;
  std::string subject;
  std::string body;
  std::string subtype = "plain";  // of text
  std::string user{};
  std::string password{};
  bool needs_tls = false;
  bool verifies_certificate = true;
};

void send_mail(const Mail& mail);

}  // namespace brine::returners
