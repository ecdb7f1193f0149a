#pragma once

#include "base/shared_library.h"

namespace brine {

/// Loading OpenSSL takes longer than all the rest of a program's start, and a masterless run seldom needs it.
inline const SharedLibrary& openssl() {
  static const SharedLibrary library("libcrypto.so.3");
  return library;
}

}  // namespace brine

#define BRINE_FROM_OPENSSL(name) BRINE_IMPORT_ON_FIRST_USE(openssl, name)
