#include "render/gpg.h"

#include "base/digest.h"
#include "base/error.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/text.h"
#include "function/observer.h"
#include "jinja/objects.h"
#include "os/path.h"
#include "os/process.h"

namespace brine::render {
namespace {

constexpr std::string_view first_line = "-----BEGIN PGP MESSAGE-----";
constexpr std::string_view last_line = "-----END PGP MESSAGE-----";
constexpr double timeout_seconds = 60;

std::string key_folder(const config::Config& config) {
  if (config.flag("gpg_keydir")) return config.text("gpg_keydir");
  return os::join_path(config.flag("config_dir") ? config.text("config_dir") : config::default_folder(), "gpgkeys");
}

std::string decrypt(const config::Config& config, std::string_view message, Pos pos) {
  const std::string keys = key_folder(config);
  const os::CommandResult result = os::run({.argv = {"gpg", "--homedir", keys, "--batch", "--no-tty", "--decrypt"},
                                            .input = replace_all(message, "\\n", "\n"),
                                            .timeout_seconds = timeout_seconds});
  // gpg also fails for a signature that it cannot check, having decrypted the message.
  if (!result.timed_out && (result.status == 0 || !result.out.empty())) return result.out;
  const Error failure(pos, "could not decrypt this with the keys in {}: {}", keys,
                      result.timed_out ? "gpg did not answer" : join(split_lines(result.err), "; "));
  if (config.flag("gpg_decrypt_must_succeed")) throw Error(failure);
  log::warning("{}", failure.report());
  return std::string(message);
}

/// The text with a placeholder for each message, which differs as the messages do.
Value stand_in_for(const Value& value) {
  static const Regex message(fmt::format("(?s){}.*?{}", first_line, last_line));
  constexpr std::size_t digits = 12;
  std::string text = value.as_string();
  while (const auto found = message.search(text)) {
    const std::string whole((*found)[0]);
    text = replace_all(
        text, whole,
        fmt::format("{}_gpg_{}", jinja::Unknown::placeholder, hex_digest("sha256", whole).substr(0, digits)));
  }
  Value unknown = rstrip(text, "\n");
  unknown.set_pos(value.pos());
  return unknown;
}

Value decrypt_text(Context& context, const Value& value) {
  std::string_view rest = value.as_string();
  if (!contains(rest, first_line)) return value;
  Observer* observer = context.services().observer;
  if (observer && !observer->allows_machine("gpg", value.pos())) return stand_in_for(value);
  std::string text;
  for (std::size_t start = 0; (start = rest.find(first_line)) != std::string_view::npos;) {
    const std::size_t last = rest.find(last_line, start);
    if (last == std::string_view::npos) throw Error(value.pos(), "this PGP message lacks its last line");
    const std::size_t end = last + last_line.size();
    text.append(rest.substr(0, start)).append(decrypt(context.config(), rest.substr(start, end - start), value.pos()));
    rest.remove_prefix(end);
  }
  Value plain = Value::text_or_bytes(std::string(rstrip(text.append(rest), "\n")));
  plain.set_pos(value.pos());
  return plain;
}

}  // namespace

Value decrypt_messages(Context& context, Value data) {
  if (data.is_string()) return decrypt_text(context, data);
  if (data.is_sequence()) {
    for (Value& item : data.edit_list()) item = decrypt_messages(context, item);
  } else if (data.is_dict()) {
    for (auto& entry : data.edit_dict()) entry.value = decrypt_messages(context, entry.value);
  }
  return data;
}

}  // namespace brine::render
