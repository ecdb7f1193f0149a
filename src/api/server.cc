#include "api/server.h"

#include <fcntl.h>

#include "api/connection.h"
// After it, for the reason that transport.h gives.
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <list>

#include "api/service.h"
#include "base/log.h"
#include "os/daemon.h"
#include "os/sockets.h"

namespace brine::api {
namespace {

using asio::ip::tcp;

constexpr std::size_t max_connections = 2000;
constexpr std::size_t max_waiting_requests = 400;
/// More than the master lets wait for one source of logins, so that the others work while it hangs.
constexpr std::size_t min_password_threads = 100;
constexpr std::chrono::milliseconds accept_pause{100};

/// Threads for work that waits, which start as they are needed.
class Workers {
 public:
  explicit Workers(std::size_t max_threads) : max_threads_(max_threads) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() {
    queue_.stop();
    for (std::thread& thread : threads_) thread.join();
  }

  bool is_full() const { return unfinished_ >= max_threads_ + max_waiting_requests; }

  /// Only the server's thread may call it.
  void submit(std::function<void()> work) {
    if (unfinished_ >= threads_.size() && threads_.size() < max_threads_)
      threads_.emplace_back([this] { queue_.run(); });
    ++unfinished_;
    asio::post(queue_, [this, work = std::move(work)] {
      work();
      --unfinished_;
    });
  }

 private:
  const std::size_t max_threads_;
  std::atomic<std::size_t> unfinished_ = 0;
  asio::io_context queue_;
  asio::executor_work_guard<asio::io_context::executor_type> keep_running_{queue_.get_executor()};
  std::vector<std::thread> threads_;
};

std::string address_text(const asio::ip::address& address) {
  const bool is_mapped = address.is_v6() && address.to_v6().is_v4_mapped();
  return is_mapped ? asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string() : address.to_string();
}

tcp::acceptor open_port(asio::io_context& loop, const Site& site) {
  try {
    const tcp::endpoint endpoint(asio::ip::make_address(os::resolve_host(site.host, false).front().str()), site.port);
    tcp::acceptor acceptor(loop, endpoint.protocol());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    acceptor.bind(endpoint);
    acceptor.listen(site.backlog);
    return acceptor;
  } catch (const boost::system::system_error& error) {
    throw Error("Cannot listen on port {} of {}: {}", site.port, site.host, error.code().message());
  }
}

/// One site's port.
class Port {
 public:
  Port(asio::io_context& loop, Connections& connections, const config::Config& config, const Site& site,
       EventFeed& feed)
      : loop_(loop),
        connections_(connections),
        service_(config, site, feed),
        tls_(site.tls ? std::optional(make_tls_context(*site.tls)) : std::nullopt),
        acceptor_(open_port(loop, site)),
        for_passwords_(std::max(site.threads, min_password_threads)),
        for_the_rest_(site.threads) {
    accept();
  }

 private:
  void accept() {
    acceptor_.async_accept([this](Status status, tcp::socket socket) {
      if (status) {  // as when no descriptor is left, which trying at once does not cure
        pause_.expires_after(accept_pause);
        return pause_.async_wait([this](Status) { accept(); });
      }
      accept();
      if (connections_.open.size() < max_connections || make_room()) serve(std::move(socket));
    });
  }

  /// Clients that only hold connections open must not keep a new one out.
  bool make_room() const {
    Connection* oldest = nullptr;
    for (Connection* connection : connections_.open) {
      const auto since = connection->awaited_since();
      if (since && (oldest == nullptr || since < oldest->awaited_since())) oldest = connection;
    }
    if (oldest != nullptr) oldest->close();
    return oldest != nullptr;
  }

  void serve(tcp::socket socket) {
    Status status;
    const tcp::endpoint peer = socket.remote_endpoint(status);
    if (status) return;
    socket.set_option(tcp::no_delay(true), status);
    socket.set_option(asio::socket_base::keep_alive(true), status);
    std::make_shared<Connection>(connections_, std::move(socket), tls_ ? &*tls_ : nullptr, address_text(peer.address()),
                                 service_.site().max_body_size, handler_)
        ->start();
  }

  void work_on(Request request, Connection::Reply reply) {
    Workers& workers = service_.may_bring_password(request) ? for_passwords_ : for_the_rest_;
    if (workers.is_full()) return reply(refusal_response(503, "Too many requests are waiting; see thread_pool"));
    // `reply` holds the connection, which must end on the server's thread, so the worker gives it away.
    workers.submit([this, request = std::move(request), reply = std::move(reply)]() mutable {
      Response response = service_.respond(request);
      asio::post(loop_, [reply = std::exchange(reply, nullptr), response = std::move(response)]() mutable {
        reply(std::move(response));
      });
    });
  }

  asio::io_context& loop_;
  Connections& connections_;
  Service service_;
  std::optional<asio::ssl::context> tls_;
  tcp::acceptor acceptor_;
  asio::steady_timer pause_{loop_};
  const Connection::Handler handler_ = std::bind_front(&Port::work_on, this);
  Workers for_passwords_;
  Workers for_the_rest_;
};

}  // namespace

struct Server::Parts {
  explicit Parts(const config::Config& config) : feed(config) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { feed.stop(); }

  void announce_news() {
    if (has_news.exchange(true)) return;
    asio::post(loop, [this] {
      has_news = false;
      // Sending ends no connection at once: each is held by a read that is under way.
      for (Connection* connection : connections.open) connection->send_events();
    });
  }

  std::atomic<bool> has_news = false;
  EventFeed feed;
  Connections connections;
  asio::io_context loop{1};
  std::list<Port> ports;
};

Server::Server(const config::Config& config) : parts_(std::make_unique<Parts>(config)) {
  os::raise_open_file_limit();
  parts_->feed.on_news([parts = parts_.get()] { parts->announce_news(); });
  for (const Site& site : read_sites(config)) {
    parts_->ports.emplace_back(parts_->loop, parts_->connections, config, site, parts_->feed);
    log::info("Serving {} on port {} of {}", site.tls ? "HTTPS" : "HTTP", site.port, site.host);
  }
}

Server::~Server() = default;

void Server::run(int stop) {
  asio::io_context& loop = parts_->loop;
  asio::posix::stream_descriptor signal(loop, ::fcntl(stop, F_DUPFD_CLOEXEC, 0));
  signal.async_wait(asio::posix::stream_descriptor::wait_read, [&loop](Status) { loop.stop(); });
  for (loop.restart(); !loop.stopped();) {
    try {
      loop.run();
    } catch (const std::exception& error) {
      log::error("A connection was dropped: {}", error.what());
    }
  }
}

}  // namespace brine::api
