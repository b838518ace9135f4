/* The libraries in which the workers of a parallel program wait for one another. */
#pragma once

enum runtime {
    RUNTIME_NONE,
    RUNTIME_MPI,
    RUNTIME_OPENMP,
};

/* By the name of the file. */
enum runtime runtime_of_binary(const char *path);
