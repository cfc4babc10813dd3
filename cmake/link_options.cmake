# berth_link_with(OPTION) gives the linker an option, if it has that option.
include(CheckLinkerFlag)

function(berth_link_with option)
    string(MAKE_C_IDENTIFIER "LINKER_HAS${option}" has_option)
    check_linker_flag(C ${option} ${has_option})
    if(${has_option})
        add_link_options(${option})
    endif()
endfunction()
