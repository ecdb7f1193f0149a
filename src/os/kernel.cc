#include "os/kernel.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "os/descriptor.h"

namespace brine::os {

Kernel kernel() {
  utsname names{};
  if (uname(&names) != 0) throw_errno("identify", "the kernel");
  return {names.sysname, names.nodename, names.release, names.version, names.machine};
}

int online_processors() { return static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)); }

}  // namespace brine::os
