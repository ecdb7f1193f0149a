#pragma once

#include "base/shared_library.h"

// The large libraries that several parts use. Each brings up to two dozen others, so none is linked.
namespace brine::os {

inline const SharedLibrary& libarchive() {
  static const SharedLibrary library("libarchive.so.13");
  return library;
}

inline const SharedLibrary& libcurl() {
  static const SharedLibrary library("libcurl.so.4");
  return library;
}

inline const SharedLibrary& libpq() {
  static const SharedLibrary library("libpq.so.5");
  return library;
}

}  // namespace brine::os

#define LIBARCHIVE(name) BRINE_IMPORT(brine::os::libarchive(), name)
#define LIBCURL(name) BRINE_IMPORT(brine::os::libcurl(), name)
