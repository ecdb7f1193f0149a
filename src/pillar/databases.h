#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/value.h"

/// A site's own databases, to which it writes its own queries. Their libraries are loaded on first use.
namespace brine::pillar {

struct Table {
  Strings columns;
  std::vector<List> rows;
};

/// Runs one statement on an open database. The parameters are never part of its text.
using Query = std::function<Table(const std::string& sql, const Dict& parameters)>;

/// `:name` takes that parameter, and `?` the first. Unless `may_write`, the file must exist.
Query open_sqlite(const std::string& path, double busy_seconds, bool may_write);
/// `%s` takes the first parameter. `keywords` are libpq's. It can only read.
Query open_postgres(const Dict& keywords);

}  // namespace brine::pillar
