#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "jinja/builtins.h"
#include "jinja/limits.h"
#include "jinja/operators.h"
#include "jinja/print.h"
#include "render/filters/library.h"
#include "render/python_random.h"

namespace brine::render {
namespace {

using jinja::Call;

Value random_sample(Call& call) {
  const auto [values, size, seed] = call.bind({"value", "size", {"seed", {}}});
  return seeded_sample(jinja::items_of(values), jinja::int_of(size), seed);
}

Value random_shuffle(Call& call) {
  const auto [values, seed] = call.bind({"value", {"seed", {}}});
  return seeded_sample(jinja::items_of(values), jinja::length(values), seed);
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
