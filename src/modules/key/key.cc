#include "base/fingerprint.h"
#include "function/registry.h"
#include "os/files.h"
#include "os/path.h"

namespace brine::modules {
namespace {

struct FingerArgs {
  std::optional<std::string> hash_type;
};

Value finger_of(Context& context, const FingerArgs& a, std::string_view file) {
  const auto pem = os::read_file_if_exists(os::join_path(context.config().text("pki_dir"), file));
  return pem ? fingerprint(*pem, a.hash_type.value_or(context.config().text("hash_type"))) : "";
}

Value finger(Context& context, const FingerArgs& a) { return finger_of(context, a, "minion.pub"); }
Value finger_master(Context& context, const FingerArgs& a) { return finger_of(context, a, "minion_master.pub"); }

}  // namespace

void declare_key(Module& module) {
  constexpr std::string_view hash_doc = "The hash; the `hash_type` setting without it.";
  module.function("key.finger", &finger, "Return the fingerprint of this minion's key.")
      .optional("hash_type", &FingerArgs::hash_type, hash_doc)
      .example("salt-call --local key.finger");
  module
      .function("key.finger_master", &finger_master,
                "Return the fingerprint of the master's key, as this minion pinned it.")
      .optional("hash_type", &FingerArgs::hash_type, hash_doc);
}

}  // namespace brine::modules
