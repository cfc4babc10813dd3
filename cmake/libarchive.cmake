# The CLI loads libarchive only when it needs it; see cli/files/libarchive.c. That takes a shared
# library in ELF's format, whose name is known. With any other, the CLI links it like the rest.

set(soname "")
if(FOR_LINUX AND CMAKE_OBJDUMP)
    list(GET ARCHIVE_LINK_LIBRARIES 0 library)
    execute_process(COMMAND "${CMAKE_COMMAND}" -E env LC_ALL=C "${CMAKE_OBJDUMP}" -p "${library}"
                    OUTPUT_VARIABLE headers ERROR_QUIET)
    if(headers MATCHES "SONAME +(libarchive[^\n]+)")
        set(soname "${CMAKE_MATCH_1}")
    endif()
endif()

if(soname)
    set_source_files_properties(cli/files/libarchive.c PROPERTIES
                                COMPILE_DEFINITIONS LIBARCHIVE_NAME="${soname}")
    target_link_libraries(cli PUBLIC ${CMAKE_DL_LIBS})
    target_link_options(berth PRIVATE -Wl,--undefined=archive_free)
    string(REPLACE ".so." "" CPACK_DEBIAN_BERTH_PACKAGE_DEPENDS "${soname}") # unseen by shlibdeps
else()
    set_source_files_properties(cli/files/libarchive.c PROPERTIES HEADER_FILE_ONLY ON)
endif()
