# What `cmake --install` and the packages hold. The three components become the three Debian packages.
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

brine_install(brine common "explain, check and compare state and pillar trees")
brine_install(salt master "run a function on minions")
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

foreach(role master minion)
  install(FILES systemd/salt-${role}.service DESTINATION lib/systemd/system COMPONENT ${role})

  set(defaults ${CMAKE_CURRENT_BINARY_DIR}/${role})
  add_custom_command(OUTPUT ${defaults} DEPENDS brine COMMAND $<TARGET_FILE:brine> defaults ${role} > ${defaults})
  add_custom_target(${role}-defaults ALL DEPENDS ${defaults})
  add_dependencies(programs ${role}-defaults)
  install(FILES ${defaults} DESTINATION ${CMAKE_INSTALL_DATADIR}/brine/config COMPONENT ${role})

  string(TOUPPER ${role} ROLE)
  foreach(script postinst prerm)
    configure_file(debian/${script} debian-${role}/${script} @ONLY)
    list(APPEND CPACK_DEBIAN_${ROLE}_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_BINARY_DIR}/debian-${role}/${script})
  endforeach()
  set(CPACK_DEBIAN_${ROLE}_PACKAGE_DEPENDS "brine-common (= ${PROJECT_VERSION}), init-system-helpers")
  set(CPACK_DEBIAN_${ROLE}_PACKAGE_PROVIDES salt-${role})
endforeach()

set(CPACK_PACKAGE_NAME brine)
set(CPACK_PACKAGE_CONTACT "The Brine maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "drop-in replacement for SaltStack, in C++")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME brine-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_COMMON_DESCRIPTION "The brine command, the manual and the examples.")
set(CPACK_DEBIAN_MASTER_DESCRIPTION "The master, with salt, salt-key, salt-run, salt-cp and salt-ssh.")
set(CPACK_DEBIAN_MINION_DESCRIPTION "The minion, with salt-call.")
# The libraries that are opened on first use, which dpkg-shlibdeps cannot see.
set(CPACK_DEBIAN_COMMON_PACKAGE_DEPENDS "libssl3, libcurl4, libarchive13, ca-certificates")
set(CPACK_DEBIAN_COMMON_PACKAGE_SUGGESTS "graphviz, git, gnupg")
string(APPEND CPACK_DEBIAN_MASTER_PACKAGE_DEPENDS ", libpq5")
string(APPEND CPACK_DEBIAN_MASTER_PACKAGE_PROVIDES ", salt-ssh")
set(CPACK_DEBIAN_MASTER_PACKAGE_RECOMMENDS openssh-client)
set(CPACK_DEBIAN_MASTER_PACKAGE_CONFLICTS "salt-master, salt-ssh")
set(CPACK_DEBIAN_MASTER_PACKAGE_REPLACES "salt-master, salt-ssh")
# Salt's own salt-call is in salt-common.
set(CPACK_DEBIAN_MINION_PACKAGE_CONFLICTS "salt-minion, salt-common")
set(CPACK_DEBIAN_MINION_PACKAGE_REPLACES "salt-minion, salt-common")
include(CPack)
