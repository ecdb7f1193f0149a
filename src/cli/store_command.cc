#include "cli/store_command.h"

#include "base/error.h"
#include "cli/common_flags.h"
#include "modules/config/sdb.h"
#include "os/files.h"
#include "os/journal.h"
#include "os/path.h"
#include "store/migration.h"

namespace brine::cli {

int run_store(const Strings& arguments) {
  CommandLine line("brine store", "migrate [options]",
                   "Copy this master's keys, jobs, returns, minion data and mine into the PostgreSQL database that "
                   "store_postgres names. Stop the master first. Its own files are left as they are.",
                   "  brine store migrate\n  brine store migrate -c /etc/salt");
  ConfigFlags config_flags(line);
  Printer printer(line);
  if (line.parse(arguments) != Strings{"migrate"}) line.fail("the only action is 'migrate'");
  const config::Config config = modules::with_sdb_values(config_flags.load(config::Role::master));
  printer.configure(config);
  if (!config.flag("store_postgres")) throw Error("Set store_postgres in {} first", config.text("conf_file"));
  if (os::is_locked(os::join_path(config.text("sock_dir"), "master.lock"))) {
    throw Error("The master is running; stop it first, or what it stores meanwhile would be left behind");
  }

  std::optional<store::Store> source;
  if (const std::string path = store::Store::sqlite_path(config); os::exists(path))
    source.emplace(store::open_sqlite(path));
  store::Store destination = store::Store::open(config);
  const auto keys = store::Keys::in_folder(config.text("pki_dir"));
  printer.print(Dict{{"copied", store::migrate(source ? &*source : nullptr, *keys, destination)}});
  return 0;
}

}  // namespace brine::cli
