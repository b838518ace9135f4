pkg_check_modules(TUI_DEPENDENCIES REQUIRED IMPORTED_TARGET ncursesw jansson libelf)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(topotop-tui STATIC ${sources})
target_link_libraries(topotop-tui PUBLIC topotop-lib PkgConfig::TUI_DEPENDENCIES)

add_executable(topotop main.c)
target_link_libraries(topotop PRIVATE topotop-tui)
install(TARGETS topotop)
