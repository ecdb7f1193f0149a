#pragma once

#include <string>

#include "api/http.h"

/// Answers that are files.
namespace brine::api {

/// A file that the settings name.
Response file_response(const std::string& path);
/// A file under `folder`. Whatever is not a regular file inside it, once links are resolved, is not found.
Response static_response(const std::string& folder, const std::string& path);
/// A tar archive of `files`, each a name and its text, that only their owner may read.
Response tar_response(const std::string& name, const Dict& files);

}  // namespace brine::api
