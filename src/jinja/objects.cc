#include "jinja/objects.h"

#include <algorithm>
#include <unordered_map>

#include "base/aliasing.h"
#include "jinja/limits.h"
#include "jinja/print.h"

namespace brine::jinja {

std::optional<Value> TemplateObject::attribute(std::string_view /*name*/) { return std::nullopt; }

std::optional<Value> TemplateObject::item(const Value& key) {
  return key.is_string() ? attribute(key.as_string()) : std::nullopt;
}

Value TemplateObject::call(Call& /*call*/) { throw Error("'{}' object is not callable", type_name()); }

bool TemplateObject::contains(const Value& item) {
  const std::optional<Value> all = items();
  if (!all) throw Error("argument of type '{}' is not iterable", type_name());
  return std::find(all->as_list().begin(), all->as_list().end(), item) != all->as_list().end();
}

Undefined::Undefined(Pos pos, bool strict, Explanation explain, Value owner)
    : pos_(pos), strict_(strict), explain_(std::move(explain)) {
  held = std::move(owner);
}

void Undefined::fail() const { throw PlacedError(explain_(held).at(pos_)); }

void Undefined::fail_if_strict() const {
  if (strict_) fail();
}

std::string Undefined::str() const {
  fail_if_strict();
  return "";
}

bool Undefined::truthy() const {
  fail_if_strict();
  return false;
}

bool Undefined::equals(const Value& other) const {
  fail_if_strict();
  return is_undefined(other) && !other.truthy();
}

std::size_t Undefined::hash() const {
  fail_if_strict();
  return 0;
}

Value Undefined::to_data() const {
  fail_if_strict();
  return {};
}

std::optional<Value> Undefined::items() {
  fail_if_strict();
  return List();
}

bool is_undefined(const Value& value) {
  auto* object = object_cast<TemplateObject>(value);
  return object && !object->is_defined();
}

void require_defined(const Value& value) {
  if (const auto* undefined = object_cast<Undefined>(value)) undefined->fail();
}

Collection::Collection(Kind kind, List items, std::string printed) : kind_(kind), printed_(std::move(printed)) {
  held = std::move(items);
}

std::string_view Collection::type_name() const {
  static constexpr std::string_view names[] = {"generator",   "range",      "set",  "dict_keys",
                                               "dict_values", "dict_items", "tuple"};
  return names[static_cast<int>(kind_)];
}

std::string Collection::repr() const {
  if (kind_ == Kind::range) return printed_;
  const std::string list = to_repr(held);
  const std::string_view inside = std::string_view(list).substr(1, list.size() - 2);
  if (kind_ == Kind::generator) return list;
  if (kind_ == Kind::group) return fmt::format("({})", inside);
  if (kind_ == Kind::set) return inside.empty() ? "set()" : fmt::format("{{{}}}", inside);
  return fmt::format("{}({})", type_name(), list);
}

bool Collection::equals(const Value& other) const {
  const Nesting nesting;
  if (kind_ == Kind::group && other.is_tuple()) return held.as_list() == other.as_list();
  auto* collection = object_cast<Collection>(other);
  if (!collection || collection == this) return collection == this;
  if (!is_set_like() || !collection->is_set_like()) {
    return is_indexed() && kind_ == collection->kind_ && held == collection->held;
  }
  const List& ours = held.as_list();
  return ours.size() == collection->held.as_list().size() &&
         std::all_of(ours.begin(), ours.end(), [&](const Value& item) {
           spend_step();
           return collection->contains(item);
         });
}

std::optional<Value> Collection::attribute(std::string_view name) {
  if (kind_ != Kind::group || (name != "grouper" && name != "list")) return std::nullopt;
  return held.as_list()[name == "grouper" ? 0 : 1];
}

Value make_generator(List items) { return make_object<Collection>(Collection::Kind::generator, std::move(items)); }

Value make_set(const List& items) {
  Dict seen;
  List members;
  for (const Value& item : items) {
    item.hash();
    if (seen.find_entry(item)) continue;
    seen.set(item, {});
    members.push_back(item);
  }
  return make_object<Collection>(Collection::Kind::set, std::move(members));
}

std::string Namespace::repr() const { return fmt::format("<Namespace {}>", to_repr(held)); }

std::optional<Value> Namespace::attribute(std::string_view name) {
  const Value* value = held.as_dict().find(name);
  return value ? std::optional(*value) : std::nullopt;
}

BoundNative::BoundNative(std::string_view name, Native native, Value self)
    : name_(name), native_(native), is_method_(true) {
  held = std::move(self);
}

Value BoundNative::call(Call& call) {
  if (is_method_) call.args.positional.insert(call.args.positional.begin(), held);
  call.name = name_;
  return native_(call);
}

namespace {

/// Null for a value that holds no others.
const void* identity(const Value& value) {
  if (value.is_sequence()) return &value.as_list();
  if (value.is_dict()) return &value.as_dict();
  return object_cast<TemplateObject>(value);
}

/// Null past the last.
Value* child(const Value& parent, std::size_t index) {
  if (parent.is_sequence()) return index < parent.as_list().size() ? &aliased_list(parent)[index] : nullptr;
  if (!parent.is_dict()) return index == 0 ? &object_cast<TemplateObject>(parent)->held : nullptr;
  if (index >= 2 * parent.as_dict().size()) return nullptr;
  Dict::Entry& entry = aliased_dict(parent).begin()[index / 2];
  return index % 2 == 0 ? &entry.value : &entry.key;
}

}  // namespace

void break_cycles(const List& containers) {
  struct Step {
    Value container;
    std::size_t next_child = 0;
  };
  std::unordered_map<const void*, bool> is_on_path;
  std::vector<Step> path;
  for (const Value& start : containers) {
    if (is_on_path.emplace(identity(start), true).second) path.push_back({start});
    while (!path.empty()) {
      Value* inner = child(path.back().container, path.back().next_child++);
      if (!inner) {
        is_on_path[identity(path.back().container)] = false;
        path.pop_back();
      } else if (const void* id = identity(*inner)) {
        const auto [visit, is_new] = is_on_path.emplace(id, true);
        if (is_new) {
          path.push_back({*inner});
        } else if (visit->second) {
          *inner = inner->is_dict() ? Value(Dict()) : Value(List());
        }
      }
    }
  }
}

}  // namespace brine::jinja
