#include "inspect/mask.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/digest.h"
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

}  // namespace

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
