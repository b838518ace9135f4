add_library(fuzz-support STATIC support.c)
target_link_libraries(fuzz-support PUBLIC simulator topotop-daemon topotop-lib)

add_executable(fuzz-seeds seeds.c)
target_link_libraries(fuzz-seeds fuzz-support)

# Without libFuzzer they are only compiled, for the compiler's and the linter's sake.
file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${targets})
    get_filename_component(name ${source} NAME_WE)
    if(TOPOTOP_FUZZ)
        add_executable(${name} ${source})
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(${name} OBJECT ${source})
    endif()
    target_link_libraries(${name} fuzz-support)
endforeach()
