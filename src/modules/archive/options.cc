// The command lines of tar and unzip, as far as they choose what is unpacked and how.

#include "base/error.h"
#include "base/text.h"
#include "modules/archive/unpack.h"

namespace brine::modules {
namespace {

/// These name a compression, which is recognised anyway, say what to print, or ask for what happens by default.
bool is_needless(const std::string& name) {
  return contains(
      split_words("--extract --get --auto-compress --gzip --gunzip --ungzip --bzip2 --xz --lzma --lzip --lzop "
                  "--zstd --uncompress --verbose --warning --totals --checkpoint --overwrite --same-owner "
                  "--preserve-permissions --same-permissions --wildcards --force-local"),
      name);
}

/// Takes letters such as "xzf". Those of tar and of unzip that mean different things touch only their own format.
bool take_letters(std::string_view letters, UnpackOptions& options) {
  constexpr std::string_view needless_letters = "-xvfzJZapq";
  for (const char letter : letters) {
    if (letter == 'j') {
      options.keep_zip_folders = false;
    } else if (letter == 'o') {
      options.keep_owners = false;
    } else if (letter == 'm') {
      options.keep_times = false;
    } else if (letter == 'k' || letter == 'n') {
      options.replace_files = false;
    } else if (needless_letters.find(letter) == std::string_view::npos) {
      return false;
    }
  }
  return true;
}

bool take_flag(const std::string& name, UnpackOptions& options) {
  if (!name.starts_with("--")) return take_letters(name, options);
  if (name == "--no-same-owner") {
    options.keep_owners = false;
  } else if (name == "--no-same-permissions") {
    options.apply_umask = true;
  } else if (name == "--numeric-owner") {
    options.numeric_owners = true;
  } else if (name == "--touch") {
    options.keep_times = false;
  } else if (name == "--skip-old-files" || name == "--keep-old-files") {
    options.replace_files = false;
  } else {
    return is_needless(name);
  }
  return true;
}

}  // namespace

void UnpackOptions::read_command_line(const std::string& options) {
  const Strings words = shell_split(options);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Strings parts = split(words[i], "=", 1);
    const std::string& name = parts.front();
    const auto value = [&] {
      if (parts.size() == 1 && i + 1 == words.size()) throw Error("The option {} needs a value", name);
      return parts.size() == 2 ? parts.back() : words[++i];
    };
    // tar takes any start of a long option that is not ambiguous.
    if (name.starts_with("--str") && std::string_view("--strip-components").starts_with(name)) {
      const std::int64_t count = parse_int(value()).value_or(-1);
      if (count < 0) throw Error("The option {} needs a value", name);
      strip_components = count;
    } else if (name == "--exclude") {
      excluded.emplace_back(rstrip(value(), "/"));
    } else if (name == "--use-compress-program" || name == "-I") {
      value();
    } else if (!take_flag(name, *this)) {
      throw Error("The archive option '{}' is not supported", words[i]);
    }
  }
}

Strings trimmed_names(Strings names, const Value& trim_output) {
  if (const std::size_t most = most_names(trim_output); most > 0 && names.size() > most) {
    names.resize(most);
    names.push_back(fmt::format("List trimmed after {} files.", most));
  }
  return names;
}

}  // namespace brine::modules
