# A Debian package for each program: `cpack` in the build folder.

if(CMAKE_VERSION VERSION_LESS 3.19) # for CPACK_PRE_BUILD_SCRIPTS
    return()
endif()

set(CPACK_PACKAGE_CONTACT "The Berth maintainers <root@localhost>" CACHE STRING
    "The packages' maintainer")
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/debian.cmake")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "one door to a lab's HPC clusters")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_BERTH_PACKAGE_NAME berth)
set(CPACK_DEBIAN_BERTH_PACKAGE_RECOMMENDS "ca-certificates, git, openssh-client")
set(CPACK_DEBIAN_BERTH_DESCRIPTION
    "Berth sends a job to whichever cluster has free GPUs, and keeps one ledger of
credits and one job history. This is the command that the lab's members use.")

set(CPACK_DEBIAN_BERTH-AGENT_PACKAGE_NAME berth-agent)
set(CPACK_DEBIAN_BERTH-AGENT_PACKAGE_RECOMMENDS "berth, ca-certificates")
set(CPACK_DEBIAN_BERTH-AGENT_DESCRIPTION
    "The agent runs in a member's account on a login node, and passes jobs from the
lab's Berth server to Slurm, TORQUE or PBS Pro. It needs no root.")

set(CPACK_DEBIAN_BERTH-SERVER_PACKAGE_NAME berth-server)
set(CPACK_DEBIAN_BERTH-SERVER_PACKAGE_DEPENDS "adduser, postgresql (>= 13)")
set(CPACK_DEBIAN_BERTH-SERVER_PACKAGE_RECOMMENDS "berth, ca-certificates")
set(CPACK_DEBIAN_BERTH-SERVER_PACKAGE_SUGGESTS msmtp)
set(CPACK_DEBIAN_BERTH-SERVER_DESCRIPTION
    "The server places a lab's jobs, keeps its ledger and history in a private
PostgreSQL, and serves its dashboard. It runs as a systemd service.")
foreach(file conffiles postinst prerm postrm)
    list(APPEND CPACK_DEBIAN_BERTH-SERVER_PACKAGE_CONTROL_EXTRA
         "${PROJECT_SOURCE_DIR}/deploy/debian/${file}")
endforeach()

include(CPack)
