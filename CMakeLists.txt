cmake_minimum_required(VERSION 3.18)
project(berth VERSION 0.1.0 LANGUAGES C)

option(BERTH_WERROR "Treat warnings as errors" OFF)
option(BERTH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BERTH_TESTS "Build the unit tests (needs cmocka)" OFF)
set(BERTH_SERVER AUTO CACHE STRING "Build berth-server: ON, OFF, or AUTO for where it can be")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON) # libraries from a conda environment are found again

# Tables of callbacks have unused parameters, and their rows leave out trailing zeros.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -Wwrite-strings -Wvla -Wno-unused-parameter
                    -Wno-missing-field-initializers -fstack-protector-strong)
add_compile_definitions(_XOPEN_SOURCE=700 BERTH_VERSION="${PROJECT_VERSION}")
add_link_options(-Wl,--as-needed)
if(BERTH_WERROR)
    add_compile_options(-Werror)
endif()
if(BERTH_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/embed.cmake)
include(cmake/dashboard.cmake)
include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto>=3.0)
pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.77)
pkg_check_modules(ARCHIVE REQUIRED IMPORTED_TARGET libarchive>=3.3.3)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
if(BERTH_SERVER)
    pkg_check_modules(SERVER IMPORTED_TARGET libpq libmicrohttpd>=0.9.71)
    if(NOT SERVER_FOUND AND NOT BERTH_SERVER STREQUAL "AUTO")
        message(FATAL_ERROR "berth-server needs libpq and libmicrohttpd")
    endif()
endif()

# Each folder is a library of all its files but main.c, so that unit tests can link it.
function(berth_library folder)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${folder}/*.c")
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(${folder} STATIC ${sources})
    target_include_directories(${folder} PUBLIC include)
    target_link_libraries(${folder} PUBLIC ${ARGN})
endfunction()

function(berth_program name folder)
    berth_library(${folder} common ${ARGN})
    target_include_directories(${folder} PUBLIC ${folder})
    add_executable(${name} ${folder}/main.c)
    target_link_libraries(${name} PRIVATE ${folder})
    install(TARGETS ${name})
endfunction()

berth_library(common PkgConfig::JANSSON PkgConfig::CRYPTO PkgConfig::CURL PkgConfig::ARCHIVE)
set_source_files_properties(common/process.c PROPERTIES COMPILE_DEFINITIONS _GNU_SOURCE)

berth_program(berth cli)

berth_program(berth-agent agent PkgConfig::YAML Threads::Threads)
target_compile_definitions(agent PUBLIC _GNU_SOURCE)
berth_embed(agent wrapper_files "${PROJECT_SOURCE_DIR}/agent/sampler.sh"
            "${PROJECT_SOURCE_DIR}/agent/wrapper.sh")
file(GLOB presets CONFIGURE_DEPENDS deploy/sites/*.yaml)
berth_embed(agent site_presets ${presets})

if(BERTH_SERVER AND SERVER_FOUND)
    berth_program(berth-server server PkgConfig::SERVER Threads::Threads)
    target_compile_definitions(server PUBLIC _GNU_SOURCE)
    file(GLOB migrations CONFIGURE_DEPENDS sql/*.sql)
    berth_embed(server migrations ${migrations})
    berth_embed_dashboard(server)
else()
    message(STATUS "Building without berth-server, which needs libpq and libmicrohttpd")
endif()

if(BERTH_TESTS)
    enable_testing()
    add_subdirectory(tests/unit)
endif()
