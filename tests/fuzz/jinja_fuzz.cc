#include <cstddef>
#include <cstdint>

#include "base/error.h"
#include "base/text.h"
#include "formats/yaml.h"
#include "jinja/library.h"
#include "jinja/objects.h"
#include "jinja/template.h"

namespace brine::jinja {
namespace {

/// Form feeds part the input into the templates "0", "1" and so on. Its size picks the options.
class InputHost : public Host {
 public:
  explicit InputHost(std::string_view input) : files_(split(input, "\f")) {
    if (input.size() % 4 == 0) {
      syntax_ = {.line_statement_prefix = "%", .line_comment_prefix = "##", .trim_blocks = true, .lstrip_blocks = true};
    }
  }

  std::optional<Loaded> load(const std::string& name, const Source& /*from*/) override {
    static const Library library;
    const auto index = static_cast<std::size_t>(parse_int(name).value_or(-1));
    if (index >= files_.size()) return std::nullopt;
    return Loaded{parse(register_source(name, files_[index]), syntax_, library)};
  }

  std::optional<Value> global(std::string_view name) override {
    return globals_.contains(name) ? std::optional(globals_.get(name)) : std::nullopt;
  }

 private:
  Strings files_;
  Syntax syntax_;
  Dict globals_{{"s", "a b,é\n"}, {"l", List{2, 1.5, "x"}}, {"d", Dict{{"k", List{1}}}}, {"u", make_object<Unknown>()}};
};

void try_input(std::string_view input) {
  constexpr Limits small{.text_bytes = 1U << 14U, .list_items = 500, .time = std::chrono::milliseconds(200)};
  InputHost host(input);
  try {
    const Output output =
        render(host.load("0", {})->parsed, host,
               {.strict_undefined = input.size() % 3 != 0, .report_decisions = true, .limits = small});
    formats::parse_yaml(output.text, output.origin);
  } catch (const Error& error) {
    error.report();
  }
}

}  // namespace
}  // namespace brine::jinja

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  brine::jinja::try_input({reinterpret_cast<const char*>(data), size});
  return 0;
}
