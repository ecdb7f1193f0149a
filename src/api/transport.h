#pragma once

// Boost 1.74's Asio uses std::exchange without including it.
#include <utility>
// The order of these matters.
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/core/role.hpp>
#include <functional>
#include <memory>
#include <optional>

#include "api/site.h"
#include "base/error.h"
#include "os/files.h"

/// Only server.cc includes this and connection.h: Boost takes long to compile, and so is compiled once.
namespace brine::api {

namespace asio = boost::asio;
namespace beast = boost::beast;
using Status = boost::system::error_code;

inline asio::ssl::context make_tls_context(const TlsSettings& settings) {
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX* native = context.native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  SSL_CTX_set_options(native, SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  // A resumed session would skip the check of a client's certificate, and each one that is kept takes memory.
  SSL_CTX_set_session_cache_mode(native, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(native, SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(native, 0);
  context.set_password_callback([](std::size_t, asio::ssl::context::password_purpose) { return std::string(); });

  Status status;
  const auto check = [&](const std::string& path) {
    if (status) throw Error("Cannot use {} for TLS: {}", path, status.message());
  };
  const std::string chain = os::read_file(settings.certificate_file) + "\n" +
                            (settings.chain_file.empty() ? "" : os::read_file(settings.chain_file));
  context.use_certificate_chain(asio::buffer(chain), status);
  check(settings.certificate_file);
  context.use_private_key(asio::buffer(os::read_file(settings.key_file)), asio::ssl::context::pem, status);
  check(settings.key_file);
  if (SSL_CTX_check_private_key(native) != 1)
    throw Error("{} is not the key of {}", settings.key_file, settings.certificate_file);
  if (settings.client_certificate == TlsSettings::ClientCertificate::none) return context;
  context.add_certificate_authority(asio::buffer(os::read_file(settings.authorities_file)), status);
  check(settings.authorities_file);
  const bool is_required = settings.client_certificate == TlsSettings::ClientCertificate::required;
  context.set_verify_mode(asio::ssl::verify_peer | (is_required ? asio::ssl::verify_fail_if_no_peer_cert : 0));
  return context;
}

/// A TCP connection with or without TLS, as one type of stream. Handlers lose their types here, so that Asio's
/// templates are compiled once, and not for each of Beast's operations. OpenSSL works on the socket itself, because
/// Asio's own TLS stream keeps 68 kB of buffers for each connection, even an idle one.
class Transport {
 public:
  using executor_type = asio::ip::tcp::socket::executor_type;

  /// Null is without TLS.
  Transport(asio::ip::tcp::socket socket, asio::ssl::context* tls) : socket_(std::move(socket)) {
    if (tls == nullptr) return;
    socket_.non_blocking(true);
    tls_.reset(SSL_new(tls->native_handle()));
    if (!tls_ || SSL_set_fd(tls_.get(), socket_.native_handle()) != 1) throw Error("Cannot start TLS");
    SSL_set_mode(tls_.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE);
  }

  executor_type get_executor() { return socket_.get_executor(); }
  asio::ip::tcp::socket& socket() { return socket_; }

  void handshake(const std::function<void(Status)>& done) {
    if (!tls_) return done({});
    persist([](SSL* tls, std::size_t*) { return SSL_accept(tls); },
            [done](Status status, std::size_t) { done(status); });
  }

  /// Empty unless the client showed a certificate, which has then been verified.
  std::string certificate_name() {
    const X509* certificate = tls_ ? SSL_get0_peer_certificate(tls_.get()) : nullptr;
    if (certificate == nullptr) return "";
    const X509_NAME* subject = X509_get_subject_name(certificate);
    const X509_NAME_ENTRY* entry =
        X509_NAME_get_entry(subject, X509_NAME_get_index_by_NID(subject, NID_commonName, -1));
    unsigned char* text = nullptr;
    const int size = entry != nullptr ? ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(entry)) : -1;
    std::string name = size > 0 ? std::string(reinterpret_cast<const char*>(text), size) : "";
    OPENSSL_free(text);
    return name;
  }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    const auto first = first_of<asio::mutable_buffer>(buffers);
    read(first, erased(std::forward<Handler>(handler)));
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    const auto first = first_of<asio::const_buffer>(buffers);
    write(first, erased(std::forward<Handler>(handler)));
  }

  /// What is under way fails.
  void close() {
    Status ignored;
    socket_.close(ignored);
  }

 private:
  using Done = std::function<void(Status, std::size_t)>;

  template <class Buffer, class Buffers>
  static Buffer first_of(const Buffers& buffers) {
    for (const Buffer buffer : beast::buffers_range_ref(buffers)) {
      if (buffer.size() > 0) return buffer;
    }
    return {};
  }

  /// A handler may be one that cannot be copied.
  template <class Handler>
  static Done erased(Handler&& handler) {
    return [held = std::make_shared<std::decay_t<Handler>>(std::forward<Handler>(handler))](
               Status status, std::size_t size) { (*held)(status, size); };
  }

  /// Repeats a call of OpenSSL whenever the socket is ready for what it wants, until it succeeds or fails.
  void persist(std::function<int(SSL*, std::size_t*)> call, Done done) {
    std::size_t size = 0;
    ERR_clear_error();
    // OpenSSL still has the number of a socket that is closed, which may be another's by now.
    const int outcome = socket_.is_open() ? SSL_get_error(tls_.get(), call(tls_.get(), &size)) : SSL_ERROR_SYSCALL;
    if (outcome != SSL_ERROR_WANT_READ && outcome != SSL_ERROR_WANT_WRITE) {
      const Status status = outcome == SSL_ERROR_NONE ? Status() : Status(asio::error::connection_aborted);
      return asio::post(get_executor(), [done = std::move(done), status, size] { done(status, size); });
    }
    socket_.async_wait(outcome == SSL_ERROR_WANT_READ ? asio::socket_base::wait_read : asio::socket_base::wait_write,
                       [this, call = std::move(call), done = std::move(done)](Status status) {
                         status ? done(status, 0) : persist(call, done);
                       });
  }

  void read(asio::mutable_buffer buffer, Done done) {
    if (!tls_ || buffer.size() == 0) return socket_.async_read_some(buffer, std::move(done));
    persist([buffer](SSL* tls, std::size_t* size) { return SSL_read_ex(tls, buffer.data(), buffer.size(), size); },
            std::move(done));
  }

  void write(asio::const_buffer buffer, Done done) {
    if (!tls_ || buffer.size() == 0) return socket_.async_write_some(buffer, std::move(done));
    persist([buffer](SSL* tls, std::size_t* size) { return SSL_write_ex(tls, buffer.data(), buffer.size(), size); },
            std::move(done));
  }

  asio::ip::tcp::socket socket_;
  std::unique_ptr<SSL, void (*)(SSL*)> tls_{nullptr, &SSL_free};
};

// How Beast's WebSocket ends a stream that it does not know.
inline void beast_close_socket(Transport& transport) { transport.close(); }

template <class Handler>
void async_teardown(beast::role_type /*role*/, Transport& transport, Handler&& handler) {
  transport.close();
  asio::post(transport.get_executor(), [done = std::forward<Handler>(handler)]() mutable { done(Status()); });
}

}  // namespace brine::api
