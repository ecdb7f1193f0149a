# A layer may include only those that it uses, directly or through another. tools/lint checks that.
brine_layer(base USES PkgConfig::MD PkgConfig::PCRE2 ${UNISTRING} Threads::Threads ${CMAKE_DL_LIBS})
brine_layer(os USES brine_base)
brine_layer(formats USES brine_base PkgConfig::YAML)
brine_layer(jinja USES brine_formats)
brine_layer(config USES brine_os brine_formats)
brine_layer(match USES brine_base)
brine_layer(messages USES brine_base)
brine_layer(function USES brine_config brine_match)
brine_layer(git USES brine_function)
brine_layer(render USES brine_git brine_jinja)
brine_layer(state USES brine_render)
brine_layer(python USES brine_state)
brine_embed_python(brine_python ${CMAKE_CURRENT_SOURCE_DIR}/python/runtime)
brine_layer(pillar USES brine_python)
target_include_directories(brine_pillar SYSTEM PRIVATE ${PQ_INCLUDE_DIRS} ${SQLite3_INCLUDE_DIRS})
brine_layer(modules USES brine_pillar brine_messages ZLIB::ZLIB)
brine_layer(wire USES brine_config)
brine_layer(store USES brine_config brine_messages SQLite::SQLite3)
target_include_directories(brine_store SYSTEM PRIVATE ${PQ_INCLUDE_DIRS})
brine_layer(logins USES brine_config brine_jinja)
brine_layer(client USES brine_function brine_wire brine_store)
brine_layer(runners USES brine_client brine_modules)
brine_layer(master USES brine_client brine_logins brine_modules PkgConfig::PROMETHEUS)
brine_layer(minion USES brine_modules brine_wire)
brine_layer(ssh USES brine_master brine_minion)
brine_layer(api USES brine_client PkgConfig::SSL)
brine_layer(output USES brine_formats)
brine_layer(inspect USES brine_modules)
# Offered to every program, the linker would take parts of ssh for the templates that they happen to hold.
set(is_salt_ssh $<STREQUAL:$<TARGET_PROPERTY:NAME>,salt-ssh>)
set(is_salt_api $<STREQUAL:$<TARGET_PROPERTY:NAME>,salt-api>)
brine_layer(cli USES brine_master brine_runners brine_minion $<${is_salt_ssh}:brine_ssh> $<${is_salt_api}:brine_api> brine_output brine_inspect CLI11::CLI11)

execute_process(COMMAND git rev-parse --short=12 HEAD WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
set_source_files_properties(base/version.cc PROPERTIES COMPILE_DEFINITIONS
                            "BRINE_VERSION=\"${PROJECT_VERSION}\";BRINE_COMMIT=\"${commit}\"")

# cli/salt_call_main.cc becomes bin/salt-call.
file(GLOB mains CONFIGURE_DEPENDS cli/*_main.cc)
add_custom_target(programs)
foreach(main IN LISTS mains)
  cmake_path(GET main STEM program)
  string(REGEX REPLACE "_main$" "" program ${program})
  string(REPLACE "_" "-" program ${program})
  add_executable(${program} ${main})
  target_link_libraries(${program} PRIVATE brine_cli)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_dependencies(programs ${program})
endforeach()

# These two compile trees and then exit, and spend a fifth of their time in glibc's allocator. The daemons keep it,
# because it holds on to less memory.
if(NOT BRINE_SANITIZE)
  find_library(MIMALLOC mimalloc REQUIRED)
  target_link_libraries(salt-call PRIVATE ${MIMALLOC})
  target_link_libraries(brine PRIVATE ${MIMALLOC})
  # Loading the shared C++ library is a third of a short command's time. A library that is opened later may bring
  # that one, and must not find parts of this one.
  foreach(command salt salt-call salt-ssh)
    target_link_options(${command} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
  endforeach()
endif()
