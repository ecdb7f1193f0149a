// The functions that use the event sockets of this machine.

#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "base/regex.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/msgpack.h"
#include "function/registry.h"
#include "modules/event/sockets.h"
#include "os/sockets.h"

namespace brine::modules {
namespace {

constexpr std::size_t max_frame_size = std::size_t{256} << 20;

struct FireArgs {
  Dict data;
  std::string tag;
};

Value fire(Context& context, const FireArgs& a) {
  if (a.tag.empty() || contains(a.tag, "\n")) throw Error("An event's tag must be one line of text");
  const config::Config& config = context.config();
  const auto socket = os::connect_unix(BusPaths::of_minion(config.text("sock_dir"), config).writers);
  if (!socket) return false;
  const std::string frame = event_frame(a.tag, formats::write_msgpack(a.data, formats::MsgpackDialect::typed));
  if (::send(socket->get(), frame.data(), frame.size(), MSG_NOSIGNAL) != std::ssize(frame))
    os::throw_errno("write to", "the event bus");
  return true;
}

struct WatchArgs {
  std::string pattern = "*";
  std::int64_t count = -1;
  bool quiet = false;
  std::string sock_dir;
  bool pretty = false;
  std::string node = "minion";
};

bool is_wanted(const std::string& pattern, const std::string& tag) {
  if (glob_match(pattern, tag)) return true;
  try {
    return Regex(pattern).full_match(tag).has_value();
  } catch (const Error&) {
    return false;  // it was meant as a glob
  }
}

Value watch(Context& context, const WatchArgs& a) {
  if (a.node != "minion" && a.node != "master") throw Error("node must be minion or master, not '{}'", a.node);
  const std::string folder = a.sock_dir.empty() ? context.config().text("sock_dir") : a.sock_dir;
  const std::string path =
      (a.node == "master" ? BusPaths::of_master(folder) : BusPaths::of_minion(folder, context.config())).readers;
  const auto socket = os::connect_unix(path);
  if (!socket) throw Error("No {} is running with the event socket {}", a.node, path);
  const formats::JsonStyle style{.indent = a.pretty ? std::optional(4) : std::nullopt, .sort_keys = a.pretty};
  EventFrames frames(max_frame_size);
  std::array<char, 16 << 10> buffer;
  for (std::int64_t seen = 0; a.count < 0 || seen < std::max<std::int64_t>(a.count, 1);) {
    if (const auto event = frames.next()) {
      if (!is_wanted(a.pattern, event->tag)) continue;
      ++seen;
      if (a.quiet) continue;
      os::write_all(STDOUT_FILENO, fmt::format("{}\t{}\n", event->tag, formats::write_json(event->data, style)),
                    "standard output");
    } else if (const std::size_t size = os::read_some(socket->get(), buffer.data(), buffer.size(), path)) {
      frames.feed({buffer.data(), size});
    } else {
      throw Error("The {} has closed its event socket", a.node);
    }
  }
  return {};
}

}  // namespace

void declare_event_fire(Module& module) {
  module.function("event.fire", &fire, "Put an event on the minion's own bus. False when its daemon is not running.")
      .required("data", &FireArgs::data, "The event's data.")
      .required("tag", &FireArgs::tag, "The event's tag.")
      .example("salt-call event.fire '{release: 42}' shop/deploy/done");
}

void declare_state_event(Module& module) {
  module.function("state.event", &watch, "Print the events of the minion's own bus as they happen.")
      .optional("tagmatch", &WatchArgs::pattern, "A glob or a regular expression for the tags.")
      .optional("count", &WatchArgs::count, "End after so many; -1 never does.")
      .optional("quiet", &WatchArgs::quiet, "Only wait.")
      .optional("sock_dir", &WatchArgs::sock_dir, "The folder of the sockets, if it is not that of the settings.")
      .optional("pretty", &WatchArgs::pretty, "Indent the data.")
      .optional("node", &WatchArgs::node, "`master` for the bus of a master on this machine.")
      .example("salt-call --local state.event pretty=True");
}

}  // namespace brine::modules
