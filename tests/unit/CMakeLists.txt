pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each file is a program that links the library of its folder: server/fit.c is the test server-fit.
foreach(folder common cli agent server)
    if(NOT TARGET ${folder})
        continue()
    endif()
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
    foreach(source ${sources})
        get_filename_component(subject ${source} NAME_WE)
        set(program test-${folder}-${subject})
        add_executable(${program} ${source})
        set_target_properties(${program} PROPERTIES
                              RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
        target_include_directories(${program} PRIVATE .)
        target_compile_definitions(${program} PRIVATE TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
        target_link_libraries(${program} PRIVATE ${folder} PkgConfig::CMOCKA)
        add_test(NAME ${folder}-${subject} COMMAND ${program})
        set_tests_properties(${folder}-${subject} PROPERTIES TIMEOUT 300)
    endforeach()
endforeach()

# A preset is read by the agent, and given its shape and price by the server.
if(TARGET test-server-presets)
    target_link_libraries(test-server-presets PRIVATE agent)
    target_link_libraries(test-server-pricing PRIVATE agent)
endif()

# The same tests, with process.c as a system other than Linux builds it.
add_library(process-posix OBJECT "${PROJECT_SOURCE_DIR}/common/os/process.c")
target_link_libraries(process-posix PRIVATE common)
add_executable(test-common-process-posix common/process.c)
set_target_properties(test-common-process-posix PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(test-common-process-posix PRIVATE .)
target_compile_definitions(test-common-process-posix
                           PRIVATE TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_link_libraries(test-common-process-posix PRIVATE process-posix common PkgConfig::CMOCKA)
add_test(NAME common-process-posix COMMAND test-common-process-posix)
