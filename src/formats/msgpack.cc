#include "formats/msgpack.h"

#define MSGPACK_NO_BOOST
#include <msgpack/null_visitor.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>

#include "base/error.h"
#include "base/object.h"

namespace brine::formats {
namespace {

constexpr char date_extension = 78;

/// Salt packs a date as 20240131T23:59:59.000000.
Value date_text(std::string_view packed) {
  constexpr std::size_t day_length = 8;
  if (packed.size() < day_length) return Value::text_or_bytes(std::string(packed));
  return Value::text_or_bytes(fmt::format("{}-{}-{}", packed.substr(0, 4), packed.substr(4, 2), packed.substr(6)));
}

/// Builds a Value from the parser's events. It never reserves what a header merely declares.
class Builder : public msgpack::null_visitor {
 public:
  Builder(MsgpackDialect dialect, std::size_t max_values) : dialect_(dialect), values_left_(max_values) {}

  Value take() { return std::move(last_); }

  bool visit_nil() { return accept({}); }
  bool visit_boolean(bool flag) { return accept(flag); }
  bool visit_positive_integer(std::uint64_t number) {
    return accept(number > INT64_MAX ? Value(std::to_string(number)) : Value(number));
  }
  bool visit_negative_integer(std::int64_t number) { return accept(number); }
  bool visit_float32(float number) { return accept(static_cast<double>(number)); }
  bool visit_float64(double number) { return accept(number); }
  bool visit_str(const char* data, std::uint32_t size) { return accept(Value::text_or_bytes({data, size})); }
  bool visit_bin(const char* data, std::uint32_t size) {
    return dialect_ == MsgpackDialect::raw ? visit_str(data, size) : accept(Value::bytes({data, size}));
  }
  bool visit_ext(const char* data, std::uint32_t size) {
    if (size == 0) throw Error("Bad msgpack: an extension is too long");
    const std::string_view payload(data + 1, size - 1);
    return accept(data[0] == date_extension ? date_text(payload) : Value::bytes(std::string(payload)));
  }

  bool start_array(std::uint32_t /*size*/) { return open(List()); }
  bool end_array_item() {
    open_.back().container.edit_list().push_back(std::move(last_));
    return true;
  }
  bool end_array() { return close(); }

  bool start_map(std::uint32_t /*size*/) { return open(Dict()); }
  bool end_map_key() {
    open_.back().key = last_.is_list() ? Value::tuple(last_.as_list()) : std::move(last_);
    return true;
  }
  bool end_map_value() {
    open_.back().container.edit_dict().set(std::move(open_.back().key), std::move(last_));
    return true;
  }
  bool end_map() { return close(); }

 private:
  struct Open {
    Value container;
    Value key;
  };

  bool accept(Value value) {
    if (values_left_-- == 0) throw Error("Bad msgpack: it holds too many values");
    last_ = std::move(value);
    return true;
  }

  bool open(Value container) {
    if (open_.size() >= max_value_depth) throw Error("Bad msgpack: nested more than {} deep", max_value_depth);
    open_.push_back({std::move(container), {}});
    return true;
  }

  bool close() {
    Value container = std::move(open_.back().container);
    open_.pop_back();
    return accept(std::move(container));
  }

  MsgpackDialect dialect_;
  std::size_t values_left_;
  std::vector<Open> open_;
  Value last_;
};

class Writer {
 public:
  explicit Writer(MsgpackDialect dialect) : dialect_(dialect) {}

  std::string take() { return std::move(packed_); }
  /// The packer's sink.
  void write(const char* data, std::size_t size) { packed_.append(data, size); }

  void add(const Value& value, int depth) {
    if (depth > max_value_depth) throw Error("Cannot write msgpack: nested more than {} deep", max_value_depth);
    switch (value.kind()) {
      case Value::Kind::none:
        packer_.pack_nil();
        break;
      case Value::Kind::boolean:
        value.as_bool() ? packer_.pack_true() : packer_.pack_false();
        break;
      case Value::Kind::integer:
        packer_.pack_int64(value.as_int());
        break;
      case Value::Kind::real:
        add_float(value.as_float());
        break;
      case Value::Kind::string:
      case Value::Kind::bytes:
        add_string(value);
        break;
      case Value::Kind::list:
      case Value::Kind::tuple:
        packer_.pack_array(static_cast<std::uint32_t>(value.as_list().size()));
        for (const Value& item : value.as_list()) add(item, depth + 1);
        break;
      case Value::Kind::dict:
        packer_.pack_map(static_cast<std::uint32_t>(value.as_dict().size()));
        for (const auto& [key, item] : value.as_dict()) {
          add(key, depth + 1);
          add(item, depth + 1);
        }
        break;
      case Value::Kind::object:
        add(value.as_object().to_data(), depth + 1);
        break;
    }
  }

 private:
  /// The library would write 2.0 as the integer 2.
  void add_float(double number) {
    constexpr char float64_marker = '\xcb';
    const std::uint64_t bits = htobe64(__builtin_bit_cast(std::uint64_t, number));
    packed_ += float64_marker;
    write(reinterpret_cast<const char*>(&bits), sizeof bits);
  }

  void add_string(const Value& value) {
    const std::string& data = value.as_string();
    if (data.size() > UINT32_MAX) throw Error("Cannot write msgpack: a string is longer than 4 GiB");
    const auto size = static_cast<std::uint32_t>(data.size());
    if (dialect_ == MsgpackDialect::raw) {
      packer_.pack_v4raw(size);
    } else if (value.is_bytes()) {
      packer_.pack_bin(size);
    } else {
      packer_.pack_str(size);
    }
    packed_ += data;
  }

  MsgpackDialect dialect_;
  std::string packed_;
  msgpack::packer<Writer> packer_{*this};
};

}  // namespace

Value parse_msgpack(std::string_view data, MsgpackDialect dialect, std::size_t max_values) {
  Builder builder(dialect, max_values);
  std::size_t offset = 0;
  if (!msgpack::parse(data.data(), data.size(), offset, builder)) throw Error("Bad msgpack: malformed or truncated");
  if (offset != data.size()) throw Error("Bad msgpack: more data follows the value");
  return builder.take();
}

std::string write_msgpack(const Value& value, MsgpackDialect dialect) {
  Writer writer(dialect);
  writer.add(value, 0);
  return writer.take();
}

}  // namespace brine::formats
