#include "inspect/mask.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/digest.h"
#include "base/regex.h"
#include "base/text.h"
#include "formats/json.h"

namespace brine::inspect {
namespace {

/// A shorter string is hidden only where it stands as a word, or "on" would hide part of "options".
constexpr std::size_t shortest_hidden_anywhere = 4;
/// A longer string may be folded at its spaces.
constexpr std::size_t longest_unfolded = 40;

bool is_word_at(std::string_view text, std::size_t at) {
  return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at]));
}

bool sounds_secret(const std::string& key) {
  static const Regex words(
      R"(pass|pwd|secret|token|credential|private|psk|community|licen[cs]e|dsn|cookie|keytab|webhook|)"
      R"(key(s|_?data|_?base)?$|(^|[^a-z])(pw|pin|auth|hash|seed|creds?)($|[^a-z]))");
  return words.search(to_lower(key)).has_value();
}

/// A private key, a password's hash, an address or a setting with a password in it, or a long jumble.
bool looks_secret(const std::string& text) {
  static const Regex forms(
      R"(PRIVATE KEY|\$(\d\w?|y|gy|apr1|argon2\w*|pbkdf2[\w-]*)\$|://[^/\s:@]*:[^\s]+@|(?i:pass|pwd|secret|token|key)\w*["']?\s*[=:]\s*\S|)"
      R"([0-9a-fA-F]{32}|^(?=.*\d)(?=.*[a-z])(?=.*[A-Z])[\w+=-][\w+/=-]{19,}$)");
  return forms.search(text).has_value();
}

}  // namespace

void Mask::add_secrets(const Value& pillar, const Strings& globs, const std::string& path) {
  if (pillar.is_bytes() || (pillar.is_string() && looks_secret(to_valid_utf8(pillar.as_string())))) add(pillar);
  if (pillar.is_sequence()) {
    for (const Value& item : pillar.as_list()) add_secrets(item, globs, path);
  }
  if (!pillar.is_dict()) return;
  for (const auto& [key, value] : pillar.as_dict()) {
    const std::string inner = path.empty() ? key.str() : fmt::format("{}:{}", path, key);
    const auto names_it = [&](const std::string& glob) { return glob_match(glob, inner); };
    if (sounds_secret(to_valid_utf8(key.str())) || std::any_of(globs.begin(), globs.end(), names_it)) {
      add_with_numbers(value);
    } else {
      add_secrets(value, globs, inner);
    }
  }
}

/// A short number is more likely a count of days or of bits than a password.
void Mask::add_with_numbers(const Value& secret) {
  if (secret.is_number() && secret.str().size() >= shortest_hidden_anywhere) add_string(secret.str());
  if (secret.is_sequence()) {
    for (const Value& item : secret.as_list()) add_with_numbers(item);
  } else if (secret.is_dict()) {
    for (const auto& entry : secret.as_dict()) add_with_numbers(entry.value);
  } else {
    add(secret);
  }
}

void Mask::add(const Value& pillar) {
  if (pillar.is_string() || pillar.is_bytes()) add_string(pillar.as_string());
  if (pillar.is_sequence()) {
    for (const Value& item : pillar.as_list()) add(item);
  } else if (pillar.is_dict()) {
    for (const auto& entry : pillar.as_dict()) add(entry.value);
  }
}

void Mask::add_string(const std::string& secret) {
  Strings forms = {base64_encode(secret)};
  for (const std::string& line : split_lines(secret)) {
    const Value text = strip(line);
    for (const std::string& quoted :
         {text.repr(), formats::write_json(text), formats::write_json(text, {.ensure_ascii = true})}) {
      forms.push_back(quoted.substr(1, quoted.size() - 2));
    }
    std::string for_html = forms.back();
    for (const char c : {'<', '>', '&', '\''})
      for_html = replace_all(for_html, {&c, 1}, fmt::format("\\u{:04x}", static_cast<int>(c)));
    forms.insert(forms.end(),
                 {text.str(), for_html, replace_all(text.str(), "'", "''"), replace_all(text.str(), "'", "'\"'\"'")});
    if (line.size() <= longest_unfolded) continue;
    for (const std::string& word : split_words(line)) {
      if (word.size() >= shortest_hidden_anywhere) forms.push_back(word);
    }
  }
  forms = sorted(std::move(forms));
  std::unique_copy(std::upper_bound(forms.begin(), forms.end(), ""), forms.end(), std::back_inserter(secrets_));
}

std::string Mask::apply(std::string_view text) const {
  std::vector<bool> hidden(text.size());
  for (const std::string& secret : secrets_) {
    for (std::size_t at = text.find(secret); at != std::string_view::npos; at = text.find(secret, at + 1)) {
      const bool is_in_word = is_word_at(text, at - 1) || is_word_at(text, at + secret.size());
      if (secret.size() < shortest_hidden_anywhere && is_in_word) continue;
      std::fill_n(hidden.begin() + static_cast<std::ptrdiff_t>(at), secret.size(), true);
    }
  }
  std::string masked;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!hidden[at]) masked += text[at];
    if (hidden[at] && (at == 0 || !hidden[at - 1])) masked += "********";
  }
  return masked;
}

}  // namespace brine::inspect
