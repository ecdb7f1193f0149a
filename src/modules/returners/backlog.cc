#include "modules/returners/backlog.h"

#include <algorithm>
#include <cctype>

#include "base/digest.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/msgpack.h"
#include "modules/returners/returners.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::returners {
namespace {

constexpr std::size_t max_files = 10'000;
constexpr std::uint64_t max_bytes = std::uint64_t{256} << 20;
constexpr std::string_view file_suffix = ".calls";

std::string root_folder(const config::Config& config) { return os::join_path(config.text("cachedir"), "returners"); }

/// Oldest first.
Strings files_in(const std::string& folder) {
  Strings paths;
  for (const std::string& name : os::list_directory(folder)) {
    if (name.ends_with(file_suffix) && !name.starts_with('.')) paths.push_back(os::join_path(folder, name));
  }
  return paths;
}

/// The master's store or the minion's spool has the same data durably, and a job does not wait for the disk twice.
void write_calls(const std::string& path, const List& calls) {
  os::AtomicFile file(path, {.mode = 0600});
  file.write(formats::write_msgpack(calls, formats::MsgpackDialect::typed));
  file.commit(false);
}

}  // namespace

Backlog::Backlog(const config::Config& config, std::string returner)
    : returner_(std::move(returner)), folder_(os::join_path(root_folder(config), returner_)) {
  const auto is_of_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (returner_.empty() || !std::ranges::all_of(returner_, is_of_name))
    throw Error("'{}' is not the name of a returner", returner_);
}

Strings Backlog::waiting(const config::Config& config) {
  Strings names = os::list_directory(root_folder(config));
  std::erase_if(names,
                [&](const std::string& name) { return files_in(os::join_path(root_folder(config), name)).empty(); });
  return names;
}

void Backlog::add(const std::vector<Call>& calls) const {
  List packed;
  for (const Call& each : calls) packed.emplace_back(List{each.function, each.arguments});
  os::make_directories(folder_, {.mode = 0700});
  const std::string time = os::format_time(os::unix_time(), "%Y%m%d%H%M%S%f", os::Zone::utc);
  write_calls(fmt::format("{}/{}-{}{}", folder_, time, to_hex(random_bytes(4)), file_suffix), packed);
}

/// Removes the oldest files, as far as the limits ask, and lists the rest.
Strings Backlog::oldest_that_fit() const {
  Strings paths = files_in(folder_);
  std::size_t kept = 0;
  for (std::uint64_t bytes = 0; kept < std::min(paths.size(), max_files) && bytes < max_bytes; ++kept)
    bytes += os::status(paths[paths.size() - 1 - kept]).value_or(os::FileStatus()).size;
  const auto dropped = static_cast<std::ptrdiff_t>(paths.size() - kept);
  if (dropped > 0)
    log::error("Too much waits for the returner '{}'; the oldest {} files are dropped", returner_, dropped);
  std::for_each(paths.begin(), paths.begin() + dropped, &os::remove_file);
  paths.erase(paths.begin(), paths.begin() + dropped);
  return paths;
}

bool Backlog::deliver(Context& context, const std::function<void()>& before_call) const {
  for (Strings paths = oldest_that_fit(); !paths.empty(); paths = oldest_that_fit()) {
    for (const std::string& path : paths) {
      if (!deliver_file(context, path, before_call)) return false;
      os::remove_file(path);
    }
  }
  return true;
}

bool Backlog::deliver_file(Context& context, const std::string& path, const std::function<void()>& before_call) const {
  const std::string packed = os::read_file(path);
  List calls;
  try {
    calls = formats::parse_msgpack(packed, formats::MsgpackDialect::typed).as_list();
  } catch (const Error& error) {
    log::error("{} is damaged, and is removed: {}", path, error.message());
  }
  for (auto next = calls.begin(); next != calls.end(); ++next) {
    std::string subject;
    try {
      const List& arguments = next->as_list().at(1).as_list();
      if (const Value& jid = arguments.at(0)["jid"]; jid.truthy()) subject = " for job " + jid.str();
      if (before_call) before_call();
      call(context, returner_, next->as_list()[0].str(), arguments);
    } catch (const Unreachable& error) {
      log::warning("The returner '{}' is down, and what is for it waits: {}", returner_, error.message());
      if (next != calls.begin()) write_calls(path, List(next, calls.end()));
      return false;
    } catch (const std::exception& error) {
      log::error("The returner '{}' failed{}: {}", returner_, subject, describe(error));
    }
  }
  return true;
}

}  // namespace brine::returners
