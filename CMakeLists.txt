cmake_minimum_required(VERSION 3.25)
project(Brine VERSION 0.2.0 LANGUAGES CXX)

option(BRINE_TESTS "Build the unit tests" ON)
option(BRINE_FUZZ "Build the fuzz targets (needs clang)" OFF)
option(BRINE_PORTABLE "Link in the C++ library and the small C libraries, as packaging/build does" OFF)
set(BRINE_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

include(cmake/Compiler.cmake)
include(cmake/Libraries.cmake)
include(cmake/Layer.cmake)
include(cmake/PythonRuntime.cmake)

add_subdirectory(src)
add_subdirectory(bench)
add_subdirectory(packaging)
if(BRINE_TESTS)
  add_subdirectory(tests)
endif()
