#include "modules/docker/images.h"

#include <utility>

#include "base/data.h"
#include "base/text.h"
#include "function/registry.h"
#include "modules/shared/source.h"
#include "modules/shared/tool.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/path.h"
#include "os/write.h"

namespace brine::modules {
namespace docker {
namespace {

struct ImageArgs {
  std::string name{};
  Strings names{};
  std::string path{};
  std::string repository{};
  std::string tag{};
  std::string build{};
  std::string load{};
  std::string dockerfile{};
  std::string function{};
  Dict buildargs{};
  Dict build_options{};
  bool cache = true;
  bool remove_intermediates = true;
  bool force = false;
  bool prune = true;
  bool all = false;
  bool verbose = false;
  std::int64_t client_timeout = default_client_timeout;
};

using A = ImageArgs;

std::string short_id(const Value& id) { return replace_all(id.str(), "sha256:", "").substr(0, 12); }
std::optional<Value> find_image(Context& context, const std::string& name) {
  return Engine(context).find(image_path(name, "json"));
}
Value inspect(Context& context, const A& args) { return Engine(context).get(image_path(args.name, "json")); }

/// Without a tag, the engine would pull every one.
std::string with_tag(const std::string& image) {
  return contains(split(image, "/").back(), ":") ? image : image + ":latest";
}

Strings tags_of(const Value& image) {
  Strings tags = to_strings(image["RepoTags"]);
  std::erase(tags, "<none>:<none>");
  return tags;
}

std::string human_size(double size) {
  constexpr double step = 1024;
  if (size < step) return fmt::format("{} bytes", size);
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    if ((size /= step) < step) return fmt::format("{:.1f} {}", size, unit);
  }
  return fmt::format("{:.1f} TiB", size / step);
}

Value images(Context& context, const A& args) {
  Dict listed;
  for (auto& [id, image] : by_id(Engine(context).get("/images/json", {{"all", args.all}}).as_list())) {
    if (!args.all && tags_of(image).empty()) continue;
    for (const std::string size : {"Size", "VirtualSize"}) {
      if (image[size].is_number()) image.edit_dict().set(size + "_Human", human_size(image[size].as_float()));
    }
    if (args.verbose) image.edit_dict().set("Info", Engine(context).get(image_path(id.str(), "json")));
    listed.set(id, image);
  }
  return listed;
}

Strings all_ids(Context& context) { return images(context, {.all = true}).as_dict().key_names(); }

Value list_tags(Context& context, const NoArgs&) {
  Strings tags;
  const Value listed = images(context, {});
  for (const auto& [id, image] : listed.as_dict()) extend(tags, tags_of(image));
  return sorted(tags);
}

Strings without(Strings items, const Strings& others) {
  std::erase_if(items, [&](const std::string& item) { return contains(others, item); });
  return items;
}

Value resolve_id(Context& context, const A& args) {
  const auto image = find_image(context, args.name);
  return image ? (*image)["Id"] : Value(false);
}

Value resolve_tag(Context& context, const A& args) {
  const auto image = find_image(context, args.name);
  if (!image) return false;
  const Strings tags = tags_of(*image).empty() ? Strings{(*image)["Id"].str()} : tags_of(*image);
  return args.all ? Value(tags) : Value(tags.front());
}

Value pull(Context& context, const A& args) { return pull_image(context, args.name, args.client_timeout); }

Value push(Context& context, const A& args) {
  const double started = os::monotonic_time();
  const std::string image = with_tag(args.name);
  const std::size_t colon = image.rfind(':');
  Dict layers;
  for (const Value& event : Engine(context, args.client_timeout)
                                .follow(image_path(image.substr(0, colon), "push"), {{"tag", image.substr(colon + 1)}},
                                        {.headers = registry_credentials(image)})) {
    if (event["status"] != Value("Pushed") && event["status"] != Value("Layer already exists")) continue;
    const char* kind = event["status"] == Value("Pushed") ? "Pushed" : "Already_Pushed";
    merge_into(layers, {{kind, List{event["id"]}}}, true);
  }
  return Dict{{"Time_Elapsed", os::monotonic_time() - started}, {"retcode", 0}, {"Layers", layers}};
}

std::string tag_or_latest(const A& args) { return args.tag.empty() ? "latest" : args.tag; }

Value tag(Context& context, const A& args) {
  Engine(context).post(image_path(args.name, "tag"), {{"repo", args.repository}, {"tag", tag_or_latest(args)}});
  return true;
}

/// Empty when the result is not to be tagged.
std::string target_of(const A& args) {
  if (args.repository.empty() != args.tag.empty()) throw Error("If tagging, both a repository and tag are required");
  return args.tag.empty() ? "" : args.repository + ":" + args.tag;
}

os::HttpRequest upload_of(Context& context, const std::string& source) {
  return {.body_file = fetch_source(context, {.url = source, .skip_verify = true})};
}

Value import_image(Context& context, const A& args) {
  const double started = os::monotonic_time();
  const List events =
      Engine(context, 0)
          .follow("/images/create", {{"fromSrc", "-"}, {"repo", args.repository}, {"tag", tag_or_latest(args)}},
                  upload_of(context, args.path));
  if (events.empty()) throw Error("Import failed for {}", without_credentials(args.path));
  return Dict{{"Time_Elapsed", os::monotonic_time() - started},
              {"Image", args.repository + ":" + tag_or_latest(args)},
              {"Id", events.back()["status"]}};
}

Value load(Context& context, const A& args) {
  const std::string target = target_of(args);
  const double started = os::monotonic_time();
  const Strings before = all_ids(context);
  Dict loaded;  // a name for each image, by id
  for (const Value& event :
       Engine(context, 0).follow("/images/load", {{"quiet", true}}, upload_of(context, args.path))) {
    if (!event["stream"].str().starts_with("Loaded image")) continue;
    const std::string name = split_words(event["stream"].str()).back();
    loaded.set(inspect(context, {.name = name})["Id"], name);
  }
  Strings layers;
  for (const std::string& id : without(all_ids(context), before)) layers.push_back(short_id(id));
  Dict result{
      {"Time_Elapsed", os::monotonic_time() - started}, {"Path", without_credentials(args.path)}, {"Layers", layers}};
  if (target.empty()) return result;
  if (loaded.size() == 1) {
    tag(context, {.name = loaded.begin()->key.str(), .repository = args.repository, .tag = args.tag});
    result.set("Image", target);
  } else {
    result.set("Warning", fmt::format("{} images were loaded, so none was tagged", loaded.size()));
  }
  return result;
}

/// Through the `docker` program, which knows .dockerignore and BuildKit.
Value build(Context& context, const A& args) {
  const double started = os::monotonic_time();
  const os::TemporaryDirectory scratch;
  const std::string id_file = scratch.path() + "/id";
  os::Command command =
      Engine(context).client({"build", "--iidfile=" + id_file, args.remove_intermediates ? "--rm" : "--rm=false"});
  if (const std::string target = target_of(args); !target.empty()) command.argv.push_back("--tag=" + target);
  if (!args.cache) command.argv.emplace_back("--no-cache");
  if (!args.dockerfile.empty()) {
    command.argv.push_back("--file=" +
                           (os::is_directory(args.path) ? os::join_path(args.path, args.dockerfile) : args.dockerfile));
  }
  for (const auto& [name, value] : text_pairs_of(args.buildargs)) {
    // The value may be a secret, so the program takes it from its environment, unless it reads that variable itself.
    const bool is_its_own = name == Value("PATH") || name == Value("HOME") || name.str().starts_with("DOCKER_");
    command.argv.push_back("--build-arg=" + name.str() + (is_its_own ? "=" + value.str() : ""));
    if (!is_its_own) command.env.emplace_back(name.str(), value.str());
  }
  command.argv.push_back(operand(args.path, "path to build"));
  make_change(context, command);
  const std::string id(strip(os::read_file(id_file)));
  return Dict{{"Time_Elapsed", os::monotonic_time() - started},
              {"Id", short_id(id)},
              {"Image", resolve_tag(context, {.name = id, .all = true})}};
}

Value remove_images(Context& context, const A& args) {
  const Strings ids = all_ids(context);
  const Strings tags = to_strings(list_tags(context, {}));
  Strings errors;
  for (const std::string& name : args.names) {
    try {
      Engine(context, 0).remove(image_path(name), {{"force", args.force}, {"noprune", !args.prune}});
    } catch (const Refusal& refusal) {
      errors.push_back(refusal.message());
    }
  }
  Dict result{{"Layers", without(ids, all_ids(context))},
              {"Tags", without(tags, to_strings(list_tags(context, {})))},
              {"retcode", errors.empty() ? 0 : 1}};
  if (errors.empty()) return result;
  result.set("Errors", errors);
  report_failure(context);
  return result;
}

Value obtain(Context& context, const A& args, const std::string& image) {
  if (!args.load.empty()) return load(context, {.path = args.load, .repository = args.name, .tag = args.tag});
  if (args.build.empty()) return pull_image(context, image, args.client_timeout);
  Dict keywords = args.build_options;
  keywords.update(
      {{"path", args.build}, {"repository", args.name}, {"tag", args.tag}, {"dockerfile", args.dockerfile}});
  if (!args.buildargs.empty()) keywords.set("buildargs", args.buildargs);
  return context.call("docker.build", {.keywords = keywords});
}

Plan plan_image(Context& context, const A& args, bool force) {
  if (!args.build.empty() && !args.load.empty()) throw Error("Only one of 'build', 'load', or 'sls' is permitted.");
  if ((!args.build.empty() || !args.load.empty()) && args.tag.empty()) {
    throw Error("The 'tag' argument is required if any one of 'build', 'load', or 'sls' is used.");
  }
  const std::string image = args.tag.empty() ? args.name : args.name + ":" + args.tag;
  const char* action = !args.build.empty() ? "built" : !args.load.empty() ? "loaded" : "pulled";
  const std::string would = fmt::format("Image {} will be {}", image, action);
  return plan_with_tool(context, {.would = would}, [=, &context, &args]() mutable {
    const Value id = resolve_id(context, {.name = image});
    if (!std::exchange(force, false) && id.truthy())
      return Plan::nothing(fmt::format("Image {} already present", image));
    return Plan::of(would, fmt::format("Image '{}' was {}", image, action),
                    {.apply = [=, &context, &args](Outcome& outcome) {
                      const Value report = obtain(context, args, image);
                      if (resolve_id(context, {.name = image}) == id) {
                        outcome.comment += ", but there were no changes";
                      } else {
                        outcome.changes = report.as_dict();
                      }
                    }});
  });
}

Plan present(Context& context, const A& args) { return plan_image(context, args, args.force); }

Plan renew(Context& context, const A& args) {
  if (args.function != "present") throw Error("watch requisite is not implemented for {}", args.function);
  return plan_image(context, args, true);
}

Plan absent(Context& context, const A& args) {
  const Strings targets = args.names.empty() ? Strings{args.name} : args.names;
  return plan_with_tool(
      context, {.would = "The following images will be removed: " + join(targets, ", ")}, [=, &context, &args] {
        Strings found;
        for (const std::string& target : targets) {
          const auto image = find_image(context, target);
          if (image) found.push_back(contains(tags_of(*image), with_tag(target)) ? with_tag(target) : target);
        }
        if (found.empty()) {
          return Plan::nothing(targets.size() == 1 ? fmt::format("Image {} is not present", targets[0])
                                                   : "All specified images are not present");
        }
        const auto comment = [&](const char* one, const char* several) {
          return found.size() == 1 ? fmt::format("Image {} {} removed", found[0], one)
                                   : fmt::format("The following images {} removed: {}", several, join(found, ", "));
        };
        return Plan::of(comment("will be", "will be"), comment("was", "were"),
                        {.apply = [found, &context, &args](Outcome& outcome) {
                          const Value report = remove_images(context, {.names = found, .force = args.force});
                          if (report["Tags"].truthy() || report["Layers"].truthy()) outcome.changes = report.as_dict();
                          if (report["Errors"].truthy()) outcome.fail(join(to_strings(report["Errors"]), "; "));
                        }});
      });
}

constexpr std::string_view image_doc = "The image.";
constexpr std::string_view timeout_doc = "Seconds to wait for a silent engine.";

Declaration<A> with_target(Declaration<A> declaration) {
  return declaration.optional("repository", &A::repository, "The name to give the image.")
      .optional("tag", &A::tag, "Its tag.");
}

void declare_transfer(Declaration<A> declaration) {
  declaration.required("image", &A::name, image_doc)
      .inert({"insecure_registry"}, "The engine's own settings decide.")
      .unsupported({"api_response"})
      .optional("client_timeout", &A::client_timeout, timeout_doc);
}

Declaration<A> declare_present(Declaration<A> declaration) {
  return declaration.required("name", &A::name, image_doc)
      .optional("tag", &A::tag, "Its tag.")
      .optional("build", &A::build, "A folder on the minion to build it from, rather than pull it.")
      .optional("load", &A::load, "An archive to load it from, which may be salt:// or http(s)://.")
      .optional("force", &A::force, "Get it again although it is there.")
      .inert({"insecure_registry"}, "The engine's own settings decide.")
      .optional("client_timeout", &A::client_timeout, timeout_doc)
      .optional("dockerfile", &A::dockerfile, "The Dockerfile, within `build`.")
      .unsupported({"sls"})
      .inert({"base", "pillarenv", "pillar"}, "It matters only with `sls`.")
      .optional("kwargs", &A::build_options, "More arguments for docker.build.")
      .optional("buildargs", &A::buildargs, "Variables of the build.")
      .warns_of_unknown();
}

}  // namespace

Dict by_id(const List& listed) {
  Dict things;
  for (const Value& item : listed) {
    Dict thing = item.as_dict();
    thing.erase("Id");
    thing.erase("Created");
    thing.set("Time_Created_Epoch", item["Created"]);
    thing.set("Time_Created_Local", os::format_time(item["Created"].as_float(), "%Y-%m-%d %H:%M:%S %Z"));
    things.set(item["Id"], thing);
  }
  return things;
}

Dict pull_image(Context& context, const std::string& image, std::int64_t client_timeout) {
  const double started = os::monotonic_time();
  Dict result{{"Time_Elapsed", 0.0}, {"retcode", 0}};
  try {
    for (const Value& event :
         Engine(context, client_timeout)
             .follow("/images/create", {{"fromImage", with_tag(image)}}, {.headers = registry_credentials(image)})) {
      const std::string status = event["status"].str();
      if (status.starts_with("Status: ")) result.set("Status", split(status, " ", 1).back());
      if (status != "Pull complete" && status != "Already exists") continue;
      merge_into(result,
                 {{"Layers", Dict{{status == "Pull complete" ? "Pulled" : "Already_Pulled", List{event["id"]}}}}},
                 true);
    }
  } catch (const Error& error) {
    throw Error("Failed to pull {}: {}", image, error.message());
  }
  result.set("Time_Elapsed", os::monotonic_time() - started);
  return result;
}

}  // namespace docker

void declare_docker_images(Module& module) {
  using namespace docker;
  module.function("docker.images", &images, "Return the images, by id.")
      .optional("verbose", &A::verbose, "Inspect each.")
      .optional("all", &A::all, "Also those without a tag.");
  module.function("docker.list_tags", &list_tags, "Return the tags of all images.");
  module.function("docker.inspect_image", &inspect, "Describe an image.").required("name", &A::name, image_doc);
  module.function("docker.resolve_image_id", &resolve_id, "Return an image's id, or False.")
      .required("name", &A::name, image_doc);
  module.function("docker.resolve_tag", &resolve_tag, "Return an image's tag, or False.")
      .required("name", &A::name, image_doc)
      .optional("all", &A::all, "Return all its tags.");
  declare_transfer(module.function("docker.pull", &pull, "Get an image from its registry.")
                       .example("salt '*' docker.pull nginx:1.27"));
  declare_transfer(module.function("docker.push", &push, "Send an image to its registry."));
  module.function("docker.tag", &tag, "Give an image another name.")
      .required("name", &A::name, image_doc)
      .required("repository", &A::repository, "The new name.")
      .optional("tag", &A::tag, "Its tag. Default: latest.")
      .inert({"force"}, "The engine always moves a tag.");
  module.function("docker.import", &import_image, "Make an image of an archive of files.")
      .required("source", &A::path, "The archive.")
      .required("repository", &A::repository, "The name to give the image.")
      .optional("tag", &A::tag, "Its tag. Default: latest.")
      .unsupported({"api_response"});
  with_target(module.function("docker.load", &load, "Load what `docker save` wrote.")
                  .required("path", &A::path, "The archive."));
  with_target(
      module.function("docker.build", &build, "Build an image.").required("path", &A::path, "The folder to build."))
      .optional("cache", &A::cache, "Use the layers of earlier builds.")
      .optional("rm", &A::remove_intermediates, "Remove the containers of the build.")
      .unsupported({"api_response", "fileobj"})
      .optional("dockerfile", &A::dockerfile, "The Dockerfile, within that folder.")
      .optional("buildargs", &A::buildargs, "Variables of the build.")
      .unsupported({"logfile"});
  module.function("docker.rmi", &remove_images, "Remove images.")
      .rest("names", &A::names, "The images.")
      .optional("force", &A::force, "Also one that a stopped container uses.")
      .optional("prune", &A::prune, "Also its parents that have no tag.");
}

void declare_docker_image(Module& module) {
  using namespace docker;
  declare_present(module.state("docker_image.present", &present, "Have an image."))
      .example("nginx:\n  docker_image.present:\n    - tag: '1.27'");
  declare_present(module.state("docker_image.mod_watch", &renew, "Get an image again after a watched change."))
      .optional("sfun", &A::function, "The watching state's function.");
  module.state("docker_image.absent", &absent, "Remove images.")
      .optional("name", &A::name, image_doc)
      .optional("images", &A::names, "Several, in its place.")
      .optional("force", &A::force, "Also one that a stopped container uses.")
      .example("nginx:1.25:\n  docker_image.absent");
}

}  // namespace brine::modules
