#include "modules/config/sdb.h"

#include "base/text.h"
#include "function/extensions.h"
#include "function/registry.h"

namespace brine::modules {
namespace {

constexpr std::string_view scheme = "sdb://";

Value ask_driver(Context& context, const std::string& address, const std::string& action, const List& more) {
  const Strings parts = address.starts_with(scheme) ? split(address.substr(scheme.size()), "/", 1) : Strings();
  if (parts.size() != 2) throw Error("'{}' is not of the form sdb://PROFILE/KEY", address);
  const Value& own = context.config().all()[parts[0]];
  const Value profile = own.is_none() ? context.pillar()[parts[0]] : own;
  if (!profile["driver"].is_string()) throw Error("The sdb profile '{}' is not set, or names no driver", parts[0]);
  if (context.services().extensions == nullptr) throw Error("sdb cannot be used here");
  Args args{{parts[1]}, {{"profile", profile}}};
  args.positional.insert(args.positional.end(), more.begin(), more.end());
  return context.services().extensions->call(context, "sdb", fmt::format("{}.{}", profile["driver"], action),
                                             std::move(args));
}

struct SdbArgs {
  Value address;
  Value value;
  bool strict = false;
};

Value get(Context& context, const SdbArgs& args) {
  const bool is_address = args.address.is_string() && args.address.as_string().starts_with(scheme);
  return is_address || args.strict ? look_up_sdb(context, args.address.str()) : args.address;
}

Value set(Context& context, const SdbArgs& args) {
  return ask_driver(context, args.address.str(), "set", {args.value});
}
Value remove(Context& context, const SdbArgs& args) { return ask_driver(context, args.address.str(), "delete", {}); }

}  // namespace

Value look_up_sdb(Context& context, const std::string& address) { return ask_driver(context, address, "get", {}); }

void declare_sdb(Module& module) {
  constexpr std::string_view address_doc = "sdb://PROFILE/KEY.";
  module.function("sdb.get", &get, "Return a value through a driver of the tree's `_sdb`.")
      .required("uri", &SdbArgs::address, address_doc)
      .optional("strict", &SdbArgs::strict, "Fail for what is no such address, and do not return it as it is.");
  module.function("sdb.set", &set, "Store a value through such a driver.")
      .required("uri", &SdbArgs::address, address_doc)
      .required("value", &SdbArgs::value, "The value.");
  module.function("sdb.delete", &remove, "Remove a value through such a driver.")
      .required("uri", &SdbArgs::address, address_doc);
}

}  // namespace brine::modules
