# CPack runs this on the installed trees, before it packs them. It adds what only a package has, and
# puts the rest where Debian wants it.

cmake_policy(VERSION 3.19)
set(debian "${CMAKE_CURRENT_LIST_DIR}/../deploy/debian")

foreach(package IN LISTS CPACK_COMPONENTS_ALL)
    set(root "${CPACK_TEMPORARY_DIRECTORY}/${package}")

    file(RENAME "${root}/usr/share/zsh/site-functions" "${root}/usr/share/zsh/vendor-completions")
    file(GLOB portable "${root}/usr/lib/berth/*")
    if(package STREQUAL "berth" AND NOT portable)
        message(WARNING "The package berth lacks the portable programs, which `berth connect` "
                        "needs. Run deploy/build-portable, and then cpack again.")
    endif()
    if(package STREQUAL "berth-server")
        configure_file("${debian}/berth-server.service"
                       "${root}/lib/systemd/system/berth-server.service" COPYONLY)
        configure_file("${debian}/berth-server.default" "${root}/etc/default/berth-server" COPYONLY)
        configure_file("${debian}/berth-server.apt" "${root}/etc/apt/apt.conf.d/50berth-server"
                       COPYONLY)
    endif()
    execute_process(COMMAND gzip -9n "${root}/usr/share/man/man1/${package}.1"
                    COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND chmod -R u=rwX,go=rX "${root}" COMMAND_ERROR_IS_FATAL ANY)
endforeach()
