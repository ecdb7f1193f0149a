#include "modules/catalog.h"

namespace brine::modules {

// Each folder's catalog.inc names its modules, and the functions that declare some or all of each. They are listed
// because a static library would drop a file that registered itself and that nothing referred to.
#define BRINE_MODULE(name, declare) void declare(Module& module);
#include "catalogs.inc"
#undef BRINE_MODULE

const Registry& catalog() {
  static const auto* const registry = new Registry(std::vector<Registry::Entry>{
#define BRINE_MODULE(name, declare) {name, &(declare)},
#include "catalogs.inc"
#undef BRINE_MODULE
  });
  return *registry;
}

}  // namespace brine::modules
