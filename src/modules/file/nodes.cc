#include "os/nodes.h"

#include <sys/stat.h>

#include <set>

#include "function/registry.h"
#include "modules/shared/links.h"
#include "modules/shared/ownership.h"
#include "modules/shared/packaged_tool.h"
#include "os/path.h"

/// Devices and pipes, and the functions that work on a file as the system calls do.
namespace brine::modules {
namespace {

struct NodeArgs {
  std::string name;
  std::string letter;
  std::int64_t major_number = 0;
  std::int64_t minor_number = 0;
  Value user;
  Value group;
  Value mode = "0600";
  std::string data;
  std::int64_t size = 0;
  std::int64_t offset = 0;
  bool by_pid = false;

  std::string path() const { return expand_home(name); }
  os::DeviceNumber number() const;
  Ownership ownership() const { return {user, group, parse_mode(mode)}; }
};

/// The functions for one type of node have another default.
struct TypedNodeArgs : NodeArgs {
  TypedNodeArgs() { mode = "0660"; }
};

using A = NodeArgs;

std::uint64_t not_negative(std::int64_t number) {
  if (number < 0) throw Error("{} may not be negative", number);
  return static_cast<std::uint64_t>(number);
}

os::DeviceNumber NodeArgs::number() const {
  if (letter == "p") return {};
  return {static_cast<unsigned>(not_negative(major_number)), static_cast<unsigned>(not_negative(minor_number))};
}

struct NodeType {
  unsigned bits;
  std::string_view title;
};

NodeType type_of(const std::string& letter) {
  if (letter == "c") return {S_IFCHR, "Character device"};
  if (letter == "b") return {S_IFBLK, "Block device"};
  if (letter == "p") return {S_IFIFO, "Fifo pipe"};
  throw Error("Node type unavailable: '{}'. Available node types are character ('c'), block ('b'), and pipe ('p')",
              letter);
}

Plan node_state(Context& context, const A& args) {
  const auto [bits, title] = type_of(args.letter);
  const std::string path = follow_link(absolute_name(args.name));
  const Ownership ownership = args.ownership();
  const auto status = os::link_status(path);
  if (!status) {
    return Plan::of(fmt::format("{} {} is set to be created", title, args.name), "",
                    {.changes = {{"new", fmt::format("{} {} created.", title, args.name)}},
                     .forecast = Dict{},
                     .apply = [&context, ownership, path, bits = bits, number = args.number()](Outcome&) {
                       os::Attributes attributes = ownership.resolve(context);
                       os::make_directories_without_links(os::dir_name(path),
                                                          {.uid = attributes.uid, .gid = attributes.gid});
                       attributes.mode = attributes.mode.value_or(S_IRUSR | S_IWUSR);
                       os::make_node(os::Place::without_links(path), bits, number, attributes);
                     }});
  }
  if ((status->raw_mode & S_IFMT) != bits)
    throw Error("File {} exists and is not a {}. Refusing to continue", args.name, to_lower(title));
  if (const os::DeviceNumber number = os::device_number(path); number != args.number()) {
    throw Error("{} {} exists and has a different major/minor {}/{}. Refusing to continue", title, args.name,
                number.major_number, number.minor_number);
  }
  const Dict changes = ownership.differences(context, *status);
  if (changes.empty()) return Plan::nothing(fmt::format("{} {} is in the correct state", title, args.name));
  return plan_of(
      {"", "", changes, [&context, ownership, path] { ownership.apply(context, os::Place::without_links(path)); }});
}

Value make_node(Context& context, const A& args) {
  Outcome outcome{.result = false, .comment = fmt::format("File {} exists and cannot be overwritten", args.name)};
  if (!os::link_status(args.path())) {
    const Plan plan = node_state(context, args);
    outcome = context.config().all()["test"].truthy() ? describe(plan) : perform(plan);
  }
  return Dict{{"name", args.name},
              {"changes", outcome.changes},
              {"comment", outcome.comment},
              {"result", outcome.result ? Value(*outcome.result) : Value()}};
}

template <char letter>
Value make_typed_node(Context& context, const TypedNodeArgs& given) {
  TypedNodeArgs args = given;
  args.letter = letter;
  return make_node(context, args);
}

template <unsigned bits>
Value has_type(Context&, const A& args) {
  return (os::status(args.path()).value_or(os::FileStatus{}).raw_mode & S_IFMT) == bits;
}

Value get_devmm(Context&, const A& args) {
  const os::DeviceNumber number = os::device_number(args.path());
  return Value::tuple({number.major_number, number.minor_number});
}

Value seek_read(Context&, const A& args) {
  return Value::bytes(os::read_range(args.path(), not_negative(args.offset), not_negative(args.size)));
}

Value seek_write(Context&, const A& args) {
  os::write_at(followed_place(args.path()), not_negative(args.offset), args.data);
  return args.data.size();
}

Value resize(Context&, const A& args) {
  os::resize_file(followed_place(args.path()), not_negative(args.size));
  return {};
}

Value file_system(Context&, const A& args) {
  Dict facts;
  for (const auto& [name, number] : os::file_system_facts(absolute_name(args.name))) facts.set(name, number);
  return facts;
}

/// A process may end while it is looked at, and another user's may not be looked at.
Strings files_of_process(const std::string& folder) {
  std::set<std::string> files;
  try {
    Strings links = os::glob_paths(folder + "/fd/*");
    links.push_back(folder + "/exe");
    for (const std::string& link : links) {
      if (!os::exists(link)) continue;
      if (std::string target = os::read_link(link); os::is_absolute(target) && os::exists(target))
        files.insert(std::move(target));
    }
  } catch (const Error&) {
    return {files.begin(), files.end()};
  }
  return {files.begin(), files.end()};
}

Value open_files(Context&, const A& args) {
  std::set<std::int64_t> processes;
  for (const std::string& name : os::list_directory("/proc")) {
    if (const auto pid = parse_int(name)) processes.insert(*pid);
  }
  Dict found;
  for (const std::int64_t pid : processes) {
    const Strings files = files_of_process(fmt::format("/proc/{}", pid));
    if (args.by_pid) found.set(pid, files);
    for (const std::string& file : args.by_pid ? Strings{} : files) {
      if (!found.contains(file)) found.set(file, List{});
      found.at(file).edit_list().emplace_back(pid);
    }
  }
  return found;
}

constexpr std::string_view path_doc = "The path.";
constexpr std::string_view major_doc = "The major number of the device.";
constexpr std::string_view minor_doc = "Its minor number.";

template <class T>
Declaration<T> with_ownership(Declaration<T> declaration) {
  return declaration.optional("user", &A::user, "The owner.")
      .optional("group", &A::group, "The group.")
      .optional("mode", &A::mode, "The permissions, in octal.");
}

Declaration<A> of_any_node(Declaration<A> declaration) {
  return with_ownership(declaration.required("name", &A::name, path_doc)
                            .required("ntype", &A::letter, "c, b, or p for a pipe.")
                            .optional("major", &A::major_number, major_doc)
                            .optional("minor", &A::minor_number, minor_doc));
}

Declaration<TypedNodeArgs> of_device(Declaration<TypedNodeArgs> declaration) {
  return with_ownership(declaration.required("name", &A::name, path_doc)
                            .required("major", &A::major_number, major_doc)
                            .required("minor", &A::minor_number, minor_doc));
}

}  // namespace

void declare_file_nodes(Module& module) {
  const auto of_path = [&](std::string_view name, auto body, std::string_view parameter, std::string_view doc,
                           std::string_view example) {
    return module.function(name, body, doc).required(parameter, &A::name, path_doc).example(example);
  };
  of_any_node(module.state("file.mknod", &node_state, "Have a device or a named pipe."))
      .example(
          "/srv/jail/dev/null:\n  file.mknod:\n    - ntype: c\n    - major: 1\n    - minor: 3\n    - mode: '0666'");
  of_any_node(module.function("file.mknod", &make_node, "Make a device or a named pipe."))
      .example("salt '*' file.mknod /run/queue p");
  of_device(module.function("file.mknod_chrdev", &make_typed_node<'c'>, "Make a character device."))
      .example("salt '*' file.mknod_chrdev /srv/jail/dev/null 1 3");
  of_device(module.function("file.mknod_blkdev", &make_typed_node<'b'>, "Make a block device."))
      .example("salt '*' file.mknod_blkdev /dev/loop8 7 8");
  with_ownership(module.function("file.mknod_fifo", &make_typed_node<'p'>, "Make a named pipe.")
                     .required("name", &A::name, path_doc))
      .example("salt '*' file.mknod_fifo /run/queue");
  of_path("file.is_chrdev", &has_type<S_IFCHR>, "name", "Return whether it is a character device.",
          "salt '*' file.is_chrdev /dev/null");
  of_path("file.is_blkdev", &has_type<S_IFBLK>, "name", "Return whether it is a block device.",
          "salt '*' file.is_blkdev /dev/sda");
  of_path("file.is_fifo", &has_type<S_IFIFO>, "name", "Return whether it is a named pipe.",
          "salt '*' file.is_fifo /run/queue");
  of_path("file.get_devmm", &get_devmm, "name", "Return the major and minor number of a device.",
          "salt '*' file.get_devmm /dev/null");
  of_path("file.seek_read", &seek_read, "path", "Return some bytes of a file.",
          "salt '*' file.seek_read /etc/hosts 16 0")
      .required("size", &A::size, "How many.")
      .required("offset", &A::offset, "Where they start.");
  of_path("file.seek_write", &seek_write, "path", "Write over some bytes of a file.",
          "salt '*' file.seek_write /srv/data text 4096")
      .required("data", &A::data, "The bytes.")
      .required("offset", &A::offset, "Where they start.");
  of_path("file.truncate", &resize, "path", "Cut a file short, or lengthen it.",
          "salt '*' file.truncate /var/log/app.log 0")
      .required("length", &A::size, "Its new size in bytes.");
  of_path("file.statvfs", &file_system, "path", "Return the fields of statvfs(3).", "salt '*' file.statvfs /var");
  module.function("file.open_files", &open_files, "Return the processes that have each file open.")
      .optional("by_pid", &A::by_pid, "Return the files of each process instead.")
      .example("salt '*' file.open_files");
}

}  // namespace brine::modules
