#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "os/descriptor.h"
#include "wire/rsa.h"

struct ssl_ctx_st;
struct ssl_st;
struct ssl_session_st;

namespace brine::wire::channel {

/// The first byte of a TLS connection. ZeroMQ's is 0xff.
inline constexpr char tls_first_byte = 0x16;

/// One end's part in TLS 1.3, under a certificate that holds its RSA key and nothing else of use. Any certificate is
/// let through: the handshake proves that the peer owns that key, and the caller must then compare it with the one that
/// it knows. Copies are cheap, and threads may share one.
class TlsContext {
 public:
  /// Tickets are sealed with a key that follows from `key`, so they outlive the process, and suit every master that has
  /// that key.
  static TlsContext for_master(const PrivateKey& key);
  static TlsContext for_minion(const PrivateKey& key);

 private:
  friend class TlsStream;
  TlsContext(const PrivateKey& key, bool is_master);

  std::shared_ptr<ssl_ctx_st> context_;
  bool is_master_;
};

/// Lets a minion resume a session with no RSA work. The connection gets keys of its own all the same.
using Ticket = std::shared_ptr<ssl_session_st>;
inline constexpr long ticket_renewal_seconds = 24L * 3600;

/// TLS on a socket that does not block. Each call throws an Error when the connection has ended or is broken.
class TlsStream {
 public:
  TlsStream(const TlsContext& context, os::Descriptor socket, const Ticket& ticket = nullptr);

  int descriptor() const { return socket_.get(); }
  /// True once it is over.
  bool shake_hands();
  /// Whether the latest call stopped because the socket had no room.
  bool awaits_room() const;
  /// 0 when nothing has come.
  std::size_t read(std::span<char> buffer);
  /// Whether read() may have more although the socket has not.
  bool has_read_ahead() const;
  /// False when there was no room: the next call must offer the same bytes.
  bool write(std::string_view record);

  bool was_resumed() const;
  /// Nothing unless it is an RSA key.
  std::optional<PublicKey> peer_key() const;
  /// The latest that the master has sent; null when there is none.
  Ticket ticket() const;
  /// Has the master send a new one with its next write.
  void renew_ticket();

 private:
  /// Returns when the call that gave `status` only has to wait.
  void check(int status) const;

  os::Descriptor socket_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> stream_;
};

}  // namespace brine::wire::channel
