# Needs only libc, so that it can be cross-compiled alone for a guest.
find_package(Threads REQUIRED)
add_executable(workload main.c support.c single.c family.c)
target_link_libraries(workload PRIVATE Threads::Threads)
