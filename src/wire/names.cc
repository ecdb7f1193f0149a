#include "wire/names.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <mutex>

#include "base/digest.h"
#include "base/text.h"
#include "os/clock.h"

namespace brine::wire {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

bool is_valid_id(std::string_view id) {
  constexpr std::size_t max_size = 255;
  const auto is_forbidden = [](unsigned char byte) {
    return byte < ' ' || byte == 0x7f || byte == '/' || byte == '\\';
  };
  return !id.empty() && id.size() <= max_size && !id.starts_with('.') && is_utf8(id) &&
         std::none_of(id.begin(), id.end(), is_forbidden);
}

bool is_valid_environment(std::string_view name) {
  return !name.starts_with('/') && !contains(name, "..") && name.find('\0') == std::string_view::npos;
}

bool is_valid_jid(std::string_view jid) {
  constexpr std::size_t time_size = 20;
  constexpr std::size_t max_size = 32;
  if (jid.size() < time_size || jid.size() > max_size || !is_digits(jid.substr(0, time_size))) return false;
  return jid.size() == time_size || (jid[time_size] == '_' && is_digits(jid.substr(time_size + 1)));
}

std::string make_jid() {
  using namespace std::chrono;
  static std::mutex mutex;
  static microseconds last{};
  const std::lock_guard lock(mutex);
  last = std::max(last + microseconds(1), duration_cast<microseconds>(system_clock::now().time_since_epoch()));
  const auto whole = duration_cast<seconds>(last);
  return fmt::format("{}{:06}", os::format_time(static_cast<double>(whole.count()), "%Y%m%d%H%M%S", os::Zone::utc),
                     (last - whole).count());
}

std::string clean_key(std::string_view pem) { return join(split_lines(strip(pem)), "\n"); }

bool same_key(std::string_view left, std::string_view right) {
  return left == right || clean_key(left) == clean_key(right);
}

bool is_plain_key(std::string_view pem) {
  constexpr std::string_view first = "-----BEGIN PUBLIC KEY-----";
  constexpr std::string_view last = "-----END PUBLIC KEY-----";
  pem = strip(pem);
  return pem.size() > first.size() + last.size() && pem.starts_with(first) && pem.ends_with(last) &&
         base64_decode(pem.substr(first.size(), pem.size() - first.size() - last.size()));
}

std::string topic_of(std::string_view id) { return hex_digest("sha1", id); }

}  // namespace brine::wire
