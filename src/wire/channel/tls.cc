#include "wire/channel/tls.h"

// SSL_SESSION_get_time() has a successor only from OpenSSL 3.3 on.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <ctime>

#include "base/digest.h"
#include "base/error.h"
#include "base/openssl.h"

namespace brine::wire::channel {
namespace {

const SharedLibrary& libssl() {
  static const SharedLibrary library("libssl.so.3");
  return library;
}

#define BRINE_FROM_LIBSSL(name) BRINE_IMPORT_ON_FIRST_USE(libssl, name)

BRINE_FROM_OPENSSL(ASN1_INTEGER_set);
BRINE_FROM_OPENSSL(ASN1_TIME_set_string);
BRINE_FROM_OPENSSL(BIO_clear_flags);
BRINE_FROM_OPENSSL(BIO_get_data);
BRINE_FROM_OPENSSL(BIO_meth_new);
BRINE_FROM_OPENSSL(BIO_meth_set_ctrl);
BRINE_FROM_OPENSSL(BIO_meth_set_read);
BRINE_FROM_OPENSSL(BIO_meth_set_write);
BRINE_FROM_OPENSSL(BIO_new);
BRINE_FROM_OPENSSL(BIO_set_data);
BRINE_FROM_OPENSSL(BIO_set_flags);
BRINE_FROM_OPENSSL(BIO_set_init);
BRINE_FROM_OPENSSL(ERR_clear_error);
BRINE_FROM_OPENSSL(ERR_peek_last_error);
BRINE_FROM_OPENSSL(ERR_reason_error_string);
BRINE_FROM_OPENSSL(EVP_sha256);
BRINE_FROM_OPENSSL(X509_NAME_add_entry_by_txt);
BRINE_FROM_OPENSSL(X509_free);
BRINE_FROM_OPENSSL(X509_get_pubkey);
BRINE_FROM_OPENSSL(X509_get_serialNumber);
BRINE_FROM_OPENSSL(X509_get_subject_name);
BRINE_FROM_OPENSSL(X509_getm_notAfter);
BRINE_FROM_OPENSSL(X509_getm_notBefore);
BRINE_FROM_OPENSSL(X509_new);
BRINE_FROM_OPENSSL(X509_set_issuer_name);
BRINE_FROM_OPENSSL(X509_set_pubkey);
BRINE_FROM_OPENSSL(X509_sign);
BRINE_FROM_LIBSSL(SSL_CTX_ctrl);
BRINE_FROM_LIBSSL(SSL_CTX_free);
BRINE_FROM_LIBSSL(SSL_CTX_new);
BRINE_FROM_LIBSSL(SSL_CTX_set_cert_verify_callback);
BRINE_FROM_LIBSSL(SSL_CTX_set_ciphersuites);
BRINE_FROM_LIBSSL(SSL_CTX_set_num_tickets);
BRINE_FROM_LIBSSL(SSL_CTX_set_session_id_context);
BRINE_FROM_LIBSSL(SSL_CTX_set_session_ticket_cb);
BRINE_FROM_LIBSSL(SSL_CTX_set_timeout);
BRINE_FROM_LIBSSL(SSL_CTX_set_verify);
BRINE_FROM_LIBSSL(SSL_CTX_use_PrivateKey);
BRINE_FROM_LIBSSL(SSL_CTX_use_certificate);
BRINE_FROM_LIBSSL(SSL_SESSION_dup);
BRINE_FROM_LIBSSL(SSL_SESSION_free);
BRINE_FROM_LIBSSL(SSL_SESSION_get_time);
BRINE_FROM_LIBSSL(SSL_SESSION_is_resumable);
BRINE_FROM_LIBSSL(SSL_do_handshake);
BRINE_FROM_LIBSSL(SSL_free);
BRINE_FROM_LIBSSL(SSL_get0_peer_certificate);
BRINE_FROM_LIBSSL(SSL_get_error);
BRINE_FROM_LIBSSL(SSL_get_session);
BRINE_FROM_LIBSSL(SSL_has_pending);
BRINE_FROM_LIBSSL(SSL_new);
BRINE_FROM_LIBSSL(SSL_new_session_ticket);
BRINE_FROM_LIBSSL(SSL_read);
BRINE_FROM_LIBSSL(SSL_session_reused);
BRINE_FROM_LIBSSL(SSL_set_accept_state);
BRINE_FROM_LIBSSL(SSL_set_bio);
BRINE_FROM_LIBSSL(SSL_set_connect_state);
BRINE_FROM_LIBSSL(SSL_set_session);
BRINE_FROM_LIBSSL(SSL_want);
BRINE_FROM_LIBSSL(SSL_write);
BRINE_FROM_LIBSSL(TLS_method);

/// The longest that TLS 1.3 allows.
constexpr long ticket_seconds = 7L * 24 * 3600;
/// Twice what the largest key needs.
constexpr long max_certificate_size = 10 << 10;
/// OpenSSL takes a name, a key for HMAC and one for AES.
constexpr std::size_t ticket_keys_size = 80;
/// The first is as strong as the key exchange, and processors have instructions for its hash.
constexpr const char* cipher_suites = "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256";
constexpr std::string_view protocol_name = "brine channel";

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

std::string latest_failure() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the connection was closed";
}

void require(bool succeeded) {
  if (!succeeded) throw Error("OpenSSL cannot set up TLS: {}", latest_failure());
}

/// Its dates and names are never looked at, so a wrong clock locks nobody out.
std::shared_ptr<X509> make_certificate(EVP_PKEY* key) {
  std::shared_ptr<X509> certificate(X509_new(), X509_free);
  X509* fields = certificate.get();
  require(fields != nullptr);
  X509_NAME* name = X509_get_subject_name(fields);
  require(X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, bytes_of("brine"), -1, -1, 0) == 1 &&
          X509_set_issuer_name(fields, name) == 1 && ASN1_INTEGER_set(X509_get_serialNumber(fields), 1) == 1 &&
          ASN1_TIME_set_string(X509_getm_notBefore(fields), "700101000000Z") == 1 &&
          ASN1_TIME_set_string(X509_getm_notAfter(fields), "99991231235959Z") == 1 &&
          X509_set_pubkey(fields, key) == 1 && X509_sign(fields, key, EVP_sha256()) > 0);
  return certificate;
}

int socket_of(BIO* bio) { return static_cast<int>(reinterpret_cast<std::intptr_t>(BIO_get_data(bio))); }

int report_transfer(BIO* bio, ssize_t size, int direction) {
  const bool must_wait = size < 0 && (errno == EAGAIN || errno == EINTR);
  BIO_clear_flags(bio, BIO_FLAGS_RWS | BIO_FLAGS_SHOULD_RETRY);
  if (must_wait) BIO_set_flags(bio, direction | BIO_FLAGS_SHOULD_RETRY);
  return static_cast<int>(size);
}

/// OpenSSL's own way to a socket raises SIGPIPE when the peer has gone.
const BIO_METHOD* socket_method() {
  static const BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "socket");
    require(made != nullptr);
    BIO_meth_set_read(made, [](BIO* bio, char* buffer, int size) {
      return report_transfer(bio, ::recv(socket_of(bio), buffer, size, 0), BIO_FLAGS_READ);
    });
    BIO_meth_set_write(made, [](BIO* bio, const char* bytes, int size) {
      return report_transfer(bio, ::send(socket_of(bio), bytes, size, MSG_NOSIGNAL), BIO_FLAGS_WRITE);
    });
    BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return method;
}

/// OpenSSL spoils a session whose connection ends abruptly, which is just when it is needed. So it only sees copies.
Ticket copy_of(const SSL_SESSION* session) { return {SSL_SESSION_dup(session), SSL_SESSION_free}; }

/// OpenSSL would replace every ticket that is used, which is a quarter of the work of resuming.
SSL_TICKET_RETURN judge_ticket(SSL* /*stream*/, SSL_SESSION* session, const unsigned char* /*key_name*/,
                               std::size_t /*key_name_size*/, SSL_TICKET_STATUS status, void* /*context*/) {
  if (status != SSL_TICKET_SUCCESS && status != SSL_TICKET_SUCCESS_RENEW) return SSL_TICKET_RETURN_IGNORE_RENEW;
  const bool is_young = std::time(nullptr) - SSL_SESSION_get_time(session) < ticket_renewal_seconds;
  return is_young ? SSL_TICKET_RETURN_USE : SSL_TICKET_RETURN_USE_RENEW;
}

}  // namespace

TlsContext::TlsContext(const PrivateKey& key, bool is_master)
    : context_(SSL_CTX_new(TLS_method()), SSL_CTX_free), is_master_(is_master) {
  SSL_CTX* context = context_.get();
  require(context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
          SSL_CTX_use_certificate(context, make_certificate(key.handle()).get()) == 1 &&
          SSL_CTX_use_PrivateKey(context, key.handle()) == 1);
  // OpenSSL 3.5 would prefer ML-KEM, and keep its large keys for as long as each connection lasts.
  require(SSL_CTX_set1_groups_list(context, "X25519:P-256") == 1);
  require(SSL_CTX_set_ciphersuites(context, cipher_suites) == 1);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_cert_verify_callback(
      context, [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
  SSL_CTX_set_max_cert_list(context, max_certificate_size);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
}

TlsContext TlsContext::for_minion(const PrivateKey& key) { return {key, false}; }

TlsContext TlsContext::for_master(const PrivateKey& key) {
  TlsContext master(key, true);
  SSL_CTX* context = master.context_.get();
  const std::string secret = key.private_pem();
  std::string keys = hmac("sha512", secret, "brine ticket keys 1") + hmac("sha512", secret, "brine ticket keys 2");
  SSL_CTX_set_timeout(context, ticket_seconds);
  require(SSL_CTX_set_tlsext_ticket_keys(context, keys.data(), ticket_keys_size) == 1 &&
          SSL_CTX_set_num_tickets(context, 1) == 1 &&
          SSL_CTX_set_session_ticket_cb(context, nullptr, judge_ticket, nullptr) == 1 &&
          SSL_CTX_set_session_id_context(context, bytes_of(protocol_name), protocol_name.size()) == 1);
  return master;
}

TlsStream::TlsStream(const TlsContext& context, os::Descriptor socket, const Ticket& ticket)
    : socket_(std::move(socket)), stream_(SSL_new(context.context_.get()), SSL_free) {
  require(stream_ != nullptr);
  BIO* bio = BIO_new(socket_method());
  require(bio != nullptr);
  BIO_set_data(bio, reinterpret_cast<void*>(std::intptr_t{socket_.get()}));  // NOLINT(performance-no-int-to-ptr)
  BIO_set_init(bio, 1);
  SSL_set_bio(stream_.get(), bio, bio);
  context.is_master_ ? SSL_set_accept_state(stream_.get()) : SSL_set_connect_state(stream_.get());
  if (ticket) SSL_set_session(stream_.get(), copy_of(ticket.get()).get());
}

void TlsStream::check(int status) const {
  const int error = SSL_get_error(stream_.get(), status);
  if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) throw Error("{}", latest_failure());
}

bool TlsStream::shake_hands() {
  ERR_clear_error();
  const int status = SSL_do_handshake(stream_.get());
  if (status != 1) check(status);
  return status == 1;
}

bool TlsStream::awaits_room() const { return SSL_want(stream_.get()) == SSL_WRITING; }

std::size_t TlsStream::read(std::span<char> buffer) {
  ERR_clear_error();
  const int size = SSL_read(stream_.get(), buffer.data(), static_cast<int>(buffer.size()));
  if (size > 0) return size;
  check(size);
  return 0;
}

bool TlsStream::has_read_ahead() const { return SSL_has_pending(stream_.get()) == 1; }

bool TlsStream::write(std::string_view record) {
  ERR_clear_error();
  const int size = SSL_write(stream_.get(), record.data(), static_cast<int>(record.size()));
  if (size <= 0) check(size);
  return size > 0;
}

bool TlsStream::was_resumed() const { return SSL_session_reused(stream_.get()) == 1; }

std::optional<PublicKey> TlsStream::peer_key() const {
  X509* certificate = SSL_get0_peer_certificate(stream_.get());
  return certificate != nullptr ? PublicKey::adopt(X509_get_pubkey(certificate)) : std::nullopt;
}

Ticket TlsStream::ticket() const {
  const SSL_SESSION* session = SSL_get_session(stream_.get());
  return session != nullptr && SSL_SESSION_is_resumable(session) == 1 ? copy_of(session) : nullptr;
}

void TlsStream::renew_ticket() { SSL_new_session_ticket(stream_.get()); }

}  // namespace brine::wire::channel
