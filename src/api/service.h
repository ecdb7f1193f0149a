#pragma once

#include <mutex>
#include <vector>

#include "api/routes.h"

namespace brine::api {

/// Answers the requests of one site: finds the route, has the master check the token, and turns failures into statuses.
/// Threads may share it.
class Service {
 public:
  Service(config::Config config, Site site, EventFeed& feed);

  const Site& site() const { return site_; }
  /// Whether the request may wait for a source of logins, and so must not take a thread from the others.
  bool may_bring_password(const Request& request) const;
  /// It may take as long as the job does.
  Response respond(const Request& request);

 private:
  /// A route, where the settings have put it.
  struct Mounted {
    const Route* route;
    Strings pattern;
    Route::Needs needs;
  };
  struct Found {
    const Mounted* mounted;
    std::string parameter;
  };

  Found find(const Request& request) const;
  void check_peer(const Request& request) const;
  std::string token_of(const Request& request, const Found& found) const;
  Response dispatch(Visit& visit);
  void add_cors_headers(const Request& request, Response& response) const;
  void log_access(const Visit& visit, const Response& response);

  const config::Config config_;
  const Site site_;
  EventFeed& feed_;
  std::vector<Mounted> mounted_;
  Counters counters_;
  std::mutex log_mutex_;
};

}  // namespace brine::api
