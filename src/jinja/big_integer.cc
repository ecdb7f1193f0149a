#include "jinja/big_integer.h"

#include <openssl/bn.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "base/error.h"
#include "base/object.h"
#include "base/openssl.h"
#include "base/text.h"

namespace brine::jinja {
namespace {

BRINE_FROM_OPENSSL(BN_CTX_free);
BRINE_FROM_OPENSSL(BN_CTX_new);
BRINE_FROM_OPENSSL(BN_add);
BRINE_FROM_OPENSSL(BN_add_word);
BRINE_FROM_OPENSSL(BN_cmp);
BRINE_FROM_OPENSSL(BN_dec2bn);
BRINE_FROM_OPENSSL(BN_div);
BRINE_FROM_OPENSSL(BN_div_word);
BRINE_FROM_OPENSSL(BN_dup);
BRINE_FROM_OPENSSL(BN_exp);
BRINE_FROM_OPENSSL(BN_free);
BRINE_FROM_OPENSSL(BN_is_negative);
BRINE_FROM_OPENSSL(BN_is_zero);
BRINE_FROM_OPENSSL(BN_mul);
BRINE_FROM_OPENSSL(BN_mul_word);
BRINE_FROM_OPENSSL(BN_new);
BRINE_FROM_OPENSSL(BN_num_bits);
BRINE_FROM_OPENSSL(BN_set_negative);
BRINE_FROM_OPENSSL(BN_sub);
BRINE_FROM_OPENSSL(BN_sub_word);

constexpr int max_bits = 4096;
constexpr std::string_view digit_characters = "0123456789abcdefghijklmnopqrstuvwxyz";

using Number = std::unique_ptr<BIGNUM, void (*)(BIGNUM*)>;

void require(bool succeeded) {
  if (!succeeded) throw std::bad_alloc();
}

Number owned(BIGNUM* number) {
  require(number != nullptr);
  return {number, BN_free};
}

void check_bits(double bits) {
  if (bits > max_bits) throw Error("the template makes an integer of more than {} bits", max_bits);
}

std::string magnitude_text(const BIGNUM* number, int base) {
  const Number rest = owned(BN_dup(number));
  std::string reversed;
  do {
    reversed += digit_characters[BN_div_word(rest.get(), base)];
  } while (BN_is_zero(rest.get()) == 0);
  return {reversed.rbegin(), reversed.rend()};
}

class BigInteger final : public Object {
 public:
  explicit BigInteger(Number big) : number(std::move(big)) {}

  std::string_view type_name() const override { return "int"; }
  std::string repr() const override {
    return (BN_is_negative(number.get()) ? "-" : "") + magnitude_text(number.get(), 10);
  }
  std::size_t hash() const override { return std::hash<std::string>{}(repr()); }
  Value to_data() const override { return repr(); }

  bool equals(const Value& other) const override {
    const auto* big = object_cast<BigInteger>(other);
    return big && BN_cmp(number.get(), big->number.get()) == 0;
  }

  Number number;
};

Number number_from(const Value& whole) {
  if (const auto* big = object_cast<BigInteger>(whole)) return owned(BN_dup(big->number.get()));
  BIGNUM* number = nullptr;
  BN_dec2bn(&number, std::to_string(whole.as_int()).c_str());
  return owned(number);
}

Value value_from(Number number) {
  check_bits(BN_num_bits(number.get()));
  Value big = make_object<BigInteger>(std::move(number));
  const auto small = parse_int(big.str());
  return small ? Value(*small) : big;
}

}  // namespace

bool is_big(const Value& value) { return object_cast<BigInteger>(value) != nullptr; }

std::optional<Value> whole_from_digits(std::string_view digits, int base) {
  if (const auto small = parse_int(digits, base)) return *small;
  const bool is_negative = digits.starts_with('-');
  const std::string text = to_lower(digits.substr(is_negative ? 1 : 0));
  if (text.empty() || text.find_first_not_of(digit_characters.substr(0, base)) != std::string::npos)
    return std::nullopt;
  Number number = owned(BN_new());
  for (const char digit : text) {
    check_bits(BN_num_bits(number.get()));
    require(BN_mul_word(number.get(), base) != 0 && BN_add_word(number.get(), digit_characters.find(digit)) != 0);
  }
  BN_set_negative(number.get(), is_negative);
  return value_from(std::move(number));
}

std::string digits_of(const Value& whole, int base) {
  if (const auto* big = object_cast<BigInteger>(whole)) return magnitude_text(big->number.get(), base);
  std::array<char, 65> text{};  // a sign and 64 binary digits
  char* const end = std::to_chars(text.begin(), text.end(), whole.as_int(), base).ptr;
  return {text.begin() + (whole.as_int() < 0 ? 1 : 0), end};
}

Value calculate_wholes(Operator op, const Value& left, const Value& right) {
  const std::unique_ptr<BN_CTX, void (*)(BN_CTX*)> scratch(BN_CTX_new(), BN_CTX_free);
  require(scratch != nullptr);
  const Number a = number_from(left);
  const Number b = number_from(right);
  Number result = owned(BN_new());
  if (op == Operator::add || op == Operator::subtract) {
    require((op == Operator::add ? BN_add : BN_sub)(result.get(), a.get(), b.get()) != 0);
  } else if (op == Operator::multiply) {
    require(BN_mul(result.get(), a.get(), b.get(), scratch.get()) != 0);
  } else if (op == Operator::power) {
    check_bits(std::max(BN_num_bits(a.get()) - 1, 0) * number_of(right));
    require(BN_exp(result.get(), a.get(), b.get(), scratch.get()) != 0);
  } else {
    Number remainder = owned(BN_new());
    require(BN_div(result.get(), remainder.get(), a.get(), b.get(), scratch.get()) != 0);
    // Python rounds a quotient down, and OpenSSL towards zero.
    if (BN_is_zero(remainder.get()) == 0 && BN_is_negative(a.get()) != BN_is_negative(b.get())) {
      require(BN_sub_word(result.get(), 1) != 0 && BN_add(remainder.get(), remainder.get(), b.get()) != 0);
    }
    if (op == Operator::modulo) result = std::move(remainder);
  }
  return value_from(std::move(result));
}

int compare_wholes(const Value& left, const Value& right) {
  return BN_cmp(number_from(left).get(), number_from(right).get());
}

}  // namespace brine::jinja
