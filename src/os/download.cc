#include "os/download.h"

namespace brine::os {
namespace {

constexpr int stalled_seconds = 120;
constexpr int first_non_success = 300;
constexpr int not_modified = 304;

}  // namespace

DownloadResult download(const Download& request, const std::function<void(std::string_view)>& consume) {
  const HttpResponse response =
      send_request({.url = request.url,
                    .headers = request.etag.empty() ? HttpHeaders{} : HttpHeaders{{"If-None-Match", request.etag}},
                    .verify_certificate = request.verify_certificate,
                    .proxy = request.proxy,
                    .stalled_seconds = stalled_seconds,
                    .fail_on_error = true,
                    .consume = consume});
  const bool is_current = response.status == not_modified && !request.etag.empty();
  // A redirection that names no address is no error to libcurl, and its body is not the file.
  if (request.url.starts_with("http") && response.status >= first_non_success && !is_current) {
    throw Error("The requested URL returned error: {}", response.status);
  }
  return {.modified = !is_current, .etag = response.header("ETag")};
}

}  // namespace brine::os
