#include "os/http.h"

#include <curl/curl.h>

#include <cctype>
#include <cstdio>
#include <exception>
#include <memory>

#include "base/text.h"
#include "os/certificates.h"
#include "os/descriptor.h"
#include "os/files.h"
#include "os/libraries.h"
#include "os/timeline.h"

namespace brine::os {
namespace {

constexpr long max_redirects = 10;

/// libcurl refuses a space, and takes the first @ for the end of a password. Python takes the last.
std::string as_libcurl_wants(const std::string& url) {
  const std::size_t start = url.find("://") + 3;
  const std::string authority = url.substr(start, url.find('/', start) - start);
  const std::size_t login_length = contains(authority, "@") ? authority.rfind('@') : 0;
  const std::string login = replace_all(authority.substr(0, login_length), "@", "%40");
  return replace_all(url.substr(0, start) + login + url.substr(start + login_length), " ", "%20");
}

/// Any other part of an address may be a secret. So may this one, when a password has a slash in it.
std::string host_to_show(std::string_view url) {
  if (!contains(url, "://")) return "";
  url.remove_prefix(url.find("://") + 3);
  const std::string_view authority = url.substr(0, url.find_first_of("/?#"));
  return contains(url.substr(authority.size()), "@") ? "" : std::string(authority.substr(authority.rfind('@') + 1));
}

long milliseconds(double seconds) { return static_cast<long>(seconds * 1000); }

HttpFailure::Cause cause_of(CURLcode code) {
  if (code == CURLE_COULDNT_CONNECT) return HttpFailure::Cause::unreachable;
  return code == CURLE_OPERATION_TIMEDOUT ? HttpFailure::Cause::timed_out : HttpFailure::Cause::other;
}

class Transfer {
 public:
  explicit Transfer(const HttpRequest& request) : request_(request) {
    if (!handle_) throw Error("libcurl cannot start");
    set_text(CURLOPT_URL, as_libcurl_wants(request.url));
    set(CURLOPT_ERRORBUFFER, reason_);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_FAILONERROR, request.fail_on_error ? 1L : 0L);
    set(CURLOPT_FOLLOWLOCATION, request.unix_socket.empty() ? 1L : 0L);
    set(CURLOPT_MAXREDIRS, max_redirects);
    set(CURLOPT_WRITEFUNCTION, &take_body);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_HEADERFUNCTION, &take_header);
    set(CURLOPT_HEADERDATA, this);
    set_method();
    set_headers();
    set_route();
    set_security();
    set_limits();
  }

  HttpResponse perform() {
    const CURLcode code = LIBCURL(curl_easy_perform)(handle_.get());
    if (failure_) std::rethrow_exception(failure_);
    if (code != CURLE_OK) {
      throw HttpFailure(cause_of(code), *reason_ != '\0' ? reason_ : LIBCURL(curl_easy_strerror)(code));
    }
    long status = 0;
    LIBCURL(curl_easy_getinfo)(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    response_.status = static_cast<int>(status);
    return std::move(response_);
  }

 private:
  template <class T>
  void set(CURLoption option, T value) {
    LIBCURL(curl_easy_setopt)(handle_.get(), option, value);
  }

  /// libcurl keeps a copy.
  void set_text(CURLoption option, const std::string& text) { set(option, c_string(text)); }

  void set_method() {
    const std::string& method = request_.method;
    if (method.empty() || method.find_first_of(ascii_whitespace) != std::string::npos) {
      throw Error("'{}' is not an HTTP method", method);
    }
    if (method == "HEAD") return set(CURLOPT_NOBODY, 1L);
    if (!request_.body_file.empty()) {
      upload_.reset(std::fopen(c_string(request_.body_file), "rbe"));
      if (!upload_) throw_errno("read", request_.body_file);
      set(CURLOPT_POST, 1L);
      set(CURLOPT_READDATA, upload_.get());
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(status(request_.body_file).value().size));
    } else if (request_.body || method == "POST" || method == "PUT" || method == "PATCH") {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body ? request_.body->size() : 0));
      set(CURLOPT_POSTFIELDS, request_.body ? request_.body->data() : "");
    }
    // Left to libcurl, a POST becomes a GET when it is redirected, as in a browser.
    if (method != "POST" && (method != "GET" || request_.body)) set_text(CURLOPT_CUSTOMREQUEST, method);
  }

  void add_header(const std::string& line) {
    headers_.reset(LIBCURL(curl_slist_append)(headers_.release(), c_string(line)));
  }

  void set_headers() {
    set(CURLOPT_USERAGENT, "Brine");
    bool has_type = false;
    for (const auto& [name, value] : request_.headers) {
      if ((name + value).find_first_of("\r\n") != std::string::npos) throw Error("A header may not hold a line break");
      has_type = has_type || to_lower(name) == "content-type";
      add_header(value.empty() ? name + ";" : name + ": " + value);
    }
    // A name without a value takes away the header that libcurl would add.
    add_header("Expect:");
    if (!has_type && request_.method != "POST") add_header("Content-Type:");
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void set_route() {
    if (!request_.unix_socket.empty()) {
      set_text(CURLOPT_UNIX_SOCKET_PATH, request_.unix_socket);
      return set(CURLOPT_PROXY, "");
    }
    if (!request_.proxy) return;
    set_text(CURLOPT_PROXY, request_.proxy->address);
    if (request_.proxy->user.empty()) return;
    // Every libcurl percent-decodes this option. The two that take the parts are decoded only by older ones.
    set_text(CURLOPT_PROXYUSERPWD, url_quote(request_.proxy->user) + ":" + url_quote(request_.proxy->password));
  }

  void set_security() {
    set(CURLOPT_SSL_VERIFYPEER, request_.verify_certificate ? 1L : 0L);
    set(CURLOPT_SSL_VERIFYHOST, request_.verify_certificate ? 2L : 0L);
    if (request_.verify_certificate && !request_.ca_file.empty()) {
      set_text(CURLOPT_CAINFO, request_.ca_file);
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));  // or the system's authorities would count too
    } else if (const std::string store = certificate_store(); !store.empty()) {
      set_text(CURLOPT_CAINFO, store);
      set_text(CURLOPT_PROXY_CAINFO, store);
    }
    if (!request_.client_certificate.empty()) set_text(CURLOPT_SSLCERT, request_.client_certificate);
    if (!request_.client_key.empty()) set_text(CURLOPT_SSLKEY, request_.client_key);
    if (!request_.user) return;
    set_text(CURLOPT_USERNAME, *request_.user);
    set_text(CURLOPT_PASSWORD, request_.password);
  }

  void set_limits() {
    set(CURLOPT_CONNECTTIMEOUT_MS, milliseconds(request_.connect_seconds));
    set(CURLOPT_TIMEOUT_MS, milliseconds(request_.total_seconds));
    if (request_.stalled_seconds == 0) return;
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(request_.stalled_seconds));
  }

  static std::size_t take_body(char* data, std::size_t /*unit*/, std::size_t size, void* opaque) {
    auto& transfer = *static_cast<Transfer*>(opaque);
    try {
      if (transfer.request_.consume) {
        transfer.request_.consume({data, size});
      } else {
        transfer.response_.body.append(data, size);
      }
      return size;
    } catch (...) {
      transfer.failure_ = std::current_exception();
      return 0;
    }
  }

  /// The headers of every answer come here, those of redirections and of a proxy too.
  static std::size_t take_header(char* data, std::size_t /*unit*/, std::size_t size, void* opaque) {
    HttpResponse& response = static_cast<Transfer*>(opaque)->response_;
    const std::string_view line = strip({data, size});
    if (line.starts_with("HTTP/")) {
      const Strings words = split(line, " ", 2);
      response = {.reason = words.size() == 3 ? words[2] : ""};
    } else if (const Strings parts = split(line, ":", 1); parts.size() == 2) {
      response.headers.emplace_back(parts[0], strip(parts[1]));
    }
    return size;
  }

  const HttpRequest& request_;
  HttpResponse response_;
  std::exception_ptr failure_;  // an exception must not pass through libcurl
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> upload_{nullptr, &std::fclose};
  char reason_[CURL_ERROR_SIZE] = {};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, LIBCURL(curl_slist_free_all)};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{LIBCURL(curl_easy_init)(), LIBCURL(curl_easy_cleanup)};
};

}  // namespace

std::string HttpResponse::header(std::string_view name) const {
  std::string found;
  for (const auto& [candidate, value] : headers) {
    if (to_lower(candidate) == to_lower(name)) found = value;
  }
  return found;
}

HttpResponse send_request(const HttpRequest& request) {
  const Timed timed(Work::request, [&] { return WorkLabel{request.method, host_to_show(request.url)}; });
  return Transfer(request).perform();
}

std::string url_quote(std::string_view text, std::string_view safe) {
  std::string quoted;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    const std::string_view piece(&character, 1);
    const bool is_safe = (byte < 0x80 && std::isalnum(byte)) || contains("_.-~", piece) || contains(safe, piece);
    quoted += is_safe ? std::string(piece) : fmt::format("%{:02X}", byte);
  }
  return quoted;
}

}  // namespace brine::os
