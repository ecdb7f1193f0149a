#include "master/ports/request_server.h"

#include "base/log.h"
#include "formats/msgpack.h"
#include "master/channel/admission.h"
#include "master/channel/delivery.h"
#include "master/jobs/publishing.h"
#include "master/keys/sign_in.h"
#include "master/ports/mine.h"
#include "master/ports/minion_commands.h"
#include "modules/catalog.h"
#include "wire/endpoint.h"
#include "wire/names.h"

namespace brine::master {
namespace {

constexpr std::size_t mebibyte = 1 << 20;
/// Salt's minions give up on a sign-in after 5 seconds, and on any other request after 60.
constexpr double sign_in_patience = 4.5;
constexpr double request_patience = 55;

struct FileCommand {
  std::string_view name;
  Value (FileServer::*answer)(const Value& load);
};

/// In version 2 these carry no id, so any holder of the publish key may ask them.
constexpr FileCommand file_commands[] = {
    {"_fetch_files", &FileServer::fetch_files},
    {"_file_hash", &FileServer::hash},
    {"_serve_file", &FileServer::serve},
    {"_file_find", &FileServer::find},
    {"_file_hash_and_stat", &FileServer::hash_and_stat},
    {"_file_list", &FileServer::list_files},
    {"_dir_list", &FileServer::list_directories},
    {"_file_list_emptydirs", &FileServer::list_empty_directories},
    {"_symlink_list", &FileServer::list_symlinks},
    {"_file_envs", &FileServer::environments},
    {"_master_opts", &FileServer::master_settings},
};

struct MinionCommand {
  std::string_view name;
  Value (*answer)(Core&, const std::string& id, const Value& load);
  bool has_effect;
};

Value nothing_to_add(Core& /*core*/, const std::string& /*id*/, const Value& /*load*/) { return Dict(); }

constexpr MinionCommand minion_commands[] = {
    {"_minion_event", &fire_minion_events, true},
    {"_grains", &take_grains, false},
    {"_master_tops", &tops_of_minion, false},
    {"_register_resources", &nothing_to_add, false},
    {"_mine", &update_mine, true},
    {"_mine_get", &read_mine, false},
    {"_mine_delete", &delete_from_mine, true},
    {"_mine_flush", &flush_mine, true},
    {"_file_recv", &receive_file, true},
    {"revoke_auth", &revoke_own_key, true},
    {"minion_pub", &publish_for_peer, true},
    {"pub_ret", &returns_for_peer, false},
    {"minion_runner", &run_runner_for_peer, true},
};

wire::RequestRules rules_of(Core& core) {
  const auto version = static_cast<int>(core.config.integer("minimum_auth_version"));
  return {std::max(version, wire::oldest_protocol_version), core.config.number("request_server_ttl"),
          [&core](const std::string& id) { return core.roster.find_peer(id); },
          [&core] { return core.publisher.key(); }};
}

std::size_t worker_count(const config::Config& config) {
  return std::max<std::int64_t>(config.integer("worker_threads"), 1);
}

}  // namespace

/// One request, until it has its one reply.
struct RequestServer::Exchange {
  wire::Listener::PeerId route = 0;
  std::optional<Hub::Route> channel{};  // in place of `route`
  std::string channel_sender{};
  std::size_t size = 0;
  wire::Request request{};
  std::string replay_key{};
  std::atomic<bool> answered = false;

  /// Packed, a load takes what its queue counts it as; as data it can take many times that.
  std::string take_load() { return store::pack(std::exchange(request.load, {})); }

  /// A request of version 2 may name a minion without proof. A return has no other way, and a pillar can be opened
  /// only by the minion named.
  const wire::Peer& peer(bool needs_proof) const {
    const auto& named = request.sender || needs_proof ? request.sender : request.claimed;
    if (!named) throw Error("it does not prove who sent it");
    return *named;
  }

  const std::string& minion(bool needs_proof) const { return channel ? channel_sender : peer(needs_proof).id; }
};

RequestServer::RequestServer(Core& core)
    : core_(core),
      rules_(rules_of(core)),
      files_(core.config),
      pillar_(core.config, modules::catalog()),
      listener_(listen_on(core.config, wire::Listener::Role::router,
                          [this](os::Descriptor socket) { gate_.take(std::move(socket)); })),
      sign_in_queue_("sign_in", {std::max(std::thread::hardware_concurrency(), 1U), 16 * mebibyte, sign_in_patience}),
      stranger_queue_("new_key", {1, 8 * mebibyte, sign_in_patience}),
      pillar_queue_("pillar",
                    {worker_count(core.config), 48 * mebibyte, request_patience, core.config.number("pillar_timeout")}),
      file_queue_("file", {worker_count(core.config), 16 * mebibyte, request_patience}),
      other_queue_("other", {worker_count(core.config), 32 * mebibyte, request_patience}),
      runner_queue_("peer_run", {worker_count(core.config), mebibyte, request_patience}),
      gate_(core.identity, [this](const std::shared_ptr<wire::channel::Link>& link, const Value& hello) {
        admit_to_channel(core_, stranger_queue_, link, hello);
      }) {
  Hub::Hooks hooks = channel_hooks(core);
  hooks.on_request = [this](const std::string& id, Hub::Route route, std::string_view body) {
    take_from_channel(id, route, body);
  };
  hooks.on_congestion = [this](bool is_congested) {
    is_channel_congested_ = is_congested;
    pause_if_congested();
  };
  files_.git().keep_fetching();
  core.channel.start(std::move(hooks));
  thread_ = std::thread([this] { serve(); });
}

RequestServer::~RequestServer() {
  stopping_ = true;
  wakeup_.ring();
  thread_.join();
  core_.channel.stop();
  core_.presence.retire();
  core_.recorder.flush();
}

std::vector<const WorkQueue*> RequestServer::queues() const {
  return {&sign_in_queue_, &stranger_queue_, &pillar_queue_, &file_queue_, &other_queue_, &runner_queue_};
}

void RequestServer::serve() {
  while (!stopping_) {
    try {
      os::wait_readable({listener_.descriptor(), wakeup_.descriptor()}, {});
      send_replies();
      take_requests();
      if (is_listener_congested_.exchange(listener_.is_congested()) != listener_.is_congested()) pause_if_congested();
    } catch (const std::exception& error) {
      log::error("The request port failed on a connection: {}", describe(error));
    }
  }
}

void RequestServer::pause_if_congested() {
  const std::lock_guard lock(pause_mutex_);
  for (WorkQueue* bulky : {&file_queue_, &pillar_queue_})
    bulky->set_paused(is_listener_congested_ || is_channel_congested_);
}

/// One that fails must not take with it the others that were read in the same turn.
void RequestServer::take_requests() {
  for (const auto& request : listener_.attend()) {
    try {
      take(request.peer, request.payload);
    } catch (const std::exception& error) {
      log::error("The request port failed on a message: {}", describe(error));
    }
  }
}

void RequestServer::send_replies() {
  std::vector<Reply> replies;
  {
    const std::lock_guard lock(replies_mutex_);
    if (!replies_.empty()) wakeup_.clear();
    replies.swap(replies_);
  }
  for (const Reply& reply : replies) listener_.reply(reply.route, reply.frame);
}

void RequestServer::reply(Exchange& exchange, std::string frame) {
  if (exchange.answered.exchange(true)) return;
  if (exchange.channel) return core_.channel.answer(*exchange.channel, wire::channel::Kind::answer, std::move(frame));
  const std::lock_guard lock(replies_mutex_);
  if (replies_.empty()) wakeup_.ring();
  replies_.push_back({exchange.route, std::move(frame)});
}

void RequestServer::answer(Exchange& exchange, const Value& result) {
  std::string frame = exchange.channel ? formats::write_msgpack(result) : exchange.request.seal_reply(result);
  if (exchange.channel && frame.size() > wire::max_frame_size) throw Error("its answer takes {} bytes", frame.size());
  reply(exchange, std::move(frame));
}

void RequestServer::answer_busy(Exchange& exchange) {
  if (exchange.channel && !exchange.answered.exchange(true)) {
    core_.channel.answer(*exchange.channel, wire::channel::Kind::busy, "");
  }
}

void RequestServer::finish(Exchange& exchange, const Value& result) {
  if (!exchange.replay_key.empty()) replays_.finish(exchange.replay_key, result);
  answer(exchange, result);
}

void RequestServer::refuse(Exchange& exchange, std::string_view reason) {
  ++core_.metrics.refused_commands;
  const wire::Request& request = exchange.request;
  warn_sparingly(fmt::format("Refused {} from '{}': {}", request.command,
                             exchange.channel || request.sender ? exchange.minion(true) : "?", reason));
  if (!exchange.replay_key.empty()) replays_.forget(exchange.replay_key);
  answer(exchange, "");  // Salt's answer when a handler fails
}

void RequestServer::drop(Exchange& exchange, std::string_view queue) {
  ++core_.metrics.dropped_requests;
  if (!exchange.replay_key.empty()) replays_.forget(exchange.replay_key);
  warn_sparingly(
      fmt::format("The {} queue cannot take {} now; its sender will ask again", queue, exchange.request.command));
  answer_busy(exchange);
}

void RequestServer::submit(WorkQueue& queue, const std::shared_ptr<Exchange>& exchange, WorkQueue::Task task) {
  task.bytes = exchange->size;
  task.expired = [this, exchange, &queue] { drop(*exchange, queue.name()); };
  if (!queue.submit(std::move(task))) drop(*exchange, queue.name());
}

void RequestServer::take(wire::Listener::PeerId route, std::string_view frame) {
  const auto exchange = std::make_shared<Exchange>();
  exchange->route = route;
  exchange->size = frame.size();
  try {
    exchange->request = wire::open_request(frame, rules_);
  } catch (const wire::Refusal& refusal) {
    ++core_.metrics.refused_frames;
    if (refusal.outdated) {
      warn_sparingly(
          fmt::format("Refused a request: {}. Salt 3006 minions need minimum_auth_version: 2", refusal.reason));
    } else {
      log::debug("Refused a request: {}", refusal.reason);
    }
    reply(*exchange, formats::write_msgpack(refusal.answer));
    return;
  }
  if (!exchange->request.reply_key) return take_clear(exchange);
  if (const auto& sender = exchange->request.sender) {
    core_.roster.note_heard(sender->id);
    core_.presence.note_salt_protocol(sender->id);
  }
  try {
    take_sealed(exchange);
  } catch (const Error& error) {
    refuse(*exchange, error.message());
  }
}

void RequestServer::take_from_channel(const std::string& id, Hub::Route route, std::string_view body) {
  const auto exchange = std::make_shared<Exchange>();
  exchange->channel = route;
  exchange->channel_sender = id;
  exchange->size = body.size();
  try {
    exchange->request = wire::read_channel_request(id, body);
    take_sealed(exchange);
  } catch (const Error& error) {
    refuse(*exchange, error.message());
  }
}

void RequestServer::take_clear(const std::shared_ptr<Exchange>& exchange) {
  const wire::Request& request = exchange->request;
  if (request.command == "_auth") {
    WorkQueue& queue = core_.roster.is_accepted(request.load["id"].str()) ? sign_in_queue_ : stranger_queue_;
    submit(queue, exchange, {[this, exchange, packed = exchange->take_load()] {
             exchange->request.load = store::unpack(packed);
             reply(*exchange, answer_sign_in(core_, exchange->request));
           }});
  } else if (request.command == "ping") {
    reply(*exchange, formats::write_msgpack(request.load));
  } else {
    ++core_.metrics.refused_frames;
    const Dict error{
        {"name", "AuthenticationError"},
        {"message", "This master is Brine, which takes commands only from its own programs on its machine."}};
    reply(*exchange, formats::write_msgpack(Dict{{"error", error}}));
  }
}

void RequestServer::take_sealed(const std::shared_ptr<Exchange>& exchange) {
  const std::string& name = exchange->request.command;
  if (name == "_return") return take_return(exchange);
  if (name == "_pillar") return take_pillar(exchange);
  for (const FileCommand& command : file_commands) {
    if (command.name != name) continue;
    return enqueue(file_queue_, exchange,
                   [this, &command](const Value& load) { return (files_.*command.answer)(load); });
  }
  for (const MinionCommand& command : minion_commands) {
    if (command.name != name) continue;
    const std::string id = exchange->minion(true);
    if (command.has_effect && is_repeat(exchange)) return;
    return enqueue(command.answer == &run_runner_for_peer ? runner_queue_ : other_queue_, exchange,
                   [this, &command, id](const Value& load) { return command.answer(core_, id, load); });
  }
  ++core_.metrics.refused_commands;
  warn_sparingly(fmt::format("Refused the unknown command {}", Value::text_or_bytes(name).repr()));
  finish(*exchange, Dict());
}

bool RequestServer::is_repeat(const std::shared_ptr<Exchange>& exchange) {
  if (exchange->request.nonce.empty()) return false;
  std::string key = exchange->minion(false) + "/" + exchange->request.nonce;
  const auto earlier = replays_.begin(key);
  if (!earlier) {
    exchange->replay_key = std::move(key);
  } else if (earlier->finished) {
    finish(*exchange, earlier->result);
  } else {
    answer_busy(*exchange);
  }
  return earlier.has_value();
}

void RequestServer::enqueue(WorkQueue& queue, const std::shared_ptr<Exchange>& exchange,
                            std::function<Value(const Value&)> handler) {
  submit(queue, exchange, {[this, exchange, packed = exchange->take_load(), handler = std::move(handler)] {
           try {
             finish(*exchange, handler(store::unpack(packed)));
           } catch (const std::exception& error) {
             refuse(*exchange, error.what());
           }
         }});
}

void RequestServer::take_return(const std::shared_ptr<Exchange>& exchange) {
  const std::string id = exchange->minion(false);
  Value load = std::exchange(exchange->request.load, {});
  files_.git().end_run(load);
  // The store knows a repeat of any other return by its job id.
  if (load["jid"] == "req" && is_repeat(exchange)) return;
  const auto done = [this, exchange](bool durable) { durable ? finish(*exchange, {}) : drop(*exchange, "store"); };
  if (!record_return(core_, id, JobReturn::from_load(load), done)) drop(*exchange, "store");
}

void RequestServer::take_pillar(const std::shared_ptr<Exchange>& exchange) {
  const std::string id = exchange->minion(false);
  const auto send = [this, exchange](const Value& pillar) {
    if (exchange->channel) return answer(*exchange, pillar);
    reply(*exchange, core_.identity.seal_pillar(exchange->request, exchange->peer(false), pillar));
  };
  const auto compile = [this, exchange, id, send, packed = exchange->take_load()] {
    try {
      const Value load = store::unpack(packed);
      send(files_.git().answer(load,
                               [&](const auto& reading) { return compile_pillar(core_, pillar_, id, load, reading); }));
    } catch (const std::exception& error) {
      ++core_.metrics.refused_commands;
      warn_sparingly(fmt::format("Refused the pillar request of '{}': {}", id, error.what()));
      send(Dict{{"_errors", List{"The master could not compile the pillar. Please see master log for details."}}});
    }
  };
  const auto give_up = [this, id, send] {
    ++core_.metrics.pillar_timeouts;
    const std::string problem = fmt::format("The pillar of '{}' took longer than pillar_timeout ({} s) to compile", id,
                                            core_.config.get("pillar_timeout"));
    log::error("{}", problem);
    send(Dict{{"_errors", List{problem}}});
  };
  submit(pillar_queue_, exchange, {compile, 0, give_up});
}

}  // namespace brine::master
