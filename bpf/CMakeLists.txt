find_program(CLANG NAMES clang REQUIRED)
find_program(BPFTOOL NAMES bpftool PATHS /usr/sbin /sbin REQUIRED)

# The programs find registers by CO-RE, so one object serves every little-endian architecture.
file(GLOB headers CONFIGURE_DEPENDS *.h)
foreach(name sched read_cost)
    add_custom_command(
        OUTPUT ${name}.skel.h
        COMMAND ${CLANG} --target=bpfel -mcpu=v3 -std=gnu11 -O2 -g -Wall -Wextra -Wno-unused-parameter
                $<$<BOOL:${TOPOTOP_WERROR}>:-Werror> -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -I${PROJECT_SOURCE_DIR}
                -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
                -c ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c -o ${name}.debug.o
        # Linking drops the DWARF and keeps the BTF.
        COMMAND ${BPFTOOL} gen object ${name}.bpf.o ${name}.debug.o
        COMMAND ${BPFTOOL} gen skeleton ${name}.bpf.o name ${name}_bpf > ${name}.skel.tmp
        COMMAND ${CMAKE_COMMAND} -E rename ${name}.skel.tmp ${name}.skel.h
        DEPENDS ${name}.bpf.c ${headers} ${PROJECT_SOURCE_DIR}/lib/frame/histogram.h
                ${PROJECT_SOURCE_DIR}/lib/frame/launcher.h
                ${PROJECT_SOURCE_DIR}/lib/include/topotop/regions.h
        COMMAND_EXPAND_LISTS)
endforeach()
add_custom_target(topotop-skeleton DEPENDS sched.skel.h read_cost.skel.h)
