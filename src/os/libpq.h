#pragma once

// PostgreSQL's client library, under its own names, for the store, external pillars and returners.

#include <libpq-fe.h>

#include <memory>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/value.h"
#include "os/descriptor.h"
#include "os/libraries.h"

namespace brine {

BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQclear);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQcmdTuples);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQconnectdbParams);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQconninfoFree);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQconninfoParse);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQconsumeInput);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQerrorMessage);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQexec);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQexecParams);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQexecPrepared);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQfinish);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQfname);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQfreemem);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQftype);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQgetisnull);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQgetlength);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQgetvalue);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQnfields);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQnotifies);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQntuples);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQprepare);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQresultErrorField);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQresultStatus);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQsetNoticeProcessor);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQsocket);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQstatus);
BRINE_IMPORT_ON_FIRST_USE(os::libpq, PQunescapeBytea);

using PostgresConnection = std::unique_ptr<PGconn, void (*)(PGconn*)>;
using PostgresResult = std::unique_ptr<PGresult, void (*)(PGresult*)>;

/// Whether the keyword `dbname` may be a whole connection string, which then overrules the keywords before it.
enum class DatabaseName { plain, connection_string };

/// `keywords` has libpq's names, with texts for values. PQstatus() tells whether it worked.
inline PostgresConnection connect_to_postgres(const Dict& keywords, DatabaseName name = DatabaseName::plain) {
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [keyword, value] : keywords) {
    names.push_back(os::c_string(keyword.as_string()));
    values.push_back(os::c_string(value.as_string()));
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  return {PQconnectdbParams(names.data(), values.data(), name == DatabaseName::plain ? 0 : 1), PQfinish};
}

/// The connection's last error, on one line.
inline std::string postgres_error(const PGconn* connection) {
  return join(split_words(PQerrorMessage(connection)), " ");
}

}  // namespace brine
