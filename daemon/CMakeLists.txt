pkg_check_modules(DAEMON_DEPENDENCIES REQUIRED IMPORTED_TARGET jansson libbpf libmicrohttpd libsystemd)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(topotop-daemon STATIC ${sources})
add_dependencies(topotop-daemon topotop-skeleton)
target_include_directories(topotop-daemon SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/bpf)
target_link_libraries(topotop-daemon PUBLIC topotop-lib PkgConfig::DAEMON_DEPENDENCIES pthread)

add_executable(topotopd main.c)
target_link_libraries(topotopd topotop-daemon)
# Beside topotop, which looks for it there.
install(TARGETS topotopd)
