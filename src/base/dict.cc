#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "base/error.h"
#include "base/value.h"

namespace brine {
namespace {

/// Up to this size, comparing every key is quicker than hashing one.
constexpr std::size_t largest_unindexed = 16;
/// Most dicts of a state tree have one entry, and the next most a few.
constexpr std::size_t second_capacity = 4;

}  // namespace

Dict::Dict(const Dict& other)
    : entries_(other.entries_),
      index_(other.index_ ? std::make_unique<std::vector<std::uint32_t>>(*other.index_) : nullptr) {}
Dict& Dict::operator=(const Dict& other) { return *this = Dict(other); }
Dict& Dict::operator=(Dict&& other) noexcept = default;
Dict::~Dict() = default;

Dict::Dict(std::initializer_list<Entry> entries) {
  entries_.reserve(entries.size());
  for (const Entry& entry : entries) set(entry.key, entry.value);
}

template <class Hash, class Matches>
const Dict::Entry* Dict::probe(Hash hash, Matches matches) const {
  if (!index_) {
    for (const Entry& entry : entries_) {
      if (matches(entry.key)) return &entry;
    }
    return nullptr;
  }
  const std::vector<std::uint32_t>& index = *index_;
  const std::size_t mask = index.size() - 1;
  for (std::size_t slot = hash() & mask; index[slot] != 0; slot = (slot + 1) & mask) {
    const Entry& entry = entries_[index[slot] - 1];
    if (matches(entry.key)) return &entry;
  }
  return nullptr;
}

const Dict::Entry* Dict::find_text(std::string_view key) const {
  const char first = key.empty() ? '\0' : key.front();  // it settles most comparisons, without a call
  return probe([&] { return std::hash<std::string_view>{}(key); },
               [&](const Value& other) {
                 return other.is_string() && other.as_string()[0] == first && other.as_string() == key;
               });
}

const Dict::Entry* Dict::find_entry(const Value& key) const {
  if (key.is_string()) return find_text(key.as_string());
  const std::size_t hash = key.hash();  // even in a small dict, because this refuses what cannot be a key
  return probe([hash] { return hash; }, [&](const Value& other) { return other == key; });
}

Dict::Entry* Dict::find_entry(const Value& key) { return const_cast<Entry*>(std::as_const(*this).find_entry(key)); }

const Value* Dict::find(std::string_view key) const {
  const Entry* entry = find_text(key);
  return entry ? &entry->value : nullptr;
}

Value* Dict::find(std::string_view key) { return const_cast<Value*>(std::as_const(*this).find(key)); }

const Value& Dict::get(std::string_view key) const {
  static const Value none;
  const Value* value = find(key);
  return value ? *value : none;
}

Value& Dict::at(std::string_view key) {
  Value* found = find(key);
  if (!found) throw Error("'{}' is missing", key);
  return *found;
}

bool Dict::erase(std::string_view key) { return contains(key) && erase_key(key); }

bool Dict::erase_key(const Value& key) {
  const Entry* entry = find_entry(key);
  if (!entry) return false;
  entries_.erase(entries_.begin() + (entry - entries_.data()));
  rebuild_index();
  return true;
}

Value& Dict::set(Value key, Value value) {
  if (Entry* entry = find_entry(key)) return entry->value = std::move(value);
  if (size() == entries_.capacity()) entries_.reserve(empty() ? 1 : std::max(second_capacity, 2 * size()));
  entries_.push_back({std::move(key), std::move(value)});
  if (entries_.size() > largest_unindexed) {
    if (!index_ || entries_.size() * 2 > index_->size()) {
      rebuild_index();
    } else {
      index_entry(entries_.size() - 1);
    }
  }
  return entries_.back().value;
}

void Dict::update(const Dict& other) {
  for (const Entry& entry : other) set(entry.key, entry.value);
}

void Dict::clear() {
  entries_.clear();
  index_.reset();
}

Strings Dict::key_names() const {
  Strings names;
  names.reserve(size());
  for (const Entry& entry : entries_) names.push_back(entry.key.str());
  return names;
}

void Dict::index_entry(std::size_t number) {
  std::vector<std::uint32_t>& index = *index_;
  const std::size_t mask = index.size() - 1;
  std::size_t slot = entries_[number].key.hash() & mask;
  while (index[slot] != 0) slot = (slot + 1) & mask;
  index[slot] = static_cast<std::uint32_t>(number + 1);
}

void Dict::rebuild_index() {
  if (size() <= largest_unindexed) return index_.reset();
  index_ = std::make_unique<std::vector<std::uint32_t>>(std::bit_ceil(size() * 3));
  for (std::size_t number = 0; number < size(); ++number) index_entry(number);
}

}  // namespace brine
