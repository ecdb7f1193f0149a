#include <cstddef>
#include <cstdint>

#include "api/lowstate.h"

namespace brine::api {
namespace {

template <class Work>
void unless_refused(Work work) {
  try {
    work();
  } catch (const Error& error) {
    refusal_response(400, error.message());
  }
}

/// The input is tried as each part of a request that salt-api reads before anybody has logged in.
void try_input(const std::string& input) {
  unless_refused([&] { path_segments(input); });
  const Request headers{.headers = {{"Accept", input}, {"Cookie", input}, {"Content-Type", input}}, .body = "{}"};
  headers.cookie("session_id");
  asks_for_html(headers);
  unless_refused([&] { negotiate_format(headers); });
  unless_refused([&] { read_commands(headers); });
  for (const char* type : {"application/x-www-form-urlencoded", "application/json", "application/x-yaml"})
    unless_refused([&] { read_commands({.headers = {{"Content-Type", type}}, .body = input}); });
}

}  // namespace
}  // namespace brine::api

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  brine::api::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
