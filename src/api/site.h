#pragma once

#include <string>
#include <vector>

#include "config/config.h"

namespace brine::api {

struct TlsSettings {
  enum class ClientCertificate { none, optional, required };

  std::string certificate_file;
  std::string key_file;
  std::string chain_file;
  std::string authorities_file;  // for clients' certificates
  ClientCertificate client_certificate = ClientCertificate::none;
  Strings allowed_names;  // empty: any
};

/// One port that salt-api serves, as `rest_cherrypy` or `rest_tornado` describes it.
struct Site {
  bool is_tornado = false;
  std::string host;
  int port = 0;
  int backlog = 0;
  std::optional<TlsSettings> tls;
  std::size_t threads = 0;
  std::size_t max_body_size = 0;
  std::string access_log;

  // Paths, as their segments.
  Strings prefix;
  Strings hook_path;
  Strings app_path;
  Strings static_path;

  std::string app_file;
  std::string static_folder;
  std::string favicon_file;

  bool has_sessions = true;
  bool hooks_need_login = true;
  bool stats_need_login = true;
  Dict addresses_of_users;    // `api_acl`; empty: anybody from anywhere
  Strings allowed_addresses;  // empty: any
  Strings cors_origins;
};

/// Throws when there is none, or a setting is malformed. Warns of those that have no effect.
std::vector<Site> read_sites(const config::Config& config);

}  // namespace brine::api
