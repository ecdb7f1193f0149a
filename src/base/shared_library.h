#pragma once

namespace brine {

/// A shared library that is loaded on first use, so that programs which never need it do not pay for it at start.
/// It stays loaded. Throws an Error that names what is missing.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* file_name);

  void* symbol(const char* name) const;

 private:
  const char* file_name_;
  void* handle_;
};

}  // namespace brine

/// The function `name` of a SharedLibrary, with the type that the library's own header gives it.
#define BRINE_IMPORT(library, name) reinterpret_cast<decltype(&::name)>((library).symbol(#name))

/// Declares `name` in the current namespace, hiding the library's own, so that code can call it as usual. `library` is
/// a function that returns the SharedLibrary.
#define BRINE_IMPORT_ON_FIRST_USE(library, name)                \
  constexpr decltype(&::name) name = [](auto... arguments) {    \
    static const auto function = BRINE_IMPORT(library(), name); \
    return function(arguments...);                              \
  }
