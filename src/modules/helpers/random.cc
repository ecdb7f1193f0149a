#include <cstring>

#include "base/digest.h"
#include "base/text.h"
#include "function/registry.h"
#include "jinja/operators.h"
#include "render/python_random.h"

namespace brine::modules {
namespace {

struct TextArgs {
  std::int64_t length = 20;
  std::string characters;
  bool lowercase = true;
  bool uppercase = true;
  bool digits = true;
  bool punctuation = true;
  bool whitespace = false;
  bool printable = false;
};

std::u32string alphabet_of(const TextArgs& args) {
  const std::pair<bool, std::string_view> classes[] = {{args.lowercase, "abcdefghijklmnopqrstuvwxyz"},
                                                       {args.uppercase, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"},
                                                       {args.digits, "0123456789"},
                                                       {args.punctuation, R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)"},
                                                       {args.whitespace, ascii_whitespace}};
  std::string text = args.printable ? "" : args.characters;
  for (const auto& [is_wanted, members] : classes) {
    if (args.printable || (is_wanted && args.characters.empty())) text += members;
  }
  std::u32string alphabet;
  for (std::size_t offset = 0; offset < text.size();) alphabet += next_character(text, offset);
  return alphabet;
}

Value random_text(Context&, const TextArgs& args) {
  constexpr std::int64_t longest = 1 << 20;
  if (args.length < 0 || args.length > longest) throw Error("The length must be from 0 to {}", longest);
  const std::u32string alphabet = alphabet_of(args);
  if (alphabet.empty()) throw Error("No characters are left to choose from");
  // With 64 bits to a draw, the remainder favours no character measurably.
  const std::string draws = random_bytes(args.length * sizeof(std::uint64_t));
  std::string text;
  for (std::size_t offset = 0; offset < draws.size(); offset += sizeof(std::uint64_t)) {
    std::uint64_t draw = 0;
    std::memcpy(&draw, draws.data() + offset, sizeof draw);
    append_character(text, alphabet[draw % alphabet.size()]);
  }
  return text;
}

struct RandomArgs {
  std::string text;
  std::string algorithm = "sha512";
  std::string encoder = "base64";
  Value salt;
  std::optional<std::string> password;
  std::int64_t first = 1;
  std::int64_t last = 10;
  Value items;
  std::int64_t size = 0;
  Value seed;
};

using A = RandomArgs;

Value hash(Context&, const A& args) { return hex_digest(args.algorithm, args.text); }

Value encode(Context&, const A& args) {
  if (args.encoder != "base64") throw Error("The encoder must be base64, not '{}'", args.encoder);
  return base64_encode(args.text);
}

Value shadow_hash(Context& context, const A& args) {
  const Value password = args.password ? Value(*args.password) : random_text(context, {});
  return context.call("shadow.gen_password", {{password, args.salt, args.algorithm}});
}

std::int64_t pick(std::int64_t first, std::int64_t last, const Value& seed) {
  const auto count = static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(first) + 1;
  if (last < first || count == 0) throw Error("There is no range from {} to {} to pick from", first, last);
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(first) + render::PythonRandom(seed).below(count));
}

Value integer(Context&, const A& args) { return pick(args.first, args.last, args.seed); }

Value for_this_minion(Context& context, const A& args) {
  return pick(1, args.last, args.seed.is_none() ? context.grains()["id"] : args.seed) - 1;
}

Value sample(Context&, const A& args) {
  return render::seeded_sample(jinja::items_of(args.items), args.size, args.seed);
}

Value shuffle(Context&, const A& args) {
  return render::seeded_sample(jinja::items_of(args.items), jinja::length(args.items), args.seed);
}

}  // namespace

void declare_random(Module& module) {
  constexpr std::string_view seed_doc = "The same seed gives the same answer, as it does in Salt.";
  module.function("random.get_str", &random_text, "Return a random text that is fit for a password.")
      .optional("length", &TextArgs::length, "Its length.")
      .optional("chars", &TextArgs::characters, "The characters to use, in place of the classes.")
      .optional("lowercase", &TextArgs::lowercase, "Use small letters.")
      .optional("uppercase", &TextArgs::uppercase, "Use capitals.")
      .optional("digits", &TextArgs::digits, "Use digits.")
      .optional("punctuation", &TextArgs::punctuation, "Use punctuation.")
      .optional("whitespace", &TextArgs::whitespace, "Use white space.")
      .optional("printable", &TextArgs::printable, "Use all of these.")
      .example("salt '*' random.get_str 32 punctuation=False");
  module.function("random.hash", &hash, "Return the hash of a text.")
      .required("value", &A::text, "The text.")
      .optional("algorithm", &A::algorithm, "md5, sha256, sha512 or another.")
      .self_contained();
  module.function("random.str_encode", &encode, "Return a text in base64.")
      .required("value", &A::text, "The text.")
      .optional("encoder", &A::encoder, "Only base64.")
      .self_contained();
  module.function("random.shadow_hash", &shadow_hash, "Hash a password for /etc/shadow.")
      .optional("crypt_salt", &A::salt, "The salt; random by default.")
      .optional("password", &A::password, "The password; random by default.")
      .optional("algorithm", &A::algorithm, "md5, sha256 or sha512.");
  module.function("random.rand_int", &integer, "Return a random number.")
      .optional("start", &A::first, "The least.")
      .optional("end", &A::last, "The greatest.")
      .optional("seed", &A::seed, seed_doc);
  module.function("random.seed", &for_this_minion, "Return a number that is always the same for this minion.")
      .optional("range", &A::last, "It is less than this.")
      .optional("hash", &A::seed, "What decides it; the minion's id by default.")
      .self_contained()
      .example("salt '*' random.seed 60");
  module.function("random.sample", &sample, "Return some of a list.")
      .required("value", &A::items, "The list.")
      .required("size", &A::size, "How many.")
      .optional("seed", &A::seed, seed_doc);
  module.function("random.shuffle", &shuffle, "Return a list in another order.")
      .required("value", &A::items, "The list.")
      .optional("seed", &A::seed, seed_doc);
}

}  // namespace brine::modules
