#include "master/client/client.h"

#include "formats/msgpack.h"
#include "os/path.h"
#include "os/process.h"
#include "os/sockets.h"

namespace brine::master {
namespace {

os::Descriptor connect_to_master(const config::Config& config) {
  const std::string path = control_socket_path(config);
  std::optional<os::Descriptor> socket;
  try {
    socket = os::connect_unix(path);
  } catch (const Error& error) {
    throw Error("{}. Run this as root or as the master's user, or give this user a publisher_acl", error.message());
  }
  if (!socket) {
    throw MasterUnreachable(
        "The master is not running: nothing listens on {}. Start salt-master, or name its configuration with -c", path);
  }
  return std::move(*socket);
}

[[noreturn]] void throw_lost() {
  throw MasterUnreachable("The connection to the master was lost; it may have stopped");
}

}  // namespace

std::string control_socket_path(const config::Config& config) {
  return os::join_path(config.text("sock_dir"), "brine.sock");
}

Client::Client(const config::Config& config) : channel_(connect_to_master(config)) {}

Value Client::request(std::string_view command, Dict fields) {
  fields.set("cmd", command);
  if (const auto person = os::get_env("SUDO_USER")) fields.set("sudo_user", *person);
  try {
    channel_.send(std::move(fields));
    while (true) {
      Value message = channel_.receive().value();
      if (!message["tag"].is_none()) {
        events_.push_back(std::move(message));
      } else if (message["kind"] == "target") {
        throw TargetRefused("{}", message["error"]);
      } else if (!message["error"].is_none()) {
        throw Error("{}", message["error"]);
      } else {
        return message["reply"];
      }
    }
  } catch (const wire::ChannelClosed&) {
    throw_lost();
  }
}

std::optional<Client::Event> Client::next_event(std::optional<double> seconds, int interrupt) {
  try {
    if (events_.empty()) {
      auto message = channel_.receive(seconds, {interrupt});
      if (!message) return std::nullopt;
      events_.push_back(std::move(*message));
    }
  } catch (const wire::ChannelClosed&) {
    throw_lost();
  }
  const Value message = std::move(events_.front());
  events_.pop_front();
  return Event{message["tag"].str(),
               formats::parse_msgpack(message["data"].as_string(), formats::MsgpackDialect::typed)};
}

}  // namespace brine::master
