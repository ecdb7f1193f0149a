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
target_include_directories(brine_modules SYSTEM PRIVATE ${PQ_INCLUDE_DIRS})
file(GLOB catalogs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} modules/*/catalog.inc)
list(TRANSFORM catalogs REPLACE ".+" "#include \"\\0\"")
list(JOIN catalogs "\n" catalogs)
file(CONFIGURE OUTPUT catalogs/catalogs.inc CONTENT "${catalogs}\n")
set_source_files_properties(modules/catalog.cc PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/catalogs)
brine_layer(wire USES brine_config)
brine_layer(store USES brine_config brine_messages SQLite::SQLite3)
target_include_directories(brine_store SYSTEM PRIVATE ${PQ_INCLUDE_DIRS})
brine_layer(logins USES brine_config brine_jinja)
brine_layer(client USES brine_function brine_wire brine_store)
brine_layer(runners USES brine_client brine_modules)
brine_layer(inspect USES brine_logins brine_modules)
brine_layer(changes USES brine_inspect brine_store)
brine_layer(master USES brine_changes brine_client brine_logins brine_modules PkgConfig::PROMETHEUS)
brine_layer(minion USES brine_modules brine_wire)
brine_layer(ssh USES brine_master brine_minion)
brine_layer(api USES brine_client PkgConfig::SSL)
if(BRINE_SANITIZE STREQUAL "thread")
  # Asio has fences, which TSan cannot follow.
  set_source_files_properties(api/server.cc PROPERTIES COMPILE_OPTIONS -Wno-tsan)
endif()
brine_layer(output USES brine_formats)
# Offered to every program, the linker would take parts of ssh for the templates that they happen to hold.
set(is_salt_ssh $<STREQUAL:$<TARGET_PROPERTY:NAME>,salt-ssh>)
set(is_salt_api $<STREQUAL:$<TARGET_PROPERTY:NAME>,salt-api>)
brine_layer(cli USES brine_master brine_runners brine_minion $<${is_salt_ssh}:brine_ssh> $<${is_salt_api}:brine_api> brine_output brine_inspect CLI11::CLI11)

# Compiling a tree has no one busy function, which is where a profile helps the compiler most.
foreach(layer base os formats jinja function render state pillar output)
  if(BRINE_PROFILE)
    # A profile holds the paths of the sources, which ccache would rewrite in only one of the two builds.
    set_target_properties(brine_${layer} PROPERTIES CXX_COMPILER_LAUNCHER "")
  endif()
  if(BRINE_PROFILE STREQUAL "gather")
    target_compile_options(brine_${layer} PRIVATE -fprofile-generate)
    target_link_options(brine_${layer} INTERFACE -fprofile-generate)
  elseif(BRINE_PROFILE STREQUAL "use")
    # The usual limits on inlining are for a compiler that must guess which calls are frequent.
    target_compile_options(brine_${layer} PRIVATE -fprofile-use -fprofile-partial-training -Wno-missing-profile
                           --param=max-inline-insns-auto=100 --param=max-inline-insns-single=200)
  endif()
endforeach()

execute_process(COMMAND git rev-parse --short=12 HEAD WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
set_source_files_properties(base/version.cc PROPERTIES COMPILE_DEFINITIONS
                            "BRINE_VERSION=\"${PROJECT_VERSION}\";BRINE_COMMIT=\"${commit}\"")
set_source_files_properties(os/crypt.cc PROPERTIES COMPILE_DEFINITIONS
                            "BRINE_LIBCRYPT=\"${CRYPT_SONAME}\"")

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

# ASan stands in for crypt_r(), which PAM's modules call, and finds the real one only if it is loaded at the start.
if(BRINE_SANITIZE)
  target_link_options(salt-run PRIVATE LINKER:--push-state,--no-as-needed,${CRYPT},--pop-state)
endif()

# These two compile trees and then exit, and spend a fifth of their time in glibc's allocator. The daemons keep it,
# because it holds on to less memory.
if(NOT BRINE_SANITIZE)
  find_library(MIMALLOC mimalloc REQUIRED)
  foreach(command salt-call brine)
    # jinja/heap_meter.cc names its functions only weakly, which the linker does not count as a need.
    target_link_libraries(${command} PRIVATE -Wl,--push-state,--no-as-needed ${MIMALLOC} -Wl,--pop-state)
  endforeach()
  # Loading the shared C++ library is a third of a short command's time. A library that is opened later may bring
  # that one, and must not find parts of this one.
  set(self_contained salt salt-call salt-ssh)
  if(BRINE_PORTABLE)
    list(APPEND self_contained brine salt-cp salt-key salt-minion salt-run)
  endif()
  foreach(command IN LISTS self_contained)
    target_link_options(${command} PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
  endforeach()
endif()
