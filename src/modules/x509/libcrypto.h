#pragma once

#include <openssl/bio.h>
#include <openssl/err.h>

#include <memory>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/openssl.h"

/// For the two files that call OpenSSL.
namespace brine::modules::pki {

BRINE_FROM_OPENSSL(BIO_ctrl);
BRINE_FROM_OPENSSL(BIO_free_all);
BRINE_FROM_OPENSSL(BIO_new);
BRINE_FROM_OPENSSL(BIO_s_mem);
BRINE_FROM_OPENSSL(ERR_clear_error);
BRINE_FROM_OPENSSL(ERR_peek_error);
BRINE_FROM_OPENSSL(ERR_reason_error_string);

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// Throws OpenSSL's reason unless a call has `succeeded`. `action` completes "Could not".
inline void check(bool succeeded, std::string_view action) {
  const char* reason = succeeded ? nullptr : ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  if (!succeeded) throw Error("Could not {}: {}", action, reason != nullptr ? reason : "OpenSSL gives no reason");
}

inline const unsigned char* bytes_of(std::string_view data) {
  return reinterpret_cast<const unsigned char*>(data.data());
}

/// What `write` puts into the BIO that it is given.
template <class Write>
std::string written_by(Write write) {
  const Owned<BIO> sink(BIO_new(BIO_s_mem()), BIO_free_all);
  write(sink.get());
  char* data = nullptr;
  const long size = BIO_ctrl(sink.get(), BIO_CTRL_INFO, 0, static_cast<void*>(&data));
  return size > 0 ? std::string(data, size) : std::string();
}

/// Through one of OpenSSL's i2d functions.
template <class T>
std::string to_der(int (*encode)(const T*, unsigned char**), const T* object) {
  const int size = encode(object, nullptr);
  check(size > 0, "encode it");
  std::string der(size, '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  encode(object, &end);
  return der;
}

/// Through one of its d2i functions. Null when `der` is something else.
template <class T>
Owned<T> from_der(T* (*decode)(T**, const unsigned char**, long), void (*release)(T*), std::string_view der) {
  const unsigned char* start = bytes_of(der);
  Owned<T> object(decode(nullptr, &start, static_cast<long>(der.size())), release);
  ERR_clear_error();
  return object;
}

}  // namespace brine::modules::pki
