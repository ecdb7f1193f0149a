#include "inspect/fleet.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/yaml.h"
#include "os/files.h"

namespace brine::inspect {

Fleet read_fleet(const std::string& path) {
  const auto source = register_source(path, decode_text(os::read_file(path), path));
  const SourceMap origin = SourceMap::identity(*source);
  // JSON is not quite YAML 1.1: they differ over 1e5 and over escapes beyond U+FFFF.
  const bool is_json = lstrip(source->text).starts_with('{') && lstrip(lstrip(source->text).substr(1)).starts_with('"');
  const Value data = is_json ? formats::parse_json(source->text, origin) : formats::parse_yaml(source->text, origin);
  if (!data.is_dict() || !data.truthy()) throw Error(data.pos(), "{} must map each minion's id to its grains", path);
  Fleet fleet;
  for (const auto& [id, grains] : data.as_dict()) {
    if (!id.is_string()) throw Error(id.pos(), "YAML reads this id as the {} {}; put it in quotes", id.type_name(), id);
    if (grains.is_string() && grains.as_string().starts_with("Minion did not return")) {
      log::warning("{} is left out: {} says that it did not return", id, path);
      continue;
    }
    if (!grains.is_dict() && !grains.is_none()) throw Error(grains.pos(), "the grains of '{}' must be a map", id);
    // salt-call prints its answer under "local", whatever the minion is called.
    const bool is_of_salt_call = id == "local" && data.as_dict().size() == 1 && grains["id"].is_string();
    fleet.push_back({(is_of_salt_call ? grains["id"] : id).as_string(), grains.is_none() ? Dict() : grains.as_dict()});
    if (!fleet.back().grains.as_dict().contains("id")) fleet.back().grains.edit_dict().set("id", id);
  }
  if (fleet.empty()) throw Error("{} has the grains of no minion", path);
  std::sort(fleet.begin(), fleet.end(), [](const Minion& left, const Minion& right) { return left.id < right.id; });
  return fleet;
}

const Minion& find_minion(const Fleet& fleet, const std::string& id) {
  Strings known;
  for (const Minion& minion : fleet) {
    if (minion.id == id) return minion;
    known.push_back(minion.id);
  }
  throw Error("the fleet has no minion '{}'", id).suggest(id, known);
}

void for_each_minion(const Fleet& fleet, const Progress& progress, const std::function<bool(const Minion&)>& work) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::size_t done = 0;
  std::size_t failed = 0;
  std::exception_ptr failure;
  const auto run = [&] {
    try {
      for (std::size_t index = next++; index < fleet.size(); index = next++) {
        const bool is_well = work(fleet[index]);
        const std::lock_guard lock(mutex);
        if (!is_well) ++failed;
        if (progress) progress(++done, failed, fleet.size());
      }
    } catch (...) {
      next = fleet.size();
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  std::vector<std::thread> helpers;
  while (helpers.size() + 1 < std::min<std::size_t>(std::thread::hardware_concurrency(), fleet.size()))
    helpers.emplace_back(run);
  run();
  for (std::thread& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace brine::inspect
