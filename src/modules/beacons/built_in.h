#pragma once

#include <functional>

#include "base/error.h"
#include "modules/beacons/beacon.h"

namespace brine::beacons {

using Made = std::unique_ptr<Beacon>;

/// A beacon that is one function, which may keep what it has seen.
Made polling(std::function<List(Context&)> look);

/// The option `key`, whose entries are dicts or None. Throws when it is missing or has another shape.
const Dict& table_of(const Dict& options, std::string_view key);
/// Logs each of the keys of `options` that is not among the words of `known`.
void warn_of_unknown(const Value& options, std::string_view known, std::string_view owner);

Made make_btmp(const Dict& options);
Made make_cert_info(const Dict& options);
Made make_diskusage(const Dict& options);
Made make_inotify(const Dict& options);
Made make_load(const Dict& options);
Made make_log(const Dict& options);
Made make_memusage(const Dict& options);
Made make_network_info(const Dict& options);
Made make_pkg(const Dict& options);
Made make_ps(const Dict& options);
Made make_service(const Dict& options);
Made make_status(const Dict& options);
Made make_swapusage(const Dict& options);
Made make_wtmp(const Dict& options);

}  // namespace brine::beacons
