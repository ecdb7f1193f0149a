#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "jinja/builtins.h"
#include "jinja/limits.h"
#include "jinja/operators.h"
#include "jinja/print.h"
#include "render/filters/library.h"

namespace brine::render {
namespace {

using jinja::Call;

/// Seeds the Mersenne Twister as its authors' init_by_array() does, so that a seed picks what it picks in Python.
struct ArraySeed {
  using result_type = std::uint32_t;

  template <class Iterator>
  void generate(Iterator state, Iterator end) const {
    const auto size = static_cast<std::uint32_t>(end - state);
    const auto mixed = [&](std::uint32_t at) { return state[at - 1] ^ (state[at - 1] >> 30U); };
    state[0] = 19650218;
    for (std::uint32_t i = 1; i < size; ++i) state[i] = 1812433253 * mixed(i) + i;
    std::uint32_t at = 1;
    const auto advance = [&] {
      if (++at < size) return;
      state[0] = state[size - 1];
      at = 1;
    };
    for (std::uint32_t i = 0; i < size; ++i, advance()) {
      const std::uint32_t word = i % words.size();
      state[at] = (state[at] ^ (mixed(at) * 1664525)) + words[word] + word;
    }
    for (std::uint32_t i = 1; i < size; ++i, advance()) state[at] = (state[at] ^ (mixed(at) * 1566083941)) - at;
    state[0] = 0x80000000;
  }

  std::vector<std::uint32_t> words;  // fewer than the state has
};

/// Salt seeds with the SHA-512 of the text, in hexadecimal, and Python reads that and its own hash as one number.
std::vector<std::uint32_t> seed_words(const Value& seed) {
  constexpr std::size_t random_seed_bytes = 32;
  const std::string text =
      hex_digest("sha512", seed.is_none() ? random_bytes(random_seed_bytes) : jinja::to_text(seed));
  const std::string digits = to_hex(text) + hex_digest("sha512", text);
  std::vector<std::uint32_t> words;
  for (std::size_t end = digits.size(); end > 0; end -= 8) words.push_back(*parse_int(digits.substr(end - 8, 8), 16));
  return words;
}

List sample(List pool, std::size_t count, const Value& seed) {
  if (count > pool.size()) throw Error("the sample is larger than the list, or negative");
  ArraySeed sequence{seed_words(seed)};
  std::mt19937 generator(sequence);
  const auto below = [&](std::size_t bound) {
    std::size_t number = bound;
    while (number >= bound) number = generator() >> (32 - std::bit_width(bound));
    return number;
  };
  // Python takes a few of many by drawing again after a repeat, and otherwise by shrinking the pool.
  const bool shrinks = pool.size() <= 21 + (count > 5 ? std::pow(4, std::ceil(std::log(count * 3) / std::log(4))) : 0);
  std::vector<bool> taken(pool.size());
  List chosen;
  while (chosen.size() < count) {
    const std::size_t index = below(pool.size());
    if (taken[index]) continue;
    chosen.push_back(pool[index]);
    taken[index] = !shrinks;
    if (!shrinks) continue;
    pool[index] = pool.back();
    pool.pop_back();
  }
  return chosen;
}

Value random_sample(Call& call) {
  const auto [values, size, seed] = call.bind({"value", "size", {"seed", {}}});
  return sample(jinja::items_of(values), jinja::int_of(size), seed);
}

Value random_shuffle(Call& call) {
  const auto [values, seed] = call.bind({"value", {"seed", {}}});
  return sample(jinja::items_of(values), jinja::length(values), seed);
}

/// `SeedAt` is the position of the seed among the arguments. Without one, each render gives another answer.
template <jinja::Native Filter, std::size_t SeedAt>
Value unless_seeded(Call& call) {
  const bool is_seeded = call.args.positional.size() > SeedAt || call.args.keywords.contains("seed");
  return is_seeded ? Filter(call) : ask_machine(call, Filter);
}

Value random_hash(Call& call) {
  const auto [size, algorithm] = call.bind({{"size", 9'999'999'999}, {"hash_type", {}}});
  if (jinja::int_of(size) < 0) throw Error("{}() needs a size that is not negative", call.name);
  const std::uint64_t number = jinja::random_below(static_cast<std::uint64_t>(size.as_int()) + 1);
  return hex_digest(algorithm.truthy() ? jinja::string_of(algorithm) : "md5", std::to_string(number));
}

Value random_text(Call& call) {
  const auto size = static_cast<std::size_t>(jinja::int_of(call.bind({{"size", 32}})[0]));
  jinja::check_text_size(size);
  return base64_encode(random_bytes(size)).substr(0, size);
}

Value random_mac(Call& call) {
  std::string address = jinja::to_text(call.bind({{"prefix", "AC:DE:48"}})[0]);
  for (const unsigned char byte : random_bytes(3)) address += fmt::format(":{:02X}", byte);
  return address;
}

}  // namespace

void add_random_filters(jinja::NativeTable& filters) {
  filters.add({
      {"gen_mac", from_machine<random_mac>},
      {"rand_str", from_machine<random_hash>},
      {"random_hash", from_machine<random_hash>},
      {"random_sample", unless_seeded<random_sample, 2>},
      {"random_shuffle", unless_seeded<random_shuffle, 1>},
      {"random_str", from_machine<random_text>},
  });
}

}  // namespace brine::render
