#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "function/context.h"
#include "modules/shared/resource.h"
#include "os/http.h"
#include "os/process.h"

/// Docker's Engine API, at the `docker.url` setting, $DOCKER_HOST or the usual socket.
namespace brine::modules::docker {

inline constexpr std::int64_t default_client_timeout = 60;

/// The engine answered with an error.
class Refusal : public Error {
 public:
  Refusal(int http_status, std::string_view reason) : Error("Error {}: {}", http_status, reason), status(http_status) {}

  int status;
};

/// Every call throws Unavailable when the engine does not answer. Values of a `query` that are None are left out.
class Engine {
 public:
  /// A call fails after `patience` seconds of silence; 0 waits for ever.
  explicit Engine(Context& context, std::int64_t patience = default_client_timeout);

  Value get(const std::string& path, const Dict& query = {}) const;
  std::string get_bytes(const std::string& path, const Dict& query = {}) const;
  /// Nothing for "404 Not Found".
  std::optional<Value> find(const std::string& path) const;
  /// What /info says, asked once.
  const Value& info() const;

  // These change something, and so are refused while a state is only planning.
  Value post(const std::string& path, const Dict& query = {}, const Value& body = {}) const;
  Value remove(const std::string& path, const Dict& query = {}) const;
  /// For the calls that report progress, and their failure, as a series of events. Throws for a failure.
  List follow(const std::string& path, const Dict& query, os::HttpRequest request) const;

  /// The `docker` program, set to talk to this engine.
  os::Command client(const Strings& arguments) const;

 private:
  std::string address() const;
  std::string send(os::HttpRequest request, const std::string& target) const;
  std::string call(os::HttpRequest request, const std::string& path, const Dict& query) const;

  Context& context_;
  std::int64_t patience_;
};

/// "/containers/NAME/`action`". Whatever the name holds, it stays one part of the path.
std::string container_path(const std::string& name, std::string_view action = "");
std::string image_path(const std::string& name, std::string_view action = "");
std::string network_path(const std::string& name, std::string_view action = "");
std::string volume_path(const std::string& name);

/// For the `filters` of a query: `{name: value or values}`. None when there are none.
Value filters_of(const Dict& filters);

/// Whether `found`, which the engine gave for `name`, is the thing meant. The engine also takes a short name such as
/// "db" for the start of something else's id.
bool is_meant(const Value& found, const std::string& name);

// What states and functions take in several shapes.

/// From a dict, a list of dicts, or "KEY`delimiter`VALUE" texts, in a list or between commas.
Dict pairs_of(const Value& given, std::string_view delimiter = "=", bool values_are_optional = false);
/// The same with each value as text.
Dict text_pairs_of(const Value& given, std::string_view delimiter = "=", bool values_are_optional = false);
/// Whether the two are equal, or both are empty, false or None, which the engine does not tell apart.
bool is_same(const Value& first, const Value& second);
/// For `changes`: hides what a name such as DB_PASSWORD or `token` stands for, and the passwords of addresses.
Value without_secrets(const Value& value);
/// `{old, new}`.
Value old_and_new(const Value& before, const Value& after);
/// No entries for None.
Dict entries_of(const Value& dict_or_none);

}  // namespace brine::modules::docker
