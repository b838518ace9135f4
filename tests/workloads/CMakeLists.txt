# Needs only libc, so that it can be cross-compiled alone for a guest.
find_package(Threads REQUIRED)
add_library(workload-support STATIC support.c)
add_executable(workload main.c single.c family.c counted.c hop.c steady.c phases.c split.c wake.c regions.c
               crowd.c)
target_link_libraries(workload PRIVATE workload-support Threads::Threads)

# The tests that need these skip without them.
find_package(OpenMP COMPONENTS C QUIET)
if(OpenMP_C_FOUND)
    add_executable(workload-openmp parallel.c)
    target_link_libraries(workload-openmp PRIVATE OpenMP::OpenMP_C)
endif()
pkg_check_modules(OPEN_MPI QUIET IMPORTED_TARGET ompi-c)
if(OPEN_MPI_FOUND)
    add_executable(workload-mpi parallel.c)
    target_compile_definitions(workload-mpi PRIVATE WITH_MPI)
    target_link_libraries(workload-mpi PRIVATE PkgConfig::OPEN_MPI)
endif()
