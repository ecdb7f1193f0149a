#include "os/download.h"

#include <curl/curl.h>

#include <exception>
#include <memory>

#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "os/descriptor.h"

namespace brine::os {
namespace {

constexpr long connect_seconds = 20;
constexpr long stalled_seconds = 120;
constexpr long max_redirects = 10;
constexpr long first_non_success = 300;
constexpr long not_modified = 304;

struct Transfer {
  const std::function<void(std::string_view)>& consume;
  std::string etag{};
  std::exception_ptr failure{};  // an exception must not pass through libcurl
};

const SharedLibrary& curl() {
  static const SharedLibrary library("libcurl.so.4");
  return library;
}

std::size_t take_body(char* data, std::size_t /*unit*/, std::size_t size, void* opaque) {
  auto& transfer = *static_cast<Transfer*>(opaque);
  try {
    transfer.consume({data, size});
    return size;
  } catch (...) {
    transfer.failure = std::current_exception();
    return 0;
  }
}

std::size_t take_header(char* data, std::size_t /*unit*/, std::size_t size, void* opaque) {
  // The headers of every answer come here, those of redirections and of a proxy too.
  if (std::string_view(data, size).starts_with("HTTP/")) static_cast<Transfer*>(opaque)->etag.clear();
  const Strings parts = split({data, size}, ":", 1);
  if (parts.size() == 2 && to_lower(parts[0]) == "etag") static_cast<Transfer*>(opaque)->etag = strip(parts[1]);
  return size;
}

/// libcurl refuses a space, and takes the first @ for the end of a password. Python takes the last.
std::string as_libcurl_wants(const std::string& url) {
  const std::size_t start = url.find("://") + 3;
  const std::string authority = url.substr(start, url.find('/', start) - start);
  const std::size_t login_length = contains(authority, "@") ? authority.rfind('@') : 0;
  const std::string login = replace_all(authority.substr(0, login_length), "@", "%40");
  return replace_all(url.substr(0, start) + login + url.substr(start + login_length), " ", "%20");
}

}  // namespace

DownloadResult download(const Download& request, const std::function<void(std::string_view)>& consume) {
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(BRINE_IMPORT(curl(), curl_easy_init)(),
                                                      BRINE_IMPORT(curl(), curl_easy_cleanup));
  if (!handle) throw Error("libcurl cannot start");
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, BRINE_IMPORT(curl(), curl_slist_free_all));
  if (!request.etag.empty()) {
    headers.reset(BRINE_IMPORT(curl(), curl_slist_append)(nullptr, ("If-None-Match: " + request.etag).c_str()));
  }
  Transfer transfer{consume};
  char reason[CURL_ERROR_SIZE] = {};
  const auto set = [&](CURLoption option, auto value) {
    BRINE_IMPORT(curl(), curl_easy_setopt)(handle.get(), option, value);
  };
  const std::string url = as_libcurl_wants(request.url);
  set(CURLOPT_URL, c_string(url));
  set(CURLOPT_ERRORBUFFER, reason);
  set(CURLOPT_USERAGENT, "Brine");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, max_redirects);
  set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, stalled_seconds);
  set(CURLOPT_SSL_VERIFYPEER, request.verify_certificate ? 1L : 0L);
  set(CURLOPT_SSL_VERIFYHOST, request.verify_certificate ? 2L : 0L);
  if (!request.proxy.empty()) set(CURLOPT_PROXY, request.proxy.c_str());
  if (!request.proxy_user.empty()) {
    // libcurl percent-decodes these two.
    set(CURLOPT_PROXYUSERNAME, replace_all(request.proxy_user, "%", "%25").c_str());
    set(CURLOPT_PROXYPASSWORD, replace_all(request.proxy_password, "%", "%25").c_str());
  }
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_WRITEFUNCTION, &take_body);
  set(CURLOPT_WRITEDATA, &transfer);
  set(CURLOPT_HEADERFUNCTION, &take_header);
  set(CURLOPT_HEADERDATA, &transfer);

  const CURLcode code = BRINE_IMPORT(curl(), curl_easy_perform)(handle.get());
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (code != CURLE_OK) throw Error("{}", *reason != '\0' ? reason : BRINE_IMPORT(curl(), curl_easy_strerror)(code));
  long status = 0;
  BRINE_IMPORT(curl(), curl_easy_getinfo)(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  const bool is_current = status == not_modified && !request.etag.empty();
  // A redirection that names no address is no error to libcurl, and its body is not the file.
  if (url.starts_with("http") && status >= first_non_success && !is_current) {
    throw Error("The requested URL returned error: {}", status);
  }
  return {.modified = !is_current, .etag = transfer.etag};
}

}  // namespace brine::os
