pkg_check_modules(LIB_DEPENDENCIES REQUIRED IMPORTED_TARGET hwloc inih libprotobuf-c libzstd zlib)
find_library(PFM pfm REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)

add_custom_command(
    OUTPUT topotop.pb-c.c topotop.pb-c.h
    COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR}/store --c_out=. topotop.proto
    DEPENDS store/topotop.proto)
set_source_files_properties(topotop.pb-c.c PROPERTIES COMPILE_OPTIONS -w)

file(GLOB shipped CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/config/*.conf)
add_custom_command(
    OUTPUT shipped.c
    COMMAND ${CMAKE_COMMAND} "-DFILES=${shipped}" -DOUTPUT=shipped.c
            -P ${CMAKE_CURRENT_SOURCE_DIR}/config/embed.cmake
    DEPENDS ${shipped} config/embed.cmake
    VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(topotop-lib STATIC ${sources} topotop.pb-c.c shipped.c)
target_include_directories(topotop-lib SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(topotop-lib PUBLIC PkgConfig::LIB_DEPENDENCIES ${PFM} m ${CMAKE_DL_LIBS})
install(DIRECTORY include/topotop TYPE INCLUDE)
