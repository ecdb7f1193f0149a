#include "modules/catalog.h"

namespace brine::modules {

#define BRINE_MODULE(name, declare) void declare(Module& module);
#include "modules/catalog.inc"
#undef BRINE_MODULE

const Registry& catalog() {
  static const auto* const registry = new Registry(std::vector<Registry::Entry>{
#define BRINE_MODULE(name, declare) {name, &(declare)},
#include "modules/catalog.inc"
#undef BRINE_MODULE
  });
  return *registry;
}

}  // namespace brine::modules
