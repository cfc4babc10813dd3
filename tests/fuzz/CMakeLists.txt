# Each part of the product has its own headers, so its targets are compiled apart.
add_executable(fuzz main.c common.c)
foreach(folder cli agent server)
    add_library(fuzz-${folder} OBJECT ${folder}.c)
    target_link_libraries(fuzz-${folder} PRIVATE ${folder})
    target_link_libraries(fuzz PRIVATE fuzz-${folder})
endforeach()
target_link_libraries(fuzz PRIVATE common)
target_compile_definitions(fuzz PRIVATE TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

# Elsewhere they are only described, for clang-tidy.
if(NOT BERTH_FUZZ)
    set_target_properties(fuzz fuzz-cli fuzz-agent fuzz-server PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
