#include <bit>
#include <functional>
#include <utility>

#include "base/value.h"

namespace brine {
namespace {

/// Up to this size, comparing every key is quicker than hashing one.
constexpr std::size_t largest_unindexed = 8;

}  // namespace

Dict::Dict() = default;
Dict::Dict(const Dict& other) = default;
Dict::Dict(Dict&& other) noexcept = default;
Dict& Dict::operator=(const Dict& other) = default;
Dict& Dict::operator=(Dict&& other) noexcept = default;
Dict::~Dict() = default;

Dict::Dict(std::initializer_list<Entry> entries) {
  entries_.reserve(entries.size());
  for (const Entry& entry : entries) set(entry.key, entry.value);
}

template <class Matches>
const Dict::Entry* Dict::probe(std::size_t hash, Matches matches) const {
  if (index_.empty()) {
    for (const Entry& entry : entries_) {
      if (matches(entry.key)) return &entry;
    }
    return nullptr;
  }
  const std::size_t mask = index_.size() - 1;
  for (std::size_t slot = hash & mask; index_[slot] != 0; slot = (slot + 1) & mask) {
    const Entry& entry = entries_[index_[slot] - 1];
    if (matches(entry.key)) return &entry;
  }
  return nullptr;
}

const Dict::Entry* Dict::find_entry(const Value& key) const {
  if (!key.is_string()) return probe(key.hash(), [&](const Value& other) { return other == key; });
  const std::string& text = key.as_string();
  return probe(index_.empty() ? 0 : key.hash(),
               [&](const Value& other) { return other.is_string() && other.as_string() == text; });
}

Dict::Entry* Dict::find_entry(const Value& key) { return const_cast<Entry*>(std::as_const(*this).find_entry(key)); }

const Value* Dict::find(std::string_view key) const {
  const Entry* entry = probe(index_.empty() ? 0 : std::hash<std::string_view>{}(key),
                             [&](const Value& other) { return other.is_string() && other.as_string() == key; });
  return entry ? &entry->value : nullptr;
}

Value* Dict::find(std::string_view key) { return const_cast<Value*>(std::as_const(*this).find(key)); }

const Value& Dict::get(std::string_view key) const {
  static const Value none;
  const Value* value = find(key);
  return value ? *value : none;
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
  if (entries_.capacity() == 0) entries_.reserve(2);
  entries_.push_back({std::move(key), std::move(value)});
  if (entries_.size() > largest_unindexed) {
    if (entries_.size() * 2 > index_.size()) {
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
  index_.clear();
}

Strings Dict::key_names() const {
  Strings names;
  names.reserve(size());
  for (const Entry& entry : entries_) names.push_back(entry.key.str());
  return names;
}

void Dict::index_entry(std::size_t number) {
  const std::size_t mask = index_.size() - 1;
  std::size_t slot = entries_[number].key.hash() & mask;
  while (index_[slot] != 0) slot = (slot + 1) & mask;
  index_[slot] = static_cast<std::uint32_t>(number + 1);
}

void Dict::rebuild_index() {
  index_.assign(size() > largest_unindexed ? std::bit_ceil(size() * 3) : 0, 0);
  if (index_.empty()) return;
  for (std::size_t number = 0; number < size(); ++number) index_entry(number);
}

}  // namespace brine
