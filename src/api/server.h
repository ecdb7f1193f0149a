#pragma once

#include <memory>

#include "config/config.h"

/// salt-api: Salt's REST interface, as a client of the master on this machine.
namespace brine::api {

/// One thread serves every connection and waits for nobody; a request gets a thread only once it has arrived whole.
class Server {
 public:
  /// Opens the ports of `rest_cherrypy` and `rest_tornado`. The master need not be running.
  explicit Server(const config::Config& config);
  /// Waits for the requests that are being worked on.
  ~Server();

  /// Serves until `stop` is readable. It may be called again.
  void run(int stop);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace brine::api
