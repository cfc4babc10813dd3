# berth_embed(TARGET SYMBOL FILE...) builds text files into TARGET, as the table
# `const struct embedded_file SYMBOL[]`. At build time this file runs again as a script.

if(CMAKE_SCRIPT_MODE_FILE)
    string(REPLACE "|" ";" files "${FILES}")
    list(SORT files)
    set(arrays "")
    set(rows "")
    foreach(path IN LISTS files)
        get_filename_component(name "${path}" NAME)
        string(MAKE_C_IDENTIFIER "file_${name}" array)
        file(READ "${path}" hex HEX)
        string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
        string(APPEND arrays "static const unsigned char ${array}[] = { ${bytes}0 };\n")
        string(APPEND rows "    { \"${name}\", (const char *)${array} },\n")
    endforeach()
    file(WRITE "${OUTPUT}" "#include \"berth/base/embedded.h\"\n${arrays}"
         "const struct embedded_file ${SYMBOL}[] = {\n${rows}    { 0, 0 }\n};\n")
    return()
endif()

function(berth_embed target symbol)
    set(output "${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c")
    string(REPLACE ";" "|" files "${ARGN}")
    add_custom_command(
        OUTPUT "${output}"
        COMMAND "${CMAKE_COMMAND}" "-DOUTPUT=${output}" "-DSYMBOL=${symbol}" "-DFILES=${files}"
                -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
        DEPENDS ${ARGN} "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
        VERBATIM)
    target_sources(${target} PRIVATE "${output}")
endfunction()
