#pragma once

#include <string>
#include <vector>

#include "base/ip.h"

namespace brine::os {

struct Interface {
  std::string name;
  std::string hardware_address;
  bool up = false;
  std::vector<IpNetwork> addresses;
};

std::vector<Interface> interfaces();
std::string host_name();
/// The fully qualified name as the host name and /etc/hosts give it. DNS is never asked, so this cannot hang.
std::string qualified_host_name();

}  // namespace brine::os
