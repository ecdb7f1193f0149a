// PostgreSQL's data folders: Debian's clusters, and those that initdb makes.

#include "base/regex.h"
#include "base/text.h"
#include "modules/cmd/user_tool.h"
#include "modules/postgres/server.h"
#include "modules/shared/answer.h"
#include "modules/shared/ask_once.h"
#include "modules/shared/forecast.h"
#include "modules/shared/packaged_tool.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

constexpr std::string_view cluster_package = "postgresql-common";

struct ClusterArgs {
  std::string version;
  std::string name = "main";
  std::optional<std::int64_t> port;
  std::string locale;
  std::string encoding;
  std::string datadir;
  bool allow_group_access = false;
  bool data_checksums = false;
  std::string wal_segsize;
  bool stop = false;
  bool verbose = false;

  std::string label() const { return version + "/" + name; }
};

Value clusters(Context& context) {
  return ask_once(context, {"pg_lsclusters"}, [] {
    static const Regex row(R"((\S+) +(\S+) +(\d+) +(\S+) +(\S+) +(.*?) +(\S+) *)");
    Dict found;
    for (const std::string& line :
         split_lines(ask_output(tool({require_program("pg_lsclusters", cluster_package), "--no-header"})))) {
      const auto match = row.full_match(line);
      if (!match) throw Error("pg_lsclusters printed '{}', which is no cluster", line);
      const RegexMatch& cells = *match;
      found.set(fmt::format("{}/{}", cells[1], cells[2]), Dict{{"port", parse_int(cells[3]).value_or(0)},
                                                               {"status", cells[4]},
                                                               {"user", cells[5]},
                                                               {"datadir", cells[6]},
                                                               {"log", cells[7]}});
    }
    return found;
  });
}

void add_option(Strings& argv, std::string_view option, const std::string& value) {
  if (!value.empty()) argv.push_back(fmt::format("--{}={}", option, value));
}

/// In the locale that a command of the minion's has, which the new cluster takes unless it is given another.
os::Command creation_command(Context& context, const ClusterArgs& args) {
  Strings argv{"pg_createcluster"};
  add_option(argv, "port", args.port ? std::to_string(*args.port) : "");
  add_option(argv, "locale", args.locale);
  add_option(argv, "encoding", args.encoding);
  add_option(argv, "datadir", args.datadir);
  extend(argv, {operand(args.version, "version"), operand(args.name, "cluster's name"), "--"});
  if (args.allow_group_access) argv.emplace_back("--allow-group-access");
  if (args.data_checksums) argv.emplace_back("--data-checksums");
  add_option(argv, "wal-segsize", args.wal_segsize);
  return user_tool(context, {.cwd = "/"}, argv, cluster_package);
}

os::Command removal_command(const ClusterArgs& args, bool stop) {
  Strings argv{require_program("pg_dropcluster", cluster_package)};
  if (stop) argv.emplace_back("--stop");
  extend(argv, {operand(args.version, "version"), operand(args.name, "cluster's name")});
  return tool(argv);
}

Value list(Context& context, const ClusterArgs& args) {
  const Value found = clusters(context);
  return args.verbose ? found : found.as_dict().key_names();
}

Value exists(Context& context, const ClusterArgs& args) { return clusters(context).as_dict().contains(args.label()); }

Value create(Context& context, const ClusterArgs& args) {
  Value report = false;
  answer(context, [&] {
    const os::CommandResult result = attempt_change(context, creation_command(context, args));
    if (result.status != 0) throw Error("pg_createcluster failed: {}", complaint_of(result));
    report = as_run_all(result);
  });
  return report;
}

Value remove(Context& context, const ClusterArgs& args) {
  const os::CommandResult result = attempt_change(context, removal_command(args, args.stop));
  Dict report = as_run_all(result);
  if (result.status == 0) report.set("changes", "Successfully removed cluster " + args.label());
  if (result.status != 0) report_failure(context, result.status);
  return report;
}

Plan cluster_present(Context& context, const ClusterArgs& args) {
  const Change creation{fmt::format("Cluster {} is set to be created", args.label()),
                        fmt::format("The cluster {} has been created", args.label()),
                        {{args.label(), "Present"}},
                        [&context, &args] { make_change(context, creation_command(context, args)); }};
  return without_forecast(plan_with_tool(context, creation, [creation, &context, &args] {
    const Value found = clusters(context)[args.label()];
    if (found.is_none()) return plan_of(creation);
    if ((args.port && found["port"] != *args.port) ||
        (!args.datadir.empty() && os::normalize_path(found["datadir"].str()) != os::normalize_path(args.datadir))) {
      throw Error("Cluster {} has wrong parameters which couldn't be changed on fly.", args.label());
    }
    return Plan::nothing(fmt::format("Cluster {} is already present", args.label()));
  }));
}

Plan cluster_absent(Context& context, const ClusterArgs& args) {
  return without_forecast(plan_absent(context, [&context, &args] { return exists(context, args).truthy(); },
                                      fmt::format("Cluster {} is not present, so it cannot be removed", args.label()),
                                      {fmt::format("Cluster {} is set to be removed", args.label()),
                                       fmt::format("Cluster {} has been removed", args.label()),
                                       {{args.name, "Absent"}},
                                       [&context, &args] { make_change(context, removal_command(args, true)); }}));
}

struct DataArgs {
  std::string path;
  std::string auth = "password";
  std::string user;
  std::string password;
  std::string encoding = "UTF8";
  std::string locale;
  std::string waldir;
  bool checksums = false;
  std::string runas = "postgres";
};

Value is_initialized(Context&, const DataArgs& args) {
  return os::is_file(os::join_path(args.path, "PG_VERSION")) &&
         os::is_file(os::join_path(args.path, "postgresql.conf"));
}

void initialize(Context& context, const DataArgs& args) {
  Strings argv{
      postgres::program(context, "initdb", "the PostgreSQL server, and set postgres.bins_dir to its programs")};
  add_option(argv, "pgdata", operand(args.path, "data directory"));
  add_option(argv, "username", args.user.empty() ? args.runas : args.user);
  add_option(argv, "auth", args.auth);
  add_option(argv, "encoding", args.encoding);
  add_option(argv, "locale", args.locale);
  if (!args.waldir.empty()) extend(argv, {"-X", args.waldir});
  if (args.checksums) argv.emplace_back("--data-checksums");
  if (!args.password.empty()) add_option(argv, "pwfile", "/dev/stdin");
  os::Command command = user_tool(context, {.user = args.runas, .cwd = "/"}, argv, "the PostgreSQL server");
  command.input = single_line(args.password, "password") + "\n";
  make_change(context, command);
}

Value initialize_if_new(Context& context, const DataArgs& args) {
  return !is_initialized(context, args).truthy() && answer(context, [&] { initialize(context, args); });
}

Plan data_present(Context& context, const DataArgs& args) {
  const std::string subject = "Postgres data directory " + args.path;
  const Change change{subject + " is set to be initialized",
                      subject + " has been initialized",
                      {{args.path, "Present"}},
                      [&context, &args] { initialize(context, args); }};
  return without_forecast(plan_with_tool(context, change, [subject, change, &context, &args] {
    return is_initialized(context, args).truthy() ? Plan::nothing(subject + " is already present") : plan_of(change);
  }));
}

Declaration<ClusterArgs> labelled(Declaration<ClusterArgs> declaration) {
  return declaration.required("version", &ClusterArgs::version, "PostgreSQL's major version.")
      .optional("name", &ClusterArgs::name, "The cluster's name.");
}

void with_cluster_options(Declaration<ClusterArgs> declaration) {
  labelled(declaration)
      .optional("port", &ClusterArgs::port, "Its port.")
      .optional("locale", &ClusterArgs::locale, "Its locale.")
      .optional("encoding", &ClusterArgs::encoding, "Its character encoding.")
      .optional("datadir", &ClusterArgs::datadir, "Its folder.")
      .optional("allow_group_access", &ClusterArgs::allow_group_access, "The owner's group may read the folder.")
      .optional("data_checksums", &ClusterArgs::data_checksums, "Keep a checksum of each page.")
      .optional("wal_segsize", &ClusterArgs::wal_segsize, "The size of a log segment, in megabytes.");
}

void with_data_options(Declaration<DataArgs> declaration) {
  declaration.required("name", &DataArgs::path, "The folder.")
      .optional("auth", &DataArgs::auth, "How local users log in.")
      .optional("user", &DataArgs::user, "The superuser's name; that of `runas` without it.")
      .optional("password", &DataArgs::password, "The superuser's password.")
      .optional("encoding", &DataArgs::encoding, "The character encoding.")
      .optional("locale", &DataArgs::locale, "The locale.")
      .optional("waldir", &DataArgs::waldir, "The folder of the write-ahead log.")
      .optional("checksums", &DataArgs::checksums, "Keep a checksum of each page.")
      .optional("runas", &DataArgs::runas, "The account that runs initdb.");
}

}  // namespace

void declare_postgres_clusters(Module& module) {
  module.function("postgres.cluster_list", &list, "Return Debian's clusters, as VERSION/NAME.")
      .optional("verbose", &ClusterArgs::verbose, "With the port, status, owner and paths of each.");
  labelled(module.function("postgres.cluster_exists", &exists, "Say whether a cluster exists."));
  with_cluster_options(module.function("postgres.cluster_create", &create, "Create a cluster."));
  labelled(module.function("postgres.cluster_remove", &remove, "Delete a cluster with all its data."))
      .optional("stop", &ClusterArgs::stop, "Stop it first.");
  module.function("postgres.datadir_exists", &is_initialized, "Say whether a folder holds PostgreSQL's data.")
      .required("name", &DataArgs::path, "The folder.");
  with_data_options(module.function("postgres.datadir_init", &initialize_if_new, "Run initdb."));
}

void declare_postgres_cluster(Module& module) {
  with_cluster_options(module.state("postgres_cluster.present", &cluster_present, "Have one of Debian's clusters."));
  labelled(module.state("postgres_cluster.absent", &cluster_absent, "Have no such cluster, nor its data."));
}

void declare_postgres_initdb(Module& module) {
  with_data_options(module.state("postgres_initdb.present", &data_present, "Have a data folder, made by initdb."));
}

}  // namespace brine::modules
