#include "render/file_layers.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace brine::render {

Strings FileLayers::environments() {
  Strings names;
  std::set<std::string> seen;
  for (const auto& layer : layers_) {
    for (std::string& name : layer->environments()) {
      if (seen.insert(name).second) names.push_back(std::move(name));
    }
  }
  return names;
}

std::optional<std::string> FileLayers::fetch(const std::string& saltenv, const std::string& path) {
  for (const auto& layer : layers_) {
    if (auto found = layer->fetch(saltenv, path)) return found;
  }
  return std::nullopt;
}

std::optional<unsigned> FileLayers::mode(const std::string& saltenv, const std::string& path) {
  for (const auto& layer : layers_) {
    if (const auto found = layer->mode(saltenv, path)) return found;
  }
  return std::nullopt;
}

Strings FileLayers::list(Lister lister, const std::string& saltenv, const std::string& prefix) {
  Strings paths;
  for (const auto& layer : layers_) {
    for (std::string& path : (*layer.*lister)(saltenv, prefix)) paths.push_back(std::move(path));
  }
  paths = sorted(std::move(paths));
  paths.erase(std::unique(paths.begin(), paths.end()), paths.end());
  return paths;
}

Strings FileLayers::list_files(const std::string& saltenv, const std::string& prefix) {
  return list(&FileSource::list_files, saltenv, prefix);
}

Strings FileLayers::list_directories(const std::string& saltenv, const std::string& prefix) {
  return list(&FileSource::list_directories, saltenv, prefix);
}

Strings FileLayers::list_empty_directories(const std::string& saltenv, const std::string& prefix) {
  return list(&FileSource::list_empty_directories, saltenv, prefix);
}

Dict FileLayers::list_symlinks(const std::string& saltenv, const std::string& prefix) {
  Dict links;
  for (const auto& layer : layers_) {
    for (const auto& [path, target] : layer->list_symlinks(saltenv, prefix)) {
      if (links.find_entry(path) == nullptr) links.set(path, target);
    }
  }
  return links;
}

std::string FileLayers::name_of(const std::string& saltenv, const std::string& path, const std::string& local_path) {
  for (const auto& layer : layers_) {
    if (std::string name = layer->name_of(saltenv, path, local_path); !name.empty()) return name;
  }
  return "";
}

Dict FileLayers::master_settings() {
  Dict settings;
  for (const auto& layer : layers_) settings.update(layer->master_settings());
  return settings;
}

Dict FileLayers::fields_of_return() {
  Dict fields;
  for (const auto& layer : layers_) fields.update(layer->fields_of_return());
  return fields;
}

}  // namespace brine::render
