// SQL that users write: mysql_query and its functions.

#include <cmath>

#include "base/data.h"
#include "base/regex.h"
#include "base/text.h"
#include "modules/mysql/client.h"
#include "modules/shared/plan_once.h"
#include "modules/shared/source.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/write.h"

namespace brine::modules {
namespace {

using namespace mysql;

struct QueryArgs : Connection {
  std::string name;
  std::string database;
  std::string query;
  std::string file;
  std::string output;
  std::string grain;
  std::string key;
  bool overwrite = true;
  std::string saltenv;
  bool check_db_exists = true;
  Strings client_flags;
};

struct Report {
  List sets;
  std::int64_t affected = 0;
  double seconds = 0;
};

Report run(Context& context, const QueryArgs& args, std::string_view script) {
  Connection connection = args;
  connection.connection_db = args.database;
  if (script.starts_with("\xEF\xBB\xBF")) script.remove_prefix(3);
  context.machine_may_have_changed();
  const double started = os::monotonic_time();
  const std::string output = to_valid_utf8(run_script(context, connection, replace_all(script, "\r\n", "\n")));
  Report report{.sets = parse_result_sets(output), .seconds = os::monotonic_time() - started};
  static const Regex count(R"(^-{14}\n+Query OK, (\d+) rows? affected)", {.multiline = true});
  for (const RegexMatch& match : count.find_all(output)) report.affected += parse_int(match[1]).value_or(0);
  return report;
}

double rounded(double number, int digits) { return std::round(number * std::pow(10, digits)) / std::pow(10, digits); }

Value columns_of(const Value& set) {
  return Value::tuple(set.truthy() ? Value(set.as_list().front().as_dict().key_names()).as_list() : List());
}

Value cells_of(const Value& set) {
  List table;
  for (const Value& row : set.as_list()) {
    List cells;
    for (const auto& [column, value] : row.as_dict()) cells.push_back(value);
    table.push_back(Value::tuple(std::move(cells)));
  }
  return Value::tuple(std::move(table));
}

/// A state has each row as a dict, and a function has it as a tuple.
Dict run_query(Context& context, const QueryArgs& args, bool with_names) {
  const Report report = run(context, args, args.query);
  const std::string human = report.seconds < 0.2 ? float_repr(rounded(report.seconds * 1000, 1)) + "ms"
                                                 : float_repr(rounded(report.seconds, 2)) + "s";
  Dict result{{"query time", Dict{{"human", human}, {"raw", float_repr(rounded(report.seconds, 5))}}}};
  if (report.sets.empty()) {
    result.set("rows affected", report.affected);
    return result;
  }
  const Value& set = report.sets.back();
  result.update({{"rows returned", set.as_list().size()},
                 {"columns", columns_of(set)},
                 {"results", with_names ? set : cells_of(set)}});
  return result;
}

std::string script_path(Context& context, const QueryArgs& args) {
  auto path = find_source(context, {.url = args.file, .saltenv = args.saltenv, .skip_verify = true});
  if (!path) throw Unavailable("File {} does not exist", without_credentials(args.file));
  return std::move(*path);
}

Dict run_file(Context& context, const QueryArgs& args, bool with_names) {
  const Report report = run(context, args, os::read_file(script_path(context, args)));
  std::size_t returned = 0;
  List columns;
  List results;
  for (const Value& set : report.sets) {
    returned += set.as_list().size();
    columns.push_back(columns_of(set));
    if (with_names) results.insert(results.end(), set.as_list().begin(), set.as_list().end());
    if (!with_names) results.push_back(cells_of(set));
  }
  const Dict time{{"raw", rounded(report.seconds, 5)}, {"human", float_repr(rounded(report.seconds, 2)) + "s"}};
  Dict result;
  for (const auto& [key, value] : Dict{{"rows returned", returned},
                                       {"columns", columns},
                                       {"results", results},
                                       {"rows affected", report.affected},
                                       {"query time", time}}) {
    if (value.truthy()) result.set(key, value);
  }
  return result;
}

Value query(Context& context, const QueryArgs& args) {
  return or_else(context, false, [&] { return run_query(context, args, false); });
}

Value file_query(Context& context, const QueryArgs& args) {
  return or_else(context, false, [&] { return run_file(context, args, false); });
}

std::string grain_label(const QueryArgs& args) { return args.key.empty() ? args.grain : args.grain + ":" + args.key; }

bool has_output(Context& context, const QueryArgs& args) {
  if (args.output != "grain") return os::is_file(args.output);
  const Value* grain = context.grains().as_dict().find(args.grain);
  return grain && (args.key.empty() || (grain->is_dict() && grain->as_dict().contains(args.key)));
}

/// Returns what to report as the change.
std::string store(Context& context, const QueryArgs& args, const Dict& result) {
  if (args.output.empty()) return "Executed";
  if (args.output == "grain") {
    Value value = result;
    if (!args.key.empty()) {
      value = context.grains()[args.grain].is_dict() ? context.grains()[args.grain] : Dict();
      value.edit_dict().set(args.key, result);
    }
    context.call("grains.setval", {{args.grain, value}});
    return "Executed. Output into grain: " + grain_label(args);
  }
  std::string text;
  for (const Value& row : result.contains("results") ? result.get("results").as_list() : List{result}) {
    for (const auto& [column, value] : row.as_dict()) text += fmt::format("{}:{}\n", column, value);
  }
  os::write_file(args.output, text);
  return "Executed. Output into " + args.output;
}

template <bool from_file>
Plan executed(Context& context, const QueryArgs& args) {
  const bool to_grain = args.output == "grain";
  if (to_grain && args.grain.empty()) throw Error("Error: output type 'grain' needs the grain parameter");
  for (const std::string& flag : args.client_flags) {
    if (!flag.starts_with("multi_")) throw Error("Brine does not support the client flag '{}'", flag);
  }
  const std::string place = to_grain ? grain_label(args) : args.output;
  if (!args.overwrite && has_output(context, args)) {
    return Plan::nothing(fmt::format("No execution needed. {} {} already set", to_grain ? "Grain" : "File", place));
  }
  const std::string would =
      place.empty() ? "Query would execute, not storing result"
                    : fmt::format("Query would execute, storing result in {}: {}", to_grain ? "grain" : "file", place);
  return plan_once(context, {would}, [&] {
    if (from_file) script_path(context, args);
    if (args.check_db_exists && !contains(to_strings(first_column(context, args, "SHOW DATABASES")), args.database)) {
      throw Unavailable("Database {} is not present", args.database);
    }
    return Plan::of(would, "", {.apply = [&context, &args](Outcome& outcome) {
                      const Dict result = from_file ? run_file(context, args, true) : run_query(context, args, true);
                      outcome.comment = Value(result).str();
                      outcome.changes.set("query", store(context, args, result));
                    }});
  });
}

using A = QueryArgs;

Declaration<A> in_database(Declaration<A> declaration) {
  return declaration.required("database", &A::database, "The database to run it in.");
}

Declaration<A> with_output(Declaration<A> declaration) {
  return declaration.optional("output", &A::output, "A file for the result, or `grain`.")
      .optional("grain", &A::grain, "The grain for it.")
      .optional("key", &A::key, "A key in that grain.")
      .optional("overwrite", &A::overwrite, "False runs it only while the file or the grain is missing.")
      .optional("check_db_exists", &A::check_db_exists, "Look first whether the database exists.")
      .optional("client_flags", &A::client_flags, "Only multi_statements and multi_results, which always hold.");
}

}  // namespace

void declare_mysql_queries(Module& module) {
  with_connection(
      in_database(module.function("mysql.query", &query, "Run SQL.")).required("query", &A::query, "The statement."));
  with_connection(in_database(module.function("mysql.file_query", &file_query, "Run a file of SQL."))
                      .required("file_name", &A::file, "Its path or address."));
}

void declare_mysql_query(Module& module) {
  with_connection(with_output(
      in_database(module.state("mysql_query.run", &executed<false>, "Run SQL.").required("name", &A::name, "Any name."))
          .required("query", &A::query, "The statement.")));
  with_connection(with_output(in_database(module.state("mysql_query.run_file", &executed<true>, "Run a file of SQL.")
                                              .required("name", &A::name, "Any name."))
                                  .required("query_file", &A::file, "Its path or address."))
                      .optional("saltenv", &A::saltenv, "The environment of a salt:// file."));
}

}  // namespace brine::modules
