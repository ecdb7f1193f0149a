// The `smtp` returner, and the sending of mail through libcurl.

#include <curl/curl.h>

#include <algorithm>
#include <memory>

#include "base/data.h"
#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"
#include "modules/returners/built_in.h"
#include "os/accounts.h"
#include "os/certificates.h"
#include "os/clock.h"
#include "os/libraries.h"
#include "os/process.h"
#include "render/render.h"

namespace brine::returners {
namespace {

constexpr long connect_seconds = 10;
constexpr long total_seconds = 60;
constexpr std::size_t max_line_size = 998;  // RFC 5322

/// Nothing in it can start another header or command.
std::string on_one_line(std::string_view text) {
  std::string line = to_valid_utf8(strip(text));
  std::ranges::replace_if(
      line, [](unsigned char character) { return character < ' '; }, ' ');
  return line;
}

/// What the server is told of "Name <address>".
std::string envelope_address(const std::string& address) {
  const std::string line = on_one_line(address);
  const std::size_t start = line.rfind('<');
  return start != std::string::npos && line.ends_with('>') ? line.substr(start) : "<" + line + ">";
}

/// As RFC 2047 wants what is not ASCII, or is long.
std::string subject_header(const std::string& subject) {
  constexpr std::size_t bytes_in_word = 42;
  const std::string line = on_one_line(subject);
  if (is_ascii(line) && line.size() < max_line_size - bytes_in_word) return line;
  Strings words;
  for (std::size_t start = 0, end = 0; start < line.size(); start = end) {
    while (end < line.size() && end - start < bytes_in_word) next_character(line, end);
    words.push_back(fmt::format("=?utf-8?b?{}?=", base64_encode(line.substr(start, end - start))));
  }
  return join(words, "\r\n ");
}

std::string compose(const Mail& mail) {
  constexpr std::size_t bytes_in_base64_line = 57;
  const Strings lines = split_lines(to_valid_utf8(mail.body));
  const bool is_plain = std::ranges::all_of(lines, [](const std::string& line) {
    return line.size() <= max_line_size && is_ascii(line) &&
           line.find_first_of(std::string_view("\r\0", 2)) == std::string::npos;
  });
  std::string message = fmt::format(
      "From: {}\r\nTo: {}\r\nDate: {}\r\nSubject: {}\r\nMIME-Version: 1.0\r\nContent-Type: text/{}; charset=utf-8\r\n"
      "Content-Transfer-Encoding: {}\r\n\r\n",
      on_one_line(mail.sender), on_one_line(join(mail.recipients, ", ")),
      os::format_time(os::unix_time(), "%a, %d %b %Y %T %z"), subject_header(mail.subject), mail.subtype,
      is_plain ? "7bit" : "base64");
  const std::string body = join(lines, "\r\n") + "\r\n";
  if (is_plain) return message + body;
  for (std::size_t start = 0; start < body.size(); start += bytes_in_base64_line)
    message += base64_encode(body.substr(start, bytes_in_base64_line)) + "\r\n";
  return message;
}

std::size_t give_next(char* buffer, std::size_t size, std::size_t count, void* unsent) {
  std::string_view& rest = *static_cast<std::string_view*>(unsent);
  const std::size_t given = rest.copy(buffer, size * count);
  rest.remove_prefix(given);
  return given;
}

/// When that fails, the mail says so and holds nothing of the return.
std::string encrypted(const std::string& text, const std::string& owner, const Strings& recipients) {
  const auto user = os::find_user(owner);
  if (!user) throw Error("smtp.gpgowner names '{}', who is not a user", owner);
  Strings argv{"gpg",           "--batch", "--homedir", user->home + "/.gnupg",
               "--trust-model", "always",  "--armor",   "--encrypt"};
  for (const std::string& recipient : recipients) argv.push_back("--recipient=" + recipient);
  const os::CommandResult result = os::run({.argv = argv,
                                            .user = user->uid == os::current_uid() ? "" : owner,
                                            .input = text,
                                            .timeout_seconds = total_seconds});
  if (result.status == 0) return result.out;
  log::error("The smtp returner cannot encrypt, and mails only that: {}", strip(result.err));
  return "Encryption failed, the return data was not sent.\n\n" + result.err;
}

}  // namespace

void send_mail(const Mail& mail) {
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(LIBCURL(curl_easy_init)(), LIBCURL(curl_easy_cleanup));
  if (!handle) throw Error("libcurl cannot start");
  const auto set = [&](CURLoption option, auto value) { LIBCURL(curl_easy_setopt)(handle.get(), option, value); };
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> recipients(nullptr, LIBCURL(curl_slist_free_all));
  for (const std::string& address : mail.recipients)
    recipients.reset(LIBCURL(curl_slist_append)(recipients.release(), envelope_address(address).c_str()));
  const std::string message = compose(mail);
  std::string_view unsent = message;
  set(CURLOPT_URL, ("smtp://" + mail.host).c_str());
  set(CURLOPT_PROXY, "");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
  set(CURLOPT_TIMEOUT, total_seconds);
  set(CURLOPT_MAIL_FROM, envelope_address(mail.sender).c_str());
  set(CURLOPT_MAIL_RCPT, recipients.get());
  set(CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
  set(CURLOPT_UPLOAD, 1L);
  set(CURLOPT_READFUNCTION, &give_next);
  set(CURLOPT_READDATA, &unsent);
  set(CURLOPT_USE_SSL, static_cast<long>(mail.needs_tls ? CURLUSESSL_ALL : CURLUSESSL_NONE));
  set(CURLOPT_SSL_VERIFYPEER, mail.verifies_certificate ? 1L : 0L);
  set(CURLOPT_SSL_VERIFYHOST, mail.verifies_certificate ? 2L : 0L);
  if (const std::string store = os::certificate_store(); !store.empty()) set(CURLOPT_CAINFO, store.c_str());
  if (!mail.user.empty() && !mail.password.empty()) {
    set(CURLOPT_USERNAME, os::c_string(mail.user));
    set(CURLOPT_PASSWORD, os::c_string(mail.password));
  }
  const CURLcode code = LIBCURL(curl_easy_perform)(handle.get());
  if (code == CURLE_OK) return;
  constexpr long first_lasting_refusal = 500;
  long answer = 0;
  LIBCURL(curl_easy_getinfo)(handle.get(), CURLINFO_RESPONSE_CODE, &answer);
  if (answer >= first_lasting_refusal && code != CURLE_LOGIN_DENIED && code != CURLE_USE_SSL_FAILED)
    throw Error("The mail server {} refuses the message, with the code {}", mail.host, answer);
  throw Unreachable("Cannot send mail through {}: {}", mail.host, LIBCURL(curl_easy_strerror)(code));
}

void return_by_mail(Context& context, const List& arguments) {
  const Value& returned = arguments.at(0);
  const Options options(context, "smtp", returned);
  const std::string renderer = options.text("renderer", "jinja");
  const auto rendered = [&](render::Template source) {
    source.variables = returned.as_dict();
    return render::render_template(context, renderer, source);
  };
  const std::string host = options.required("host");
  Mail mail{
      .host = fmt::format(fmt::runtime(contains(host, ":") ? "[{}]:{}" : "{}:{}"), host, options.text("port", "25")),
      .sender = options.required("from"),
      .recipients = comma_list(options.required("to")),
      .subject = rendered({.text = options.text("subject", "Email from Salt")}),
      .user = options.text("username"),
      .password = options.text("password"),
      .needs_tls = options.get("tls").truthy(),
      .verifies_certificate = options.get("verify_ssl") != false};
  // They are added after rendering, since what a job returns is never a template.
  for (const std::string& field : comma_list(options.get("fields"))) {
    if (const Value* value = returned.as_dict().find(field))
      mail.subject = fmt::format("{} {}", strip(mail.subject), *value);
  }
  const std::string path = options.text("template");
  mail.body = !path.empty() ? rendered({.local_path = path})
                            : fmt::format("id: {}\nfunction: {}\nfunction args: {}\njid: {}\nreturn: {}\n",
                                          returned["id"], returned["fun"], returned["fun_args"], returned["jid"],
                                          returned.as_dict().contains("return") ? returned["return"] : returned);
  if (const std::string owner = options.text("gpgowner"); !owner.empty())
    mail.body = encrypted(mail.body, owner, mail.recipients);
  send_mail(mail);
}

void events_by_mail(Context& context, const List& arguments) {
  for (const Value& event : arguments.at(0).as_list()) {
    // A minion writes an event's data, and must not choose the server or the template with it.
    Dict data = event["data"].as_dict();
    for (const char* key : {"ret_config", "ret_kwargs"}) data.erase(key);
    return_by_mail(context, {data});
  }
}

}  // namespace brine::returners
