#include <algorithm>

#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"
#include "render/filters/library.h"

/// The filters that are functions of Python's itertools.
namespace brine::render {
namespace {

using jinja::Call;
using jinja::items_of;

std::vector<List> columns_of(Call& call) {
  std::vector<List> columns;
  for (const Value& column : call.rest()) columns.push_back(items_of(column));
  return columns;
}

template <bool Longest>
Value zip(Call& call) {
  const Value filler = Longest ? call.take_keyword("fillvalue") : Value();
  const std::vector<List> columns = columns_of(call);
  std::size_t size = columns.empty() ? 0 : columns[0].size();
  for (const List& column : columns) size = Longest ? std::max(size, column.size()) : std::min(size, column.size());
  List rows;
  for (std::size_t i = 0; i < size; ++i) {
    jinja::spend_step();
    List row;
    for (const List& column : columns) row.push_back(i < column.size() ? column[i] : filler);
    rows.push_back(Value::tuple(std::move(row)));
  }
  return jinja::make_generator(std::move(rows));
}

Value compress(Call& call) {
  const auto [data, selectors] = call.bind({"data", "selectors"});
  const List items = items_of(data);
  const List keeps = items_of(selectors);
  List kept;
  for (std::size_t i = 0; i < std::min(items.size(), keeps.size()); ++i) {
    if (keeps[i].truthy()) kept.push_back(items[i]);
  }
  return jinja::make_generator(std::move(kept));
}

/// Which indices may follow those that are chosen already.
enum class Rule { any, unused, ascending, not_descending };

/// Lists every way to take one item from each column.
class Chooser {
 public:
  Chooser(std::vector<const List*> columns, Rule rule) : columns_(std::move(columns)), rule_(rule) {}

  Value run() {
    choose();
    return jinja::make_generator(std::move(rows_));
  }

 private:
  bool allows(std::size_t index) const {
    if (rule_ == Rule::any || chosen_.empty()) return true;
    if (rule_ == Rule::unused) return std::find(chosen_.begin(), chosen_.end(), index) == chosen_.end();
    return rule_ == Rule::ascending ? index > chosen_.back() : index >= chosen_.back();
  }

  void choose() {
    const jinja::Nesting nesting;
    if (chosen_.size() == columns_.size()) {
      jinja::check_list_size(rows_.size());
      List row;
      for (std::size_t i = 0; i < chosen_.size(); ++i) row.push_back((*columns_[i])[chosen_[i]]);
      rows_.push_back(Value::tuple(std::move(row)));
      return;
    }
    for (std::size_t index = 0; index < columns_[chosen_.size()]->size(); ++index) {
      jinja::spend_step();
      if (!allows(index)) continue;
      chosen_.push_back(index);
      choose();
      chosen_.pop_back();
    }
  }

  std::vector<const List*> columns_;
  Rule rule_;
  std::vector<std::size_t> chosen_;
  List rows_;
};

std::size_t count_of(const Value& count) {
  if (jinja::int_of(count) < 0) throw Error("the count cannot be negative");
  jinja::check_list_size(count.as_int());
  return count.as_int();
}

template <Rule Which>
Value arrangements(Call& call) {
  const auto [values, count] = call.bind({"iterable", {"r", {}}});
  const List items = items_of(values);
  const std::size_t size = count.is_none() && Which == Rule::unused ? items.size() : count_of(count);
  return Chooser(std::vector<const List*>(size, &items), Which).run();
}

Value product(Call& call) {
  const std::size_t repeats = count_of(call.take_keyword("repeat", 1));
  const std::vector<List> columns = columns_of(call);
  jinja::check_list_size(repeats * columns.size());
  std::vector<const List*> repeated;
  for (std::size_t i = 0; i < repeats * columns.size(); ++i) repeated.push_back(&columns[i % columns.size()]);
  return Chooser(std::move(repeated), Rule::any).run();
}

}  // namespace

void add_iteration_filters(jinja::NativeTable& filters) {
  filters.add({
      {"combinations", arrangements<Rule::ascending>},
      {"combinations_with_replacement", arrangements<Rule::not_descending>},
      {"compress", compress},
      {"permutations", arrangements<Rule::unused>},
      {"product", product},
      {"zip", zip<false>},
      {"zip_longest", zip<true>},
  });
}

}  // namespace brine::render
