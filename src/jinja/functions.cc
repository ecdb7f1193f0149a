#include "base/text.h"
#include "jinja/builtins.h"
#include "jinja/characters.h"
#include "jinja/limits.h"
#include "jinja/objects.h"
#include "jinja/operators.h"

namespace brine::jinja {
namespace {

Value range(Call& call) {
  const List& bounds = call.rest();
  if (bounds.empty() || bounds.size() > 3) throw Error("range() takes one to three arguments");
  const std::int64_t start = bounds.size() > 1 ? int_of(bounds[0]) : 0;
  const std::int64_t stop = int_of(bounds[bounds.size() > 1 ? 1 : 0]);
  const std::int64_t step = bounds.size() > 2 ? int_of(bounds[2]) : 1;
  if (step == 0) throw Error("the step of range() cannot be zero");
  List items;
  for (std::int64_t number = start; step > 0 ? number < stop : number > stop;) {
    check_list_size(items.size() + 1);
    items.emplace_back(number);
    if (__builtin_add_overflow(number, step, &number)) break;
  }
  return make_object<Collection>(
      Collection::Kind::range, std::move(items),
      fmt::format("range({}, {}{})", start, stop, step == 1 ? "" : fmt::format(", {}", step)));
}

class Cycler final : public TemplateObject {
 public:
  explicit Cycler(List items) {
    if (items.empty()) throw Error("cycler() needs at least one item");
    held = Value::tuple(std::move(items));
  }

  std::string_view type_name() const override { return "Cycler"; }

  std::optional<Value> attribute(std::string_view name) override {
    if (name == "current") return held.as_list()[index_];
    if (name == "items") return held;
    if (name == "pos") return index_;
    if (name == "next" || name == "reset") return make_object<BoundNative>(name, &move, Value::object(this));
    return std::nullopt;
  }

 private:
  static Value move(Call& call) {
    const Value self = call.only();
    auto& cycler = *object_cast<Cycler>(self);
    const List& items = cycler.held.as_list();
    const bool resets = call.name == "reset";
    const std::size_t current = std::exchange(cycler.index_, resets ? 0 : (cycler.index_ + 1) % items.size());
    return resets ? Value() : items[current];
  }

  std::size_t index_ = 0;
};

class Joiner final : public TemplateObject {
 public:
  explicit Joiner(Value separator) { held = std::move(separator); }

  std::string_view type_name() const override { return "Joiner"; }
  bool is_callable() const override { return true; }
  Value call(Call& /*call*/) override { return std::exchange(used_, true) ? held : ""; }

 private:
  bool used_ = false;
};

std::string filler_paragraph(std::int64_t size) {
  constexpr std::int64_t words_per_sentence = 12;
  static const Strings words = split_words(
      "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut labore et dolore "
      "magna aliqua enim ad minim veniam quis nostrud exercitation ullamco laboris nisi aliquip ex ea commodo");
  check_list_size(size);
  std::string text;
  for (std::int64_t count = 0; count < size; ++count) {
    spend_step();
    const std::string& word = words[random_below(words.size())];
    text += count == 0 ? capitalize(word) : count % words_per_sentence == 0 ? ". " + capitalize(word) : " " + word;
  }
  return text + ".";
}

Value filler_text(Call& call) {
  const auto [count, as_html, fewest, most] = call.bind({{"n", 5}, {"html", true}, {"min", 20}, {"max", 100}});
  if (int_of(fewest) < 0 || int_of(most) <= int_of(fewest)) throw Error("lipsum() needs 0 <= min < max");
  std::string text;
  for (std::int64_t i = 0; i < int_of(count); ++i) {
    const auto extra = static_cast<std::int64_t>(random_below(most.as_int() - fewest.as_int()));
    const std::string paragraph = filler_paragraph(fewest.as_int() + extra);
    if (i > 0) text += as_html.truthy() ? "\n" : "\n\n";
    text += as_html.truthy() ? "<p>" + paragraph + "</p>" : paragraph;
    check_text_size(text.size());
    spend_step();
  }
  return as_html.truthy() ? Value::markup(std::move(text)) : Value(std::move(text));
}

}  // namespace

void add_functions(NativeTable& functions) {
  functions.add({
      {"cycler", [](Call& call) { return make_object<Cycler>(call.rest()); }},
      {"dict", make_dict},
      {"joiner",
       [](Call& call) {
         return make_object<Joiner>(call.bind({{"sep", ", "}})[0]);
       }},
      {"lipsum", filler_text},
      {"namespace", [](Call& call) { return make_object<Namespace>(make_dict(call)); }},
      {"range", range},
  });
}

}  // namespace brine::jinja
