#include "ssh/supplier.h"

#include "base/data.h"
#include "base/error.h"
#include "git/view.h"
#include "modules/catalog.h"
#include "os/files.h"
#include "python/attachment.h"
#include "render/top_file.h"
#include "wire/names.h"

namespace brine::ssh {
namespace {

std::string environment_name(const Value& name) {
  std::string text = name.truthy() ? name.str() : "";
  if (!wire::is_valid_environment(text)) throw Error("'{}' cannot be the name of an environment", text);
  return text;
}

Value grains_of(const std::string& id, const Value& load) {
  Value grains = load["grains"];
  grains.edit_dict().set("id", id);
  return grains;
}

}  // namespace

Supplier::Supplier(const config::Config& config)
    : config_(config), files_(config), pillar_(config, modules::catalog()) {}

Value Supplier::answer(const std::string& id, const std::string& command, const Value& load) {
  if (command == "_fetch_files") return files_.fetch_files(load);
  if (command == "_serve_file") return files_.serve(load);
  if (command == "_file_list") return files_.list_files(load);
  if (command == "_dir_list") return files_.list_directories(load);
  if (command == "_file_list_emptydirs") return files_.list_empty_directories(load);
  if (command == "_symlink_list") return files_.list_symlinks(load);
  if (command == "_file_envs") return files_.environments(load);
  if (command == "_master_opts") return files_.master_settings(load);
  if (command == "_pillar") return compile_pillar(id, load);
  if (command == "_master_tops") return tops(id, load);
  throw Error("This needs a master ({}), and salt-ssh has none", command);
}

Value Supplier::compile_pillar(const std::string& id, const Value& load) {
  const Value& overrides = load["pillar_override"];
  PillarRequest request{.id = id,
                        .grains = grains_of(id, load),
                        .saltenv = environment_name(load["saltenv"]),
                        .pillarenv = environment_name(load["pillarenv"]),
                        .overrides = overrides.is_dict() && overrides.truthy() ? overrides : Value(),
                        .bypass_cache = load["clean_cache"].truthy(),
                        .external = load["ext"]};
  return files_.git().answer(load, [&](const auto& reading) {
    request.reading = reading;
    return pillar_.compile(request);
  });
}

Value Supplier::tops(const std::string& id, const Value& load) const {
  if (!config_.flag("master_tops")) return Dict();
  Context context(config_.with({{"id", id}}), {.registry = &modules::catalog()});
  context.set_grains(grains_of(id, load));
  const python::Attachment own_code(context, {.is_isolated = true});
  return render::external_tops(context);
}

bool Supplier::has_own_code() const {
  if (git::serves_states(config_)) {
    try {
      if (!render::open_tree(config_, render::Tree::states)->list_directories("base", "_").empty()) return true;
    } catch (const git::NeverFetched&) {
      return false;  // a job that needs the tree will say so
    }
  }
  for (const auto& [saltenv, roots] : config_.get("file_roots").as_dict()) {
    for (const std::string& root : to_strings(roots)) {
      if (!os::glob_paths(root + "/_*/").empty()) return true;
    }
  }
  return false;
}

}  // namespace brine::ssh
