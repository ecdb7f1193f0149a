#include "wire/endpoint.h"

#include <fmt/core.h>

namespace brine::wire {

std::string Endpoint::str() const {
  return address.v6 ? fmt::format("tcp://[{}]:{}", address.str(), port)
                    : fmt::format("tcp://{}:{}", address.str(), port);
}

}  // namespace brine::wire
