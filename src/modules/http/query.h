#pragma once

#include <optional>
#include <string>

#include "function/context.h"

namespace brine::modules {

struct QueryArgs {
  std::string url;
  std::string method = "GET";
  Value params;
  Value data;
  std::string data_file;
  Dict header_dict;
  Strings header_list;
  std::string header_file;
  std::optional<std::string> username;
  std::string password;
  Strings auth;
  bool decode = false;
  std::string decode_type = "auto";
  bool with_status = false;
  bool with_headers = false;
  bool with_text = false;
  bool data_render = false;
  std::string data_renderer;
  bool header_render = false;
  std::string header_renderer;
  Dict template_dict;
  bool test = false;
  std::string test_url;
  Dict opts;
  std::string backend;
  std::string ca_bundle;
  Value verify_ssl;
  Strings cert;
  std::string text_out;
  std::string decode_out;
  std::string agent;
  bool raise_error = true;
  bool formdata = false;
  std::string formdata_fieldname;
  std::string formdata_filename;
  bool decode_body = true;
};

/// What `http.query` returns. A request that fails gives an `error`; bad arguments throw.
Dict http_query(Context& context, const QueryArgs& args);

}  // namespace brine::modules
