#pragma once

#include <string>

namespace brine::os {

/// As uname(2) gives it.
struct Kernel {
  std::string name;
  std::string node;
  std::string release;
  std::string version;
  std::string machine;
};

Kernel kernel();
int online_processors();

}  // namespace brine::os
