#include <yaml.h>

#include <algorithm>
#include <cmath>

#include "base/data.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/object.h"
#include "base/text.h"
#include "formats/limits.h"
#include "formats/yaml.h"
#include "formats/yaml_scalar.h"

namespace brine::formats {
namespace {

const yaml_char_t* characters(const char* text) { return reinterpret_cast<const yaml_char_t*>(text); }

/// YAML 1.1 needs a dot in every float.
std::string float_text(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number > 0 ? ".inf" : "-.inf";
  const std::string text = float_repr(number);
  return contains(text, ".") ? text : replace_all(text, "e", ".0e");
}

bool is_leaf(const Value& value) { return !value.is_sequence() && !value.is_dict() && !value.is_bytes(); }

class Writer {
 public:
  explicit Writer(const YamlStyle& style) : style_(style) {
    if (yaml_emitter_initialize(&emitter_) == 0) throw std::bad_alloc();
    yaml_emitter_set_output(&emitter_, &append, &text_);
    yaml_emitter_set_unicode(&emitter_, style.allow_unicode);
    yaml_emitter_set_indent(&emitter_, style.indent);
    yaml_emitter_set_width(&emitter_, style.width);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() { yaml_emitter_delete(&emitter_); }

  std::string document(const Value& value) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    node(value, 0);
    emit(yaml_document_end_event_initialize(&event_, 1));
    emit(yaml_stream_end_event_initialize(&event_));
    return std::move(text_);
  }

 private:
  static int append(void* text, unsigned char* data, std::size_t size) {
    static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(data), size);
    return 1;
  }

  void emit(int initialized) {
    if (initialized == 0) throw Error("cannot write text that is not UTF-8 as YAML");
    if (yaml_emitter_emit(&emitter_, &event_) == 0) {
      throw Error("cannot write YAML: {}", emitter_.problem ? emitter_.problem : "out of memory");
    }
  }

  void node(const Value& value, int depth) {
    check_written(text_.size(), depth);
    switch (value.kind()) {
      case Value::Kind::none:
        return scalar("null", true);
      case Value::Kind::boolean:
        return scalar(value.as_bool() ? "true" : "false", true);
      case Value::Kind::integer:
        return scalar(value.str(), true);
      case Value::Kind::real:
        return scalar(float_text(value.as_float()), true);
      case Value::Kind::string:
        return scalar(value.as_string(), !yaml_would_retype(value.as_string()));
      case Value::Kind::bytes:
        return binary(value.as_string());
      case Value::Kind::list:
      case Value::Kind::tuple:
        return sequence(value.as_list(), depth);
      case Value::Kind::dict:
        return mapping(value.as_dict(), depth);
      case Value::Kind::object:
        return node(value.as_object().to_data(), depth + 1);
    }
  }

  void scalar(const std::string& text, bool may_be_plain) {
    emit(yaml_scalar_event_initialize(&event_, nullptr, nullptr, characters(text.c_str()),
                                      static_cast<int>(text.size()), may_be_plain, 1, YAML_PLAIN_SCALAR_STYLE));
  }

  void binary(std::string_view data) {
    constexpr std::size_t bytes_per_line = 57;
    std::string text;
    for (std::size_t at = 0; at < data.size(); at += bytes_per_line) {
      text += base64_encode(data.substr(at, bytes_per_line)) + "\n";
    }
    emit(yaml_scalar_event_initialize(&event_, nullptr, characters("tag:yaml.org,2002:binary"),
                                      characters(text.c_str()), static_cast<int>(text.size()), 0, 0,
                                      YAML_LITERAL_SCALAR_STYLE));
  }

  bool flows(bool only_leaves) const {
    return style_.flow == YamlStyle::Flow::always || (style_.flow == YamlStyle::Flow::leaves && only_leaves);
  }

  void sequence(const List& items, int depth) {
    const bool flow = flows(std::all_of(items.begin(), items.end(), is_leaf));
    emit(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1,
                                              flow ? YAML_FLOW_SEQUENCE_STYLE : YAML_BLOCK_SEQUENCE_STYLE));
    for (const Value& item : items) node(item, depth + 1);
    emit(yaml_sequence_end_event_initialize(&event_));
  }

  void mapping(const Dict& entries, int depth) {
    const bool flow = flows(std::all_of(entries.begin(), entries.end(), [](const Dict::Entry& entry) {
      return is_leaf(entry.key) && is_leaf(entry.value);
    }));
    emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1,
                                             flow ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE));
    const auto write = [&](const Dict::Entry& entry) {
      node(entry.key, depth + 1);
      node(entry.value, depth + 1);
    };
    if (style_.sort_keys) {
      for (const Dict::Entry* entry : sorted_entries(entries)) write(*entry);
    } else {
      for (const Dict::Entry& entry : entries) write(entry);
    }
    emit(yaml_mapping_end_event_initialize(&event_));
  }

  const YamlStyle& style_;
  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string text_;
};

}  // namespace

std::string write_yaml(const Value& value, const YamlStyle& style) { return Writer(style).document(value); }

}  // namespace brine::formats
