#include "base/fingerprint.h"

#include "base/digest.h"
#include "base/text.h"

namespace brine {

std::string fingerprint(std::string_view pem, std::string_view hash_type) {
  std::string body;
  for (const std::string& line : split_lines(strip(pem))) {
    if (!strip(line).empty() && !line.starts_with("-----")) body += line + "\n";
  }
  const std::string digits = hex_digest(hash_type, body);
  Strings pairs;
  for (std::size_t offset = 0; offset < digits.size(); offset += 2) pairs.push_back(digits.substr(offset, 2));
  return join(pairs, ":");
}

}  // namespace brine
