// The compiled part of fmt. Debian has it only as a shared library, which would bring the shared C++ library into the
// commands that link it statically.

#include <fmt/format-inl.h>

template auto fmt::detail::thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto fmt::detail::decimal_point_impl<char>(locale_ref) -> char;
