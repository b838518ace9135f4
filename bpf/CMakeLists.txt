find_program(CLANG NAMES clang REQUIRED)
find_program(BPFTOOL NAMES bpftool PATHS /usr/sbin /sbin REQUIRED)

# The programs read no registers, so one object serves every little-endian architecture.
file(GLOB headers CONFIGURE_DEPENDS *.h)
add_custom_command(
    OUTPUT sched.skel.h
    COMMAND ${CLANG} --target=bpfel -mcpu=v3 -std=gnu11 -O2 -g -Wall -Wextra -Wno-unused-parameter
            $<$<BOOL:${TOPOTOP_WERROR}>:-Werror> -ffile-prefix-map=${PROJECT_SOURCE_DIR}=. -I${PROJECT_SOURCE_DIR}
            -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/sched.bpf.c -o sched.debug.o
    # Linking drops the DWARF and keeps the BTF.
    COMMAND ${BPFTOOL} gen object sched.bpf.o sched.debug.o
    COMMAND ${BPFTOOL} gen skeleton sched.bpf.o name sched_bpf > sched.skel.tmp
    COMMAND ${CMAKE_COMMAND} -E rename sched.skel.tmp sched.skel.h
    DEPENDS sched.bpf.c ${headers} ${PROJECT_SOURCE_DIR}/lib/frame/histogram.h
    COMMAND_EXPAND_LISTS)
add_custom_target(topotop-skeleton DEPENDS sched.skel.h)
