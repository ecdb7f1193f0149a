#include <algorithm>

#include "base/data.h"
#include "base/error.h"
#include "base/text.h"
#include "pillar/databases.h"
#include "pillar/sources.h"

/// The external pillars `sqlite3` and `postgres`: the first columns of each row are keys, one inside the other.
namespace brine::pillar {
namespace {

/// One query, and how its rows become data.
struct Recipe {
  Value sql{};
  std::size_t depth = 0;             // how many columns are keys; 0 for all but the last
  bool as_list = false;              // a key that comes again gathers its values
  bool as_json = false;              // the one column holds dicts
  bool ignore_null = false;          // a NULL sets no key
  std::vector<std::size_t> lists{};  // the columns, from 1, under whose keys lies a list

  bool makes_list(std::size_t column) const { return std::ranges::count(lists, column + 1) > 0; }
};

std::size_t count_of(const Value& value, std::string_view name) {
  const auto number = parse_int(value.str());
  if (!number || *number < 0) throw Error("the {} of a query must be a whole number, not {}", name, value.repr());
  return *number;
}

Recipe recipe_of(const Value& written) {
  if (written.is_string()) return {written};
  if (written.is_list() && written.truthy()) {
    const List& parts = written.as_list();
    return {parts.front(), parts.size() > 1 ? count_of(parts[1], "depth") : 0};
  }
  if (!written["query"].is_string()) throw Error("each query must be text, or a dictionary that has `query`");
  for (const std::string& name : written.as_dict().key_names()) {
    if (!contains({"query", "depth", "as_list", "as_json", "with_lists", "ignore_null"}, name))
      throw Error("a query has no option '{}'", name);
  }
  Recipe recipe{written["query"], written["depth"].is_none() ? 0 : count_of(written["depth"], "depth"),
                written["as_list"].truthy(), written["as_json"].truthy(), written["ignore_null"].truthy()};
  for (const std::string& column : comma_list(written["with_lists"]))
    recipe.lists.push_back(count_of(column, "with_lists"));
  return recipe;
}

void gather(Value& held, const Value& value) {
  if (!held.is_list()) held = List{held};
  held.edit_list().push_back(value);
}

/// Lays the rows of one query over a dict.
class Nester {
 public:
  Nester(const Recipe& recipe, const Table& table)
      : recipe_(recipe),
        columns_(table.columns),
        depth_(recipe.depth == 0 || recipe.depth >= columns_.size() ? columns_.size() - 1 : recipe.depth),
        has_one_value_(depth_ + 1 == columns_.size()) {}

  void add(Dict& top, const List& row) {
    Dict* level = &top;
    List path;
    for (std::size_t column = 0; column < depth_ - (has_one_value_ ? 1 : 0); ++column) {
      path.push_back(row[column]);
      if (recipe_.makes_list(column)) to_flatten_.set(Value::tuple(path), nullptr);
      level = &enter(*level, row[column]);
    }
    if (has_one_value_) return put(*level, row[depth_ - 1], row[depth_], recipe_.makes_list(depth_ - 1));
    for (std::size_t column = depth_; column < row.size(); ++column) put(*level, columns_[column], row[column], false);
  }

  /// Under `with_lists`, a level loses its keys once all rows are in; the inner ones first.
  void finish(Dict& top) const {
    List paths;
    for (const auto& entry : to_flatten_) paths.push_back(entry.key);
    std::stable_sort(paths.begin(), paths.end(), [](const Value& left, const Value& right) {
      return left.as_list().size() > right.as_list().size();
    });
    for (const Value& path : paths) flatten(top, path.as_list(), 0);
  }

 private:
  Dict& enter(Dict& level, const Value& key) const {
    Dict::Entry* known = level.find_entry(key);
    if (known != nullptr && known->value.is_dict()) return known->value.edit_dict();
    if (known == nullptr || !(known->value.is_list() || recipe_.as_list)) return level.set(key, Dict()).edit_dict();
    gather(known->value, Dict());
    return known->value.edit_list().back().edit_dict();
  }

  void put(Dict& level, const Value& key, const Value& value, bool is_list) const {
    Dict::Entry* known = level.find_entry(key);
    if (known != nullptr && (is_list || recipe_.as_list)) return gather(known->value, value);
    if (is_list || !recipe_.ignore_null || !value.is_none()) level.set(key, is_list ? List{value} : value);
  }

  static void flatten(Dict& level, const List& path, std::size_t step) {
    Dict::Entry* entry = level.find_entry(path[step]);
    if (entry == nullptr || !entry->value.is_dict()) return;
    if (step + 1 < path.size()) return flatten(entry->value.edit_dict(), path, step + 1);
    List values;
    for (const auto& inner : entry->value.as_dict()) values.push_back(inner.value);
    entry->value = std::move(values);
  }

  const Recipe& recipe_;
  const Strings& columns_;
  std::size_t depth_;
  bool has_one_value_;
  Dict to_flatten_;
};

void add_query(Value& data, const Query& query, const Value& written, const std::string& id) {
  const Recipe recipe = recipe_of(written);
  Table table = query(recipe.sql.as_string(), {{"id", id}});
  for (List& row : table.rows) {
    for (Value& cell : row) stamp(cell, recipe.sql.pos());
  }
  if (recipe.as_json && table.columns.size() == 1) {
    for (const List& row : table.rows) {
      if (!row.front().is_dict()) throw Error("with as_json, each row must be a JSON object");
      merge_into(data.edit_dict(), row.front().as_dict(), recipe.as_list);
    }
    return;
  }
  if (table.columns.size() < 2) throw Error("a query must give a key and a value, so at least two columns");
  Nester nester(recipe, table);
  for (const List& row : table.rows) nester.add(data.edit_dict(), row);
  nester.finish(data.edit_dict());
  stamp(data, recipe.sql.pos());
}

/// A dict of queries puts the rows of each under its key.
Value read_queries(const Request& request, const Query& query) {
  const std::string id = request.context.minion_id();
  Value data = Dict();
  if (!request.options.is_dict()) {
    for (const Value& written : to_list(request.options)) add_query(data, query, written, id);
    return data;
  }
  for (const Dict::Entry* entry : sorted_entries(request.options.as_dict()))
    add_query(data.edit_dict().set(entry->key, Dict()), query, entry->value, id);
  return data;
}

}  // namespace

Value read_sqlite3(const Request& request) {
  constexpr double usual_timeout = 5;
  const Value& settings = request.context.config().all()["sqlite3"];
  const std::string path = settings["database"].is_none() ? "/var/lib/salt/pillar.db" : settings["database"].str();
  return read_queries(request,
                      open_sqlite(path, parse_float(settings["timeout"].str()).value_or(usual_timeout), false));
}

Value read_postgres(const Request& request) {
  Dict keywords{{"host", "localhost"}, {"user", "salt"}, {"password", "salt"}, {"dbname", "salt"}, {"port", 5432}};
  const Value& settings = request.context.config().all()["postgres"];
  for (const auto& [name, keyword] :
       Dict{{"host", "host"}, {"user", "user"}, {"pass", "password"}, {"db", "dbname"}, {"port", "port"}}) {
    if (!settings[name.str()].is_none()) keywords.set(keyword, settings[name.str()]);
  }
  return read_queries(request, open_postgres(keywords));
}

}  // namespace brine::pillar
