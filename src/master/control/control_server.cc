#include "master/control/control_server.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "client/client.h"
#include "master/access.h"
#include "master/control/control_commands.h"
#include "master/jobs/publishing.h"
#include "os/accounts.h"
#include "os/path.h"
#include "os/sockets.h"
#include "os/write.h"
#include "wire/local_channel.h"

namespace brine::master {
namespace {

constexpr std::ptrdiff_t max_connections_of_a_user = 256;
/// salt-api holds one for each request that it is at work on, and must leave room for root's own commands.
constexpr std::ptrdiff_t max_connections_of_an_administrator = 1024;
/// Where logins are allowed, every account of the machine can connect.
constexpr std::size_t max_size_of_a_stranger = 256 << 10;
/// Small events are written together, up to this size.
constexpr std::size_t write_size = 256 << 10;

/// One caller's connection: its requests are answered in order, with its events in between.
class Conversation {
 public:
  Conversation(Core& core, LoginDesk& desk, os::Descriptor socket, os::Peer caller)
      : core_(core), channel_(std::move(socket)), commands_(core, desk, caller, mailbox_) {}
  Conversation(const Conversation&) = delete;
  Conversation& operator=(const Conversation&) = delete;
  ~Conversation() { core_.events.forget(mailbox_); }

  void run(int stop) {
    try {
      while (!os::wait_readable({stop}, 0)[0]) {
        channel_.limit_incoming(commands_.has_rights() ? wire::LocalChannel::max_message_size : max_size_of_a_stranger);
        if (const auto request = channel_.receive({}, {stop, mailbox_.descriptor()})) channel_.send(answer(*request));
        send_events();
      }
    } catch (const std::exception&) {
      commands_.caller_has_gone();
      throw;
    }
  }

 private:
  Value answer(const Value& request) {
    const auto failure = [](std::string_view kind, const std::exception& error) {
      return Dict{{"error", describe(error)}, {"kind", kind}};
    };
    try {
      return Dict{{"reply", commands_.run(request)}};
    } catch (const BadTarget& error) {
      return failure("target", error);
    } catch (const std::exception& error) {
      return failure(client::kind_of_error(error), error);
    }
  }

  void send_events() {
    std::string encoded;
    while (encoded.size() < write_size) {
      const SharedEvent event = mailbox_.take();
      if (!event) break;
      const Value data = Value::bytes(event->packed.empty() ? stored_return(event->tag) : event->packed);
      encoded += wire::LocalChannel::encode(Dict{{"tag", event->tag}, {"data", data}});
    }
    channel_.send_encoded(encoded);
  }

  /// A return that found the mailbox full.
  std::string stored_return(const std::string& tag) {
    const Strings parts = split(tag, "/");  // salt/job/JID/ret/ID
    std::optional<std::string> found;
    const auto find = [&](store::Store& store) { found = store.packed_return(parts.at(2), parts.at(4)); };
    core_.recorder.read(find);
    if (!found) {
      core_.recorder.flush();
      core_.recorder.read(find);
    }
    return found ? std::move(*found) : store::pack({});
  }

  Core& core_;
  wire::LocalChannel channel_;
  Mailbox mailbox_;
  ControlCommands commands_;
};

}  // namespace

ControlServer::ControlServer(Core& core) : core_(core), path_(client::control_socket_path(core.config)) {
  // Salt's instructions for letting other users in change the mode of this folder, and scripts that follow them would
  // fail without it. It stays empty.
  if (core.config.flag("publisher_acl") || core.config.flag("external_auth"))
    os::make_directories(os::join_path(core.config.text("cachedir"), "jobs"));
  listener_ = os::listen_unix(path_, control_socket_mode(core.config));
}

ControlServer::~ControlServer() {
  listener_.close();
  stop_.ring();
  for (Caller& caller : callers_) caller.thread.join();
}

void ControlServer::accept() {
  callers_.remove_if([](Caller& caller) {
    if (!caller.finished) return false;
    caller.thread.join();
    return true;
  });
  auto socket = os::accept_connection(listener_);
  if (!socket) return;
  const os::Peer peer = os::peer_of(*socket);
  const unsigned uid = peer.uid;
  const std::ptrdiff_t limit =
      uid == 0 || uid == os::current_uid() ? max_connections_of_an_administrator : max_connections_of_a_user;
  if (std::count_if(callers_.begin(), callers_.end(), [&](const Caller& other) { return other.uid == uid; }) >= limit) {
    warn_sparingly(fmt::format("Refused a command of user {}, who has {} connections open", uid, limit));
    return;
  }
  Caller& caller = callers_.emplace_back();
  caller.uid = uid;
  caller.thread = std::thread([this, &caller, peer, socket = std::move(*socket)]() mutable {
    try {
      Conversation(core_, desk_, std::move(socket), peer).run(stop_.descriptor());
    } catch (const wire::ChannelClosed&) {
      log::debug("A command of user {} has ended", caller.uid);
    } catch (const std::exception& error) {
      warn_sparingly(fmt::format("Dropped a command of user {}: {}", caller.uid, error.what()));
    }
    caller.finished = true;
  });
}

}  // namespace brine::master
