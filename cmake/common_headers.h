// What nearly every file includes. Compiling it once saves a quarter of the time of a build, and of clang-tidy.
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>
