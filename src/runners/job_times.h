#pragma once

#include <string>

/// A job's id is the time of its start, in UTC.
namespace brine::runners {

/// As the runners print it: "2030, Jan 31 12:00:00.123456".
std::string start_time(const std::string& jid);

/// The start of the ids of jobs from that time. It takes what start_time() gives, "2030-01-31 12:00", "Jan 31 2030
/// 12:00" and a job id, each with as much of the time of day as is wanted. Empty for an empty text.
std::string time_digits(const std::string& text);

}  // namespace brine::runners
