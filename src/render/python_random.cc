#include "render/python_random.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "jinja/print.h"

namespace brine::render {
namespace {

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
    for (std::uint32_t i = 0; i < std::max<std::size_t>(size, words.size()); ++i, advance()) {
      const std::uint32_t word = i % words.size();
      state[at] = (state[at] ^ (mixed(at) * 1664525)) + words[word] + word;
    }
    for (std::uint32_t i = 1; i < size; ++i, advance()) state[at] = (state[at] ^ (mixed(at) * 1566083941)) - at;
    state[0] = 0x80000000;
  }

  std::vector<std::uint32_t> words;
};

/// The seed as one number, in hexadecimal. Python reads a text and its SHA-512 as one.
std::string seed_digits(const Value& seed) {
  constexpr std::size_t random_seed_bytes = 32;
  if (seed.is_none()) return to_hex(random_bytes(random_seed_bytes));
  if (seed.is_int() || seed.is_bool()) return std::string(lstrip(fmt::format("{:x}", seed.as_int()), "-"));
  return to_hex(seed.as_string()) + hex_digest("sha512", seed.as_string());
}

}  // namespace

PythonRandom::PythonRandom(const Value& seed) {
  constexpr std::size_t word_digits = 8;
  const std::string digits = seed_digits(seed);
  ArraySeed sequence;
  for (std::string_view rest = digits; !rest.empty();) {
    const std::size_t start = rest.size() - std::min(rest.size(), word_digits);
    sequence.words.push_back(*parse_int(rest.substr(start), 16));
    rest = rest.substr(0, start);
  }
  generator_.seed(sequence);
}

std::uint64_t PythonRandom::below(std::uint64_t bound) {
  constexpr int word_bits = 32;
  const int bits = static_cast<int>(std::bit_width(bound));
  std::uint64_t number = bound;
  while (number >= bound) {
    number = 0;
    for (int done = 0; done < bits; done += word_bits)
      number |= std::uint64_t{generator_()} >> std::max(0, word_bits - (bits - done)) << done;
  }
  return number;
}

List seeded_sample(List pool, std::size_t count, const Value& seed) {
  if (count > pool.size()) throw Error("the sample is larger than the list, or negative");
  PythonRandom random(seed.is_none() ? seed : hex_digest("sha512", jinja::to_text(seed)));
  // Python takes a few of many by drawing again after a repeat, and otherwise by shrinking the pool.
  const bool shrinks = pool.size() <= 21 + (count > 5 ? std::pow(4, std::ceil(std::log(count * 3) / std::log(4))) : 0);
  std::vector<bool> taken(pool.size());
  List chosen;
  while (chosen.size() < count) {
    const std::size_t index = random.below(pool.size());
    if (taken[index]) continue;
    chosen.push_back(pool[index]);
    taken[index] = !shrinks;
    if (!shrinks) continue;
    pool[index] = pool.back();
    pool.pop_back();
  }
  return chosen;
}

}  // namespace brine::render
