# Needs only libc, so that it can be cross-compiled alone for a guest.
find_package(Threads REQUIRED)
add_library(workload-support STATIC support.c)
add_executable(workload main.c single.c family.c counted.c hop.c steady.c phases.c split.c wake.c)
target_link_libraries(workload PRIVATE workload-support Threads::Threads)
