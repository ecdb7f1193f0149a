# What `cmake --install` and the packages hold. Each of the three components becomes a package.
include(GNUInstallDirs)
find_program(HELP2MAN help2man REQUIRED)

# brine_install(PROGRAM COMPONENT SUMMARY): a program, with its manual page and its completion.
function(brine_install program component summary)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${program}.1)
  add_custom_command(OUTPUT ${page} DEPENDS ${program} VERBATIM
                     COMMAND ${HELP2MAN} --no-info --name ${summary} --source Brine --version-string ${PROJECT_VERSION}
                             --output ${page} $<TARGET_FILE:${program}>)
  add_custom_target(${program}-manual ALL DEPENDS ${page})
  add_dependencies(programs ${program}-manual)
  install(TARGETS ${program} COMPONENT ${component})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT ${component})
  install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${program}
          COMPONENT ${component})
endfunction()

brine_install(brine common "explain, check and compare state trees, and show drift and history")
brine_install(salt master "run a function on minions")
brine_install(salt-api master "serve the master over HTTP")
brine_install(salt-cp master "copy files to minions")
brine_install(salt-key master "accept, reject and delete the keys of minions")
brine_install(salt-run master "run a function on the master")
brine_install(salt-ssh master "run a function over ssh, on machines that have no minion")
brine_install(salt-master master "serve jobs, files and pillar to minions")
brine_install(salt-call minion "run a function on this machine")
brine_install(salt-minion minion "run the jobs of a master")

install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/brine COMPONENT common)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/brine COMPONENT common)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/LICENSE
        DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/brine COMPONENT common)

install(FILES systemd/salt-api.service DESTINATION lib/systemd/system COMPONENT master)
foreach(role master minion)
  install(FILES systemd/salt-${role}.service DESTINATION lib/systemd/system COMPONENT ${role})

  set(defaults ${CMAKE_CURRENT_BINARY_DIR}/${role})
  add_custom_command(OUTPUT ${defaults} DEPENDS brine COMMAND $<TARGET_FILE:brine> defaults ${role} > ${defaults})
  add_custom_target(${role}-defaults ALL DEPENDS ${defaults})
  add_dependencies(programs ${role}-defaults)
  install(FILES ${defaults} DESTINATION ${CMAKE_INSTALL_DATADIR}/brine/config COMPONENT ${role})
endforeach()
