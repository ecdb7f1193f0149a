#include "formats/packed_dict.h"

#include <algorithm>

#define MSGPACK_NO_BOOST
#include <msgpack/null_visitor.hpp>
#include <msgpack/unpack.hpp>

#include "base/error.h"
#include "formats/msgpack.h"

namespace brine::formats {
namespace {

/// Stands for every key that is not text.
constexpr std::uint32_t hash_of_others = 0;
constexpr char dict_of_one_entry = '\x81';

std::uint32_t hash_of(std::string_view key) {
  return static_cast<std::uint32_t>(std::hash<std::string_view>{}(key)) | 1U;
}

struct KeyHasher : msgpack::null_visitor {
  bool visit_str(const char* data, std::uint32_t size) {
    if (!is_container) hash = hash_of({data, size});
    return true;
  }
  bool start_array(std::uint32_t /*size*/) { return is_container = true; }

  std::uint32_t hash = hash_of_others;
  bool is_container = false;
};

std::size_t size_of_dict_header(std::string_view packed) {
  if (packed.starts_with('\xde')) return 3;
  if (packed.starts_with('\xdf')) return 5;
  if (packed.empty() || (packed.front() & 0xf0) != 0x80) throw Error("Bad msgpack: it is not a dictionary");
  return 1;
}

}  // namespace

PackedDict::PackedDict(std::string packed) : packed_(std::move(packed)) {
  if (packed_.size() > UINT32_MAX) throw Error("Bad msgpack: a dictionary is longer than 4 GiB");
  for (std::size_t offset = size_of_dict_header(packed_); offset < packed_.size();) {
    const std::size_t start = offset;
    KeyHasher key;
    msgpack::null_visitor value;
    if (!msgpack::parse(packed_.data(), packed_.size(), offset, key) ||
        !msgpack::parse(packed_.data(), packed_.size(), offset, value)) {
      throw Error("Bad msgpack: malformed or truncated");
    }
    places_.push_back({key.hash, static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(offset - start)});
  }
  std::ranges::sort(places_, {}, &Place::key_hash);
  places_.shrink_to_fit();
  packed_.shrink_to_fit();
}

Value PackedDict::whole() const { return parse_msgpack(packed_, MsgpackDialect::typed); }

Value PackedDict::part(const Strings& keys) const {
  Dict part;
  std::string alone;
  const auto take = [&](std::uint32_t hash) {
    auto place = std::ranges::lower_bound(places_, hash, {}, &Place::key_hash);
    for (; place != places_.end() && place->key_hash == hash; ++place) {
      alone.assign(1, dict_of_one_entry).append(packed_, place->start, place->size);
      const Value parsed = parse_msgpack(alone, MsgpackDialect::typed);
      const auto& [key, value] = *parsed.as_dict().begin();
      if (!key.is_string() || std::ranges::count(keys, key.as_string()) > 0) part.set(key, value);
    }
  };
  take(hash_of_others);
  for (const std::string& key : keys) take(hash_of(key));
  return part;
}

}  // namespace brine::formats
