# Hardening for all that is built, as far as the compiler has it. tests/e2e/test_hardening.py reads
# the programs. None of it needs more of the C library than glibc 2.17 has.
include(CheckCCompilerFlag)
include(CheckCSourceCompiles)
include(CheckPIESupported)

check_pie_supported()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
foreach(keyword relro now noexecstack)
    berth_link_with(-Wl,-z,${keyword})
endforeach()

function(berth_harden_with flag)
    string(MAKE_C_IDENTIFIER "HAS${flag}" has_flag)
    set(CMAKE_REQUIRED_FLAGS -Werror) # clang only warns of a flag that is for another processor
    check_c_compiler_flag(${flag} ${has_flag})
    if(${has_flag})
        add_compile_options(${flag})
    endif()
endfunction()

berth_harden_with(-fstack-protector-strong)
berth_harden_with(-fstack-clash-protection)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
    berth_harden_with(-mbranch-protection=standard)
else()
    berth_harden_with(-fcf-protection)
endif()

# Fortified calls need the optimiser, and would go round a sanitizer's own checks. Level 3 also
# knows sizes that are not constants; a C library that lacks it warns.
if(CMAKE_BUILD_TYPE MATCHES "Rel" AND NOT (BERTH_SANITIZE OR BERTH_SANITIZE_THREADS OR BERTH_FUZZ))
    set(CMAKE_REQUIRED_FLAGS "-Werror -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3")
    check_c_source_compiles("#include <string.h>\nint main(void) { return 0; }" HAS_FORTIFY_3)
    unset(CMAKE_REQUIRED_FLAGS)
    add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=$<IF:$<BOOL:${HAS_FORTIFY_3}>,3,2>)
endif()
