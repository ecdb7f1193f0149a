#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "function/signature.h"

namespace brine {

/// The argument struct of a function that takes none.
struct NoArgs {};

// Not templates, so that each declaration compiles to little code.
void add_parameter(Signature& signature, const Parameter& parameter);
void add_without_member(Signature& signature, std::initializer_list<std::string_view> names, Parameter::Role role,
                        std::string_view doc);

/// Fills a Signature from the members of the argument struct A. The member gives the type, A{} the default, and the
/// order of the calls gives Salt's positional order. A may inherit members from structs that several functions share.
template <class A>
class Declaration {
 public:
  explicit Declaration(Signature& signature) : signature_(signature) {
    signature.make_arguments = []() -> void* { return new A(); };
    signature.destroy_arguments = [](void* arguments) { delete static_cast<A*>(arguments); };
  }

  template <class T, class Owner>
  Declaration& required(std::string_view name, T Owner::*member, std::string_view doc) {
    return add(name, Parameter::Role::required, prototype_.*member, doc);
  }

  template <class T, class Owner>
  Declaration& optional(std::string_view name, T Owner::*member, std::string_view doc) {
    return add(name, Parameter::Role::optional, prototype_.*member, doc);
  }

  /// Takes the remaining positional arguments, as a List or Strings.
  template <class T, class Owner>
  Declaration& rest(std::string_view name, T Owner::*member, std::string_view doc) {
    return add(name, Parameter::Role::rest, prototype_.*member, doc);
  }

  /// Takes the remaining keyword arguments.
  template <class Owner>
  Declaration& keywords(std::string_view name, Dict Owner::*member, std::string_view doc) {
    return add(name, Parameter::Role::keywords, prototype_.*member, doc);
  }

  Declaration& inert(std::initializer_list<std::string_view> names, std::string_view why) {
    add_without_member(signature_, names, Parameter::Role::inert, why);
    return *this;
  }

  Declaration& unsupported(std::initializer_list<std::string_view> names) {
    add_without_member(signature_, names, Parameter::Role::unsupported, "");
    return *this;
  }

  Declaration& example(std::string_view text) {
    signature_.examples.push_back(text);
    return *this;
  }

  // See Signature for what these mean.
  Declaration& outputter(std::string_view name) {
    signature_.outputter = name;
    return *this;
  }

  Declaration& self_contained() {
    signature_.self_contained = true;
    return *this;
  }

  Declaration& trivial() {
    signature_.trivial = true;
    return *this;
  }

  Declaration& warns_of_unknown() {
    signature_.warns_of_unknown = true;
    return *this;
  }

 private:
  template <class T>
  Declaration& add(std::string_view name, Parameter::Role role, const T& member, std::string_view doc) {
    const auto offset = reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(&prototype_);
    add_parameter(signature_, {name, doc, role, field_type(&member), static_cast<std::size_t>(offset)});
    return *this;
  }

  Signature& signature_;
  A prototype_{};
};

}  // namespace brine
