find_package(GTest REQUIRED)
find_library(RAPIDCHECK rapidcheck REQUIRED)

# GoogleTest's header is most of what a test file compiles.
file(CONFIGURE OUTPUT no_code.cc CONTENT "")
add_library(test_headers OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/no_code.cc)
target_link_libraries(test_headers PRIVATE GTest::gtest)
target_compile_options(test_headers PRIVATE -O0 -U_FORTIFY_SOURCE)
target_precompile_headers(test_headers PRIVATE ${PROJECT_SOURCE_DIR}/cmake/common_headers.h <gtest/gtest.h>)

# tests/LAYER/*.cc becomes the program LAYER_tests, which links that layer alone.
get_property(layers GLOBAL PROPERTY BRINE_LAYERS)
add_custom_target(unit_tests)
set(store_test_definitions BRINE_TESTS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
set(api_test_definitions BRINE_DOCS_FOLDER="${PROJECT_SOURCE_DIR}/docs")
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cc)
  if(NOT sources)
    continue()
  endif()
  add_executable(${layer}_tests ${sources})
  target_link_libraries(${layer}_tests PRIVATE brine_${layer} brine_os GTest::gtest_main ${RAPIDCHECK})
  target_include_directories(${layer}_tests PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${layer}_tests PRIVATE ${${layer}_test_definitions})
  # Tests spend their time in the layers; unoptimised, they compile in a third of the time.
  target_compile_options(${layer}_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
  target_precompile_headers(${layer}_tests REUSE_FROM test_headers)
  set_target_properties(${layer}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(unit_tests ${layer}_tests)
endforeach()

# A master starts the salt-run that lies beside its own program.
add_dependencies(master_tests salt-run)
file(CREATE_LINK ../bin/salt-run ${PROJECT_BINARY_DIR}/tests/salt-run SYMBOLIC)

if(BRINE_FUZZ)
  add_subdirectory(fuzz)
endif()
