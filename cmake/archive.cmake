# The target libarchive. Berth uses only its tar and zstd, but the shared library also loads
# libxml2, ICU and the C++ runtime, which costs every command time and the agent memory. So the
# static one is taken where that works.
option(BERTH_SHARED_LIBARCHIVE "Link the shared libarchive, even beside a static one" OFF)

pkg_check_modules(ARCHIVE REQUIRED IMPORTED_TARGET libarchive>=3.3.3)
set(static_archive "${ARCHIVE_LIBDIR}/libarchive.a" zstd z)
if(NOT BERTH_SHARED_LIBARCHIVE AND EXISTS "${ARCHIVE_LIBDIR}/libarchive.a")
    include(CheckCSourceCompiles)
    set(CMAKE_REQUIRED_INCLUDES ${ARCHIVE_INCLUDE_DIRS})
    set(CMAKE_REQUIRED_LIBRARIES ${static_archive})
    check_c_source_compiles("#include <archive.h>
        int main(void) {
            struct archive *in = archive_read_new(), *out = archive_write_new();
            return archive_read_support_format_tar(in) + archive_read_support_filter_zstd(in)
                + archive_write_set_format_gnutar(out) + archive_write_add_filter_zstd(out);
        }" STATIC_LIBARCHIVE_LINKS)
    unset(CMAKE_REQUIRED_INCLUDES)
    unset(CMAKE_REQUIRED_LIBRARIES)
endif()

add_library(libarchive INTERFACE)
if(STATIC_LIBARCHIVE_LINKS AND NOT BERTH_SHARED_LIBARCHIVE)
    target_include_directories(libarchive INTERFACE ${ARCHIVE_INCLUDE_DIRS})
    target_link_libraries(libarchive INTERFACE ${static_archive})
else()
    target_link_libraries(libarchive INTERFACE PkgConfig::ARCHIVE)
endif()
