#include "python/marshal.h"

#include <bit>

#include "base/error.h"
#include "base/object.h"
#include "base/text.h"
#include "jinja/big_integer.h"

namespace brine::python {
namespace {

/// A long integer is written in digits of 15 bits, the least first: five octal digits each.
constexpr std::size_t octal_digits_in_one = 5;

void check_depth(int depth) {
  if (depth > max_value_depth) throw Error("Data for Python or from it is nested more than {} deep", max_value_depth);
}

class Writer {
 public:
  explicit Writer(const Marshalling& how) : how_(how) {}

  std::string take() { return std::move(out_); }

  void add(const Value& value, int depth) {
    check_depth(depth);
    switch (value.kind()) {
      case Value::Kind::none:
        return out_.push_back('N');
      case Value::Kind::boolean:
        return out_.push_back(value.as_bool() ? 'T' : 'F');
      case Value::Kind::integer:
        return value.as_int() == static_cast<std::int32_t>(value.as_int()) ? add_head('i', value.as_int())
                                                                           : add_long(value);
      case Value::Kind::real:
        out_ += 'g';
        return add_number(std::bit_cast<std::uint64_t>(value.as_float()), 8);
      case Value::Kind::string:
      case Value::Kind::bytes:
        if (value.as_string().size() > INT32_MAX) throw Error("A text for Python is longer than 2 GiB");
        add_head(value.is_string() && is_utf8(value.as_string()) ? 'u' : 's', std::ssize(value.as_string()));
        out_ += value.as_string();
        return;
      case Value::Kind::list:
      case Value::Kind::tuple:
        add_head(value.is_list() ? '[' : '(', std::ssize(value.as_list()));
        for (const Value& item : value.as_list()) add(item, depth + 1);
        return;
      case Value::Kind::dict:
        out_ += '{';
        for (const auto& [key, item] : value.as_dict()) {
          add(key, depth + 1);
          add(item, depth + 1);
        }
        return out_.push_back('0');
      case Value::Kind::object:
        return add_object(value, depth);
    }
  }

 private:
  void add_number(std::uint64_t number, int bytes) {
    for (int byte = 0; byte < bytes; ++byte) out_ += static_cast<char>(number >> (8 * byte));
  }

  void add_head(char type, std::int64_t number) {
    out_ += type;
    add_number(static_cast<std::uint64_t>(number), 4);
  }

  void add_long(const Value& whole) {
    std::string octal = jinja::digits_of(whole, 8);
    const std::size_t count = (octal.size() + octal_digits_in_one - 1) / octal_digits_in_one;
    octal.insert(0, count * octal_digits_in_one - octal.size(), '0');
    add_head('l', static_cast<std::int64_t>(count) * (jinja::compare_wholes(whole, 0) < 0 ? -1 : 1));
    for (std::size_t digit = count; digit-- > 0;)
      add_number(*parse_int(octal.substr(digit * octal_digits_in_one, octal_digits_in_one), 8), 2);
  }

  void add_object(const Value& object, int depth) {
    if (jinja::is_big(object)) return add_long(object);
    const auto number = how_.number_of ? how_.number_of(object) : std::nullopt;
    if (!number) return add(object.as_object().to_data(), depth + 1);
    add_head('(', 2);
    out_ += '.';
    add(*number, depth + 1);
  }

  const Marshalling& how_;
  std::string out_;
};

class Reader {
 public:
  Reader(std::string_view data, const Marshalling& how, Pos pos) : rest_(data), how_(how), pos_(pos) {}

  Value read(int depth) {
    check_depth(depth);
    Value value = read_bare(depth);
    value.set_pos(pos_);
    return value;
  }

  bool is_at_end() const { return rest_.empty(); }

 private:
  std::string_view take(std::size_t count) {
    if (count > rest_.size()) throw Error("The data from Python is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  bool accept(char type) { return rest_.starts_with(type) && !take(1).empty(); }

  std::uint64_t take_number(int bytes) {
    std::uint64_t number = 0;
    int shift = 0;
    for (const unsigned char byte : take(bytes)) number |= std::uint64_t{byte} << std::exchange(shift, shift + 8);
    return number;
  }

  Value read_long() {
    const std::int64_t count = static_cast<std::int32_t>(take_number(4));
    std::string octal;
    for (std::int64_t place = 0; place < std::abs(count); ++place) {
      const std::string digit = fmt::format("{:05o}", take_number(2));
      if (digit.size() != octal_digits_in_one) throw Error("An integer from Python is malformed");
      octal.insert(0, digit);
    }
    return jinja::whole_from_digits((count < 0 ? "-0" : "0") + octal, 8).value();
  }

  Value read_sequence(char type, int depth) {
    std::uint64_t count = take_number(4);
    const bool is_object = type == '(' && count > 0 && how_.object_from && accept('.');
    List items;
    for (count -= is_object ? 1 : 0; count > 0; --count) items.push_back(read(depth + 1));
    return is_object ? how_.object_from(items) : type == '(' ? Value::tuple(std::move(items)) : Value(std::move(items));
  }

  Value read_dict(int depth) {
    Dict entries;
    while (!accept('0')) {
      Value key = read(depth + 1);
      entries.set(std::move(key), read(depth + 1));
    }
    return entries;
  }

  Value read_bare(int depth) {
    switch (const char type = take(1).front()) {
      case 'N':
        return {};
      case 'T':
      case 'F':
        return type == 'T';
      case 'i':
        return static_cast<std::int32_t>(take_number(4));
      case 'l':
        return read_long();
      case 'g':
        return std::bit_cast<double>(take_number(8));
      case 'u':
        return to_valid_utf8(take(take_number(4)));
      case 's':
        return Value::bytes(std::string(take(take_number(4))));
      case '(':
      case '[':
      case '<':  // a set
      case '>':
        return read_sequence(type, depth);
      case '{':
        return read_dict(depth);
      default:
        throw Error("Python sent a value that is not data, of the type '{}'", type);
    }
  }

  std::string_view rest_;
  const Marshalling& how_;
  Pos pos_;
};

}  // namespace

std::string write_marshal(const Value& value, const Marshalling& how) {
  Writer writer(how);
  writer.add(value, 0);
  return writer.take();
}

Value parse_marshal(std::string_view data, const Marshalling& how, Pos pos) {
  Reader reader(data, how, pos);
  Value value = reader.read(0);
  if (!reader.is_at_end()) throw Error("More follows the data from Python");
  return value;
}

}  // namespace brine::python
