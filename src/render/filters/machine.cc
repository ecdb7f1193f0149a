#include "base/text.h"
#include "jinja/operators.h"
#include "os/accounts.h"
#include "os/files.h"
#include "os/path.h"
#include "os/process.h"
#include "render/filters/library.h"

/// The filters that look at the machine which renders.
namespace brine::render {
namespace {

using jinja::Call;
using jinja::string_of;

Value hash_file(Call& call) {
  const auto [path, algorithm] = call.bind({"path", {"form", "sha256"}});
  return os::hash_file(string_of(path), string_of(algorithm));
}

Value is_empty_file(Call& call) {
  const std::string path = string_of(call.only());
  return os::exists(path) && os::status(path)->size == 0;
}

/// Text is UTF-8 without NUL. The sample may end in the middle of a character.
bool looks_like_text(const std::string& path) {
  constexpr std::size_t sample_size = 2048;
  std::string sample = os::read_range(path, 0, sample_size);
  if (sample.size() == sample_size) {
    while (!sample.empty() && (sample.back() & 0xC0) == 0x80) sample.pop_back();
    if (!sample.empty()) sample.pop_back();
  }
  return is_utf8(sample) && sample.find('\0') == std::string::npos;
}

template <bool Text>
Value is_file_of_kind(Call& call) {
  const std::string path = string_of(call.only());
  return os::is_file(path) && looks_like_text(path) == Text;
}

Value list_files(Call& call) {
  Strings paths = {string_of(call.only())};
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto status = i == 0 ? os::status(paths[i]) : os::link_status(paths[i]);
    if (!status || !status->is_directory()) continue;
    for (const std::string& name : os::list_directory(paths[i])) paths.push_back(os::join_path(paths[i], name));
  }
  return sorted(std::move(paths));
}

Value find_program(Call& call) {
  const Value name = call.only();
  const auto path = name.truthy() ? os::which(string_of(name)) : std::nullopt;
  return path ? Value(*path) : Value();
}

Value user_id(Call& call) {
  const Value name = call.only();
  if (name.is_none()) return os::current_uid();
  const auto user = os::find_user(string_of(name));
  return user ? Value(user->uid) : Value();
}

}  // namespace

void add_machine_filters(jinja::NativeTable& filters) {
  filters.add({
      {"file_hashsum", from_machine<hash_file>},
      {"get_uid", from_machine<user_id>},
      {"is_bin_file", from_machine<is_file_of_kind<false>>},
      {"is_binary_file", from_machine<is_file_of_kind<false>>},
      {"is_empty", from_machine<is_empty_file>},
      {"is_empty_file", from_machine<is_empty_file>},
      {"is_text_file", from_machine<is_file_of_kind<true>>},
      {"list_files", from_machine<list_files>},
      {"which", from_machine<find_program>},
  });
}

}  // namespace brine::render
