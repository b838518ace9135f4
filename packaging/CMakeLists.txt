# What is installed beside the programs and the plugin header.

install(FILES systemd/topotopd.socket DESTINATION lib/systemd/system)
install(FILES systemd/topotop.sysusers DESTINATION lib/sysusers.d RENAME topotop.conf)

install(FILES completions/topotop.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME topotop)
install(FILES completions/topotop.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME topotopd)
install(FILES completions/topotop.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _topotop)

foreach(page topotop.1 topotopd.conf.5 topotopd.8)
    string(REGEX MATCH ".$" section ${page})
    configure_file(../docs/man/${page} ${page} @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()

# Laid out as in the source, so that the manual's links hold.
install(FILES ../README.md ../LICENSE TYPE DOC)
install(DIRECTORY ../docs ../config ../examples TYPE DOC PATTERN man EXCLUDE)
install(DIRECTORY prometheus DESTINATION ${CMAKE_INSTALL_DATADIR}/topotop OPTIONAL)

configure_file(install.cmake.in install.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install.cmake)
