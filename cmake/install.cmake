# berth_install(PROGRAM) installs a program with its manual page and its completion, as a component
# of the same name.

function(berth_install program)
    set(made "${PROJECT_BINARY_DIR}/share/${program}")
    set(share "${CMAKE_INSTALL_DATADIR}")

    install(TARGETS ${program} COMPONENT ${program})
    foreach(shell bash zsh fish)
        configure_file("deploy/completion/${shell}" "${made}/${shell}" @ONLY)
    endforeach()
    install(FILES "${made}/bash" DESTINATION "${share}/bash-completion/completions"
            RENAME ${program} COMPONENT ${program})
    install(FILES "${made}/zsh" DESTINATION "${share}/zsh/site-functions"
            RENAME _${program} COMPONENT ${program})
    install(FILES "${made}/fish" DESTINATION "${share}/fish/vendor_completions.d"
            RENAME ${program}.fish COMPONENT ${program})

    if(NOT CMAKE_CROSSCOMPILING) # the program writes its own page
        add_custom_command(OUTPUT "${made}/${program}.1" DEPENDS ${program}
                           COMMAND ${program} --manual > "${made}/${program}.1" VERBATIM)
        add_custom_target(${program}-manual ALL DEPENDS "${made}/${program}.1")
        install(FILES "${made}/${program}.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1"
                COMPONENT ${program})
    endif()
endfunction()

# `berth connect` copies the portable programs to clusters, and looks for them here.
set(portable "berth-${PROJECT_VERSION}-linux-x86_64.tar.gz")
set(BERTH_PORTABLE "${PROJECT_SOURCE_DIR}/build/portable" CACHE PATH
    "The folder in which deploy/build-portable leaves its tarball; empty to install none")
if(BERTH_PORTABLE)
    install(FILES "${BERTH_PORTABLE}/${portable}" DESTINATION lib/berth COMPONENT berth OPTIONAL)
endif()

install(DIRECTORY docs/ DESTINATION "${CMAKE_INSTALL_DOCDIR}" COMPONENT berth)
