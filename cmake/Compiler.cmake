set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1")

# Relative paths let checkouts in different folders share cached objects.
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
                                  CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wpedantic -Werror -Wno-missing-field-initializers
                    -fstack-protector-strong -fno-plt -ffunction-sections -fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 reports these inside std::string and std::optional when it optimises (its bugs 105329 and 80635).
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
# Not mold: Debian 12's keeps libraries that nothing calls, and loading them doubles the time of a short command.
# The portable toolchain has no gold, and takes GNU ld.
if(NOT BRINE_PORTABLE)
  add_link_options(-fuse-ld=gold)
endif()
add_link_options(LINKER:--gc-sections,--as-needed,-z,relro,-z,now)

# With the stack protector and full RELRO above. _FORTIFY_SOURCE needs optimisation, which the tests' own code lacks.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  add_compile_options(-fPIE -fstack-clash-protection -D_GLIBCXX_ASSERTIONS -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
  add_link_options(-pie)
  add_compile_definitions(BRINE_CHECK_SETTING_NAMES)
  # More of GCC 12's false reports inside std::string, which a precompiled header keeps it from silencing itself.
  add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow;-Wno-array-bounds>")
endif()

if(BRINE_SANITIZE)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_compile_options(-fsanitize=${BRINE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${BRINE_SANITIZE})
endif()
if(BRINE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
