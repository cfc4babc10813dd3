# The trace benchmark links the server's core, and takes the agent's defaults.
file(GLOB sources CONFIGURE_DEPENDS trace/*.c)
list(FILTER sources EXCLUDE REGEX "/(main|test)\\.c$")
add_library(simulator STATIC ${sources})
target_link_libraries(simulator PUBLIC server)

add_executable(bench-trace trace/main.c)
target_include_directories(bench-trace PRIVATE "${PROJECT_SOURCE_DIR}/agent")
target_link_libraries(bench-trace PRIVATE simulator)

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
add_executable(test-simulator trace/test.c)
set_target_properties(test-simulator PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(test-simulator PRIVATE ../unit)
target_compile_definitions(test-simulator PRIVATE TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_link_libraries(test-simulator PRIVATE simulator PkgConfig::CMOCKA)
add_test(NAME simulator COMMAND test-simulator)
