#include "base/shared_library.h"

#include <dlfcn.h>

#include "base/error.h"

namespace brine {

SharedLibrary::SharedLibrary(const char* file_name) : file_name_(file_name), handle_(dlopen(file_name, RTLD_LAZY)) {
  if (handle_ == nullptr) throw Error("This needs the library {}, which cannot be loaded: {}", file_name, dlerror());
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) throw Error("The library {} is too old: it lacks {}", file_name_, name);
  return address;
}

}  // namespace brine
