pkg_check_modules(TUI_DEPENDENCIES REQUIRED IMPORTED_TARGET ncursesw jansson libelf libdw)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_custom_command(
    OUTPUT perfetto.pb-c.c perfetto.pb-c.h
    COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/export --c_out=. perfetto.proto
    DEPENDS export/perfetto.proto)
set_source_files_properties(perfetto.pb-c.c PROPERTIES COMPILE_OPTIONS -w)
add_library(topotop-tui STATIC ${sources} perfetto.pb-c.c)
target_include_directories(topotop-tui SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# The C++ runtime is there to demangle names.
target_link_libraries(topotop-tui PUBLIC topotop-lib PkgConfig::TUI_DEPENDENCIES -l:libstdc++.so.6)

add_executable(topotop main.c)
target_link_libraries(topotop PRIVATE topotop-tui)
install(TARGETS topotop)
