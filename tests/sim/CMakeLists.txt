file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(simulation STATIC ${sources})
target_link_libraries(simulation PUBLIC agent server)

# Calls of each function that has a STAND_IN go there instead.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
foreach(source ${sources})
    file(STRINGS ${source} lines REGEX "^STAND_IN\\(")
    list(TRANSFORM lines REPLACE "^STAND_IN\\([^,]*, ([a-z_]+)\\).*" "-Wl,--wrap=\\1")
    list(APPEND stand_ins ${lines})
endforeach()
set(libraries ${stand_ins} -Wl,--start-group $<TARGET_FILE:simulation> $<TARGET_FILE:agent>
              $<TARGET_FILE:server> $<TARGET_FILE:common> -Wl,--end-group)

add_executable(sim main.c)
set_target_properties(sim PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(sim PRIVATE ${libraries} simulation)

if(BERTH_SANITIZE OR BERTH_SANITIZE_THREADS OR BERTH_FUZZ)
    add_test(NAME sim COMMAND sim --count 500)
    return()
endif()
add_test(NAME sim COMMAND sim --count 15000)
add_test(NAME sim-requeue-after-three-short-listings COMMAND sim --seed 658922)
add_test(NAME sim-intent-of-a-frozen-copy COMMAND sim --seed 1679365)
add_test(NAME wrapper-without-each-rule
         COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/script_rules.py")
add_test(NAME sim-without-each-rule COMMAND_EXPAND_LISTS
         COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/rules.py" $<TARGET_FILE:sim>
                 "${CMAKE_C_COMPILER}" -D_GNU_SOURCE
                 "-I$<JOIN:$<TARGET_PROPERTY:simulation,INCLUDE_DIRECTORIES>,;-I>"
                 "-I${CMAKE_CURRENT_SOURCE_DIR}" ${libraries} ${JANSSON_LINK_LIBRARIES}
                 ${CRYPTO_LINK_LIBRARIES} ${CURL_LINK_LIBRARIES} ${ARCHIVE_LINK_LIBRARIES}
                 ${YAML_LINK_LIBRARIES} ${ZSTD_LINK_LIBRARIES} -pthread -lm)
