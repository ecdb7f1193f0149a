#include "wire/capabilities.h"

#include "base/data.h"
#include "base/text.h"

namespace brine::wire {
namespace {

struct Capability {
  std::string_view name;
  bool Capabilities::*member;
};

constexpr Capability known[] = {{"fetch_files", &Capabilities::fetch_files}};

constexpr std::string_view list_field = "brine_capabilities";
/// The first release has no list. Its master sends this, which means `fetch_files`, and its minion looks for it.
constexpr std::string_view first_mark = "brine";

}  // namespace

Capabilities Capabilities::of_this_program() {
  Capabilities all;
  for (const Capability& capability : known) all.*capability.member = true;
  return all;
}

Capabilities Capabilities::read(const Value& message) {
  if (!message[list_field].is_list()) return {.fetch_files = message[first_mark].truthy()};
  const Strings names = to_strings(message[list_field]);
  Capabilities listed;
  for (const Capability& capability : known) listed.*capability.member = contains(names, capability.name);
  return listed;
}

void Capabilities::add_to(Dict& message) const {
  List names;
  for (const Capability& capability : known) {
    if (this->*capability.member) names.emplace_back(capability.name);
  }
  message.set(list_field, std::move(names));
  if (fetch_files) message.set(first_mark, 1);
}

Capabilities Capabilities::shared_with(const Capabilities& other) const {
  Capabilities both;
  for (const auto& [name, member] : known) both.*member = this->*member && other.*member;
  return both;
}

}  // namespace brine::wire
