#pragma once

#include "api/transport.h"
// After it, for the reason that it gives.
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <set>

#include "api/event_feed.h"
#include "api/http.h"
#include "base/text.h"
#include "os/clock.h"

namespace brine::api {

class Connection;

/// What all connections share. Only the server's own thread touches it.
struct Connections {
  std::set<Connection*> open;
  std::size_t reserved_bytes = 0;  // for large bodies, in either direction
};

/// One client: its requests in turn, or a stream of events. It lives for as long as some handler holds it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using Reply = std::function<void(Response)>;
  /// Takes a request, and sees to it that `reply` is called on the server's thread.
  using Handler = std::function<void(Request request, Reply reply)>;

  Connection(Connections& all, asio::ip::tcp::socket socket, asio::ssl::context* tls, std::string address,
             std::size_t max_body_size, const Handler& handler)
      : all_(all),
        transport_(std::move(socket), tls),
        address_(std::move(address)),
        max_body_size_(max_body_size),
        handler_(handler) {
    all_.open.insert(this);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    reserve(0);
    all_.open.erase(this);
  }

  void start() {
    allow(header_seconds);
    transport_.handshake([self = shared_from_this()](Status status) {
      if (!status) self->read_header();
    });
  }

  /// Since when the client has been waited for. Nothing while its request is worked on, and for a stream.
  std::optional<double> awaited_since() const { return events_ ? std::nullopt : awaited_since_; }

  void close() {
    awaited_since_.reset();
    transport_.close();
  }

  /// Sends what the feed has for it, if it is a stream that is not still writing.
  void send_events() {
    if (!events_ || is_writing_) return;
    if (websocket_ && std::exchange(owes_greeting_, false)) return send_message("server received message");
    if (websocket_ && !is_client_ready_) {
      if (events_->has_ended()) close();
      return;
    }
    const auto events = events_->take(websocket_ ? 0 : stream_write_size);
    if (!events) return end_stream();
    if (events->empty()) return;
    held_event_ = events->front();
    if (websocket_)
      return send_message(style_ == StreamStyle::websocket ? held_event_->data_line() : held_event_->json());

    const auto text_of = [this](const WrittenEvent& event) { return is_chunked_ ? event.chunk() : event.lines(); };
    // One event alone may be large, and is not copied for each stream.
    if (events->size() == 1) return write(text_of(*held_event_), &Connection::send_events);
    for (const auto& event : *events) output_ += text_of(*event);
    write(output_, &Connection::send_events);
  }

 private:
  using Parser = beast::http::request_parser<beast::http::string_body>;
  using Step = void (Connection::*)();

  static constexpr std::size_t max_header_size = 32 << 10;
  static constexpr double header_seconds = 10;  // also for the handshake, and for the pause between two requests
  static constexpr double body_seconds = 20;
  static constexpr double write_seconds = 60;
  static constexpr double linger_seconds = 2;
  static constexpr double slowest_bytes_a_second = 64 << 10;  // a large body gets more time
  static constexpr std::size_t small_body_size = 64 << 10;
  static constexpr std::size_t max_reserved_bytes = 256 << 20;
  static constexpr std::size_t stream_write_size = 16 << 10;
  static constexpr std::size_t max_message_size = 1024;

  /// Closes the connection unless the step at hand ends in time.
  void allow(double seconds, std::size_t bytes = 0) {
    awaited_since_ = os::monotonic_time();
    const double milliseconds = 1000 * (seconds + static_cast<double>(bytes) / slowest_bytes_a_second);
    deadline_.expires_after(std::chrono::milliseconds(static_cast<std::int64_t>(milliseconds)));
    deadline_.async_wait([weak = weak_from_this()](Status) {
      const auto self = weak.lock();
      if (self && self->deadline_.expiry() <= asio::steady_timer::clock_type::now()) self->close();
    });
  }

  void stop_waiting() {
    awaited_since_.reset();
    deadline_.expires_at(asio::steady_timer::time_point::max());
  }

  /// False when others hold too much. A small body always has room, so large ones cannot keep a login out.
  bool reserve(std::size_t bytes) {
    all_.reserved_bytes -= std::exchange(reserved_bytes_, 0);
    if (bytes <= small_body_size) return true;
    if (all_.reserved_bytes + bytes > max_reserved_bytes) return false;
    all_.reserved_bytes += reserved_bytes_ = bytes;
    return true;
  }

  /// A handler that goes on with `next`, unless reading failed.
  std::function<void(Status, std::size_t)> after_reading(Step next) {
    return [self = shared_from_this(), next](Status status, std::size_t) {
      using Fault = beast::http::error;
      if (!status) return ((*self).*next)();
      if (status == Fault::body_limit) return self->refuse(413, "The body is above max_request_body_size");
      if (status == Fault::header_limit || status == Fault::buffer_overflow)
        return self->refuse(431, "The header is too large");
      const bool is_malformed = status.category() == Status(Fault::bad_method).category() &&
                                status != Fault::end_of_stream && status != Fault::partial_message;
      if (is_malformed) self->refuse(400, "The request is not HTTP: " + status.message());
    };
  }

  void read_header() {
    reserve(0);
    parser_.emplace();
    parser_->header_limit(max_header_size);
    parser_->body_limit(max_body_size_);
    is_head_ = false;
    allow(header_seconds);
    beast::http::async_read_header(transport_, input_, *parser_, after_reading(&Connection::take_header));
  }

  /// Now, because the trailer of a chunked body can add fields that no proxy has seen.
  void take_header() {
    const auto& header = parser_->get();
    const Strings target = split(std::string(header.target()), "?", 1);
    request_ = {.method = std::string(header.method_string()),
                .path = target[0],
                .query = target.size() > 1 ? target[1] : "",
                .address = address_,
                .certificate_name = transport_.certificate_name()};
    for (const auto& field : header)
      request_.headers.emplace_back(std::string(field.name_string()), std::string(field.value()));
    is_head_ = request_.method == "HEAD";
    is_chunked_ = header.version() >= 11;
    keeps_alive_ = header.keep_alive();
    if (parser_->is_done()) return hand_over();

    const std::uint64_t size = parser_->content_length().value_or(max_body_size_);
    if (size > max_body_size_) return refuse(413, "The body is above max_request_body_size");
    if (!reserve(size)) return refuse(503, "Too many large requests are under way");
    if (!beast::iequals(request_.header("Expect"), "100-continue")) return read_body();
    write("HTTP/1.1 100 Continue\r\n\r\n", &Connection::read_body);
  }

  void read_body() {
    allow(body_seconds, reserved_bytes_);
    beast::http::async_read(transport_, input_, *parser_, after_reading(&Connection::hand_over));
  }

  void hand_over() {
    stop_waiting();
    request_.body = std::move(parser_->get().body());
    input_.shrink_to_fit();
    handler_(std::exchange(request_, {}),
             [self = shared_from_this()](Response response) { self->respond(std::move(response)); });
  }

  void refuse(int status, std::string_view message) {
    keeps_alive_ = false;
    respond(refusal_response(status, message));
  }

  static std::string head_of(const Response& response) {
    const auto status = static_cast<beast::http::status>(response.status);
    std::string head =
        fmt::format("HTTP/1.1 {} {}\r\nDate: {}\r\n", response.status, std::string(obsolete_reason(status)),
                    os::format_time(os::unix_time(), "%a, %d %b %Y %H:%M:%S GMT", os::Zone::utc));
    for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
    return head + "\r\n";
  }

  void respond(Response response) {
    if (response.events && !is_head_) return start_stream(std::move(response));
    // Anybody may ask for a file, and then not read it. Any other answer is the result of work that has been done.
    const bool is_file =
        std::ranges::any_of(response.headers, [](const auto& header) { return header.first == "ETag"; });
    if (!reserve(response.body.size()) && is_file) return refuse(503, "Too many large answers are under way");
    if (response.status != 304) response.headers.emplace_back("Content-Length", std::to_string(response.body.size()));
    response.headers.emplace_back("Connection", keeps_alive_ ? "keep-alive" : "close");
    output_ = head_of(response);
    if (!is_head_) output_ += response.body;
    write(output_, keeps_alive_ ? &Connection::read_header : &Connection::linger);
  }

  /// A handler that goes on with `next`, unless writing failed.
  std::function<void(Status, std::size_t)> after_writing(std::size_t bytes, Step next) {
    is_writing_ = true;
    allow(write_seconds, bytes);
    return [self = shared_from_this(), next](Status status, std::size_t) {
      if (status) return self->close();
      self->is_writing_ = false;
      self->stop_waiting();
      std::string().swap(self->output_);
      self->held_event_.reset();
      ((*self).*next)();
    };
  }

  /// `text` must stay until `next` is called.
  void write(std::string_view text, Step next) {
    asio::async_write(transport_, asio::buffer(text.data(), text.size()), after_writing(text.size(), next));
  }

  /// Closing with input unread resets the connection, and the client would lose the answer.
  void linger() {
    Status ignored;
    transport_.socket().shutdown(asio::socket_base::shutdown_send, ignored);
    allow(linger_seconds);
    if (!is_discarding_) discard_input();
  }

  /// Until the client closes its end.
  void discard_input() {
    is_discarding_ = true;
    input_.clear();
    transport_.async_read_some(
        input_.prepare(max_message_size),
        [self = shared_from_this()](Status status, std::size_t) { status ? self->close() : self->discard_input(); });
  }

  void start_stream(Response response) {
    reserve(0);
    events_ = std::move(response.events);
    style_ = response.style;
    if (style_ != StreamStyle::server_sent) return accept_websocket();
    parser_.reset();
    if (is_chunked_) response.headers.emplace_back("Transfer-Encoding", "chunked");
    response.headers.emplace_back("Connection", "close");
    constexpr std::string_view retry = "retry: 400\n";
    output_ =
        head_of(response) + (is_chunked_ ? fmt::format("{:x}\r\n{}\r\n", retry.size(), retry) : std::string(retry));
    write(output_, &Connection::send_events);
    discard_input();
  }

  void end_stream() {
    events_.reset();
    if (websocket_ || !is_chunked_) return close();
    write("0\r\n\r\n", &Connection::linger);
  }

  void accept_websocket() {
    websocket_ = std::make_unique<beast::websocket::stream<Transport&, false>>(transport_);
    websocket_->read_message_max(max_message_size);
    websocket_->auto_fragment(false);
    input_.clear();
    websocket_->async_accept(parser_->get(),
                             [next = after_writing(0, &Connection::read_message)](Status status) { next(status, 0); });
  }

  /// As in Salt, events start once the client has said that it is ready.
  void read_message() {
    parser_.reset();
    websocket_->async_read(input_, [self = shared_from_this()](Status status, std::size_t size) {
      if (status) return self->close();
      const std::string_view message(static_cast<const char*>(self->input_.data().data()), size);
      self->is_client_ready_ = self->is_client_ready_ || message == "websocket client ready";
      self->owes_greeting_ = self->style_ == StreamStyle::websocket;
      self->input_.clear();
      self->send_events();
      self->read_message();
    });
  }

  void send_message(std::string_view text) {
    websocket_->async_write(asio::buffer(text.data(), text.size()),
                            after_writing(text.size(), &Connection::send_events));
  }

  Connections& all_;
  Transport transport_;
  asio::steady_timer deadline_{transport_.get_executor()};
  const std::string address_;
  const std::size_t max_body_size_;
  const Handler& handler_;

  std::optional<double> awaited_since_;
  std::size_t reserved_bytes_ = 0;
  beast::flat_buffer input_{2 * max_header_size};
  std::optional<Parser> parser_;
  Request request_;
  std::string output_;
  bool is_head_ = false;
  bool is_chunked_ = true;
  bool keeps_alive_ = false;
  bool is_writing_ = false;
  bool is_discarding_ = false;

  // Of a stream.
  std::shared_ptr<Subscription> events_;
  StreamStyle style_ = StreamStyle::server_sent;
  std::shared_ptr<const WrittenEvent> held_event_;  // the one that is being written
  std::unique_ptr<beast::websocket::stream<Transport&, false>> websocket_;
  bool is_client_ready_ = false;
  bool owes_greeting_ = false;
};

}  // namespace brine::api
