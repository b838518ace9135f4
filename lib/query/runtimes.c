#include "lib/query/runtimes.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/base/cleanup.h"

/* MPI spins in its transports too. Wheels and the like add a hash to a name, as in libgomp-a34b3233.so.1. */
static const struct {
    const char *pattern;
    enum runtime runtime;
} libraries[] = {
    { "libgomp[.-]*", RUNTIME_OPENMP },   { "libomp[.-]*", RUNTIME_OPENMP },
    { "libiomp5[.-]*", RUNTIME_OPENMP },  { "libnvomp.*", RUNTIME_OPENMP },
    { "libmpi[._-]*", RUNTIME_MPI },      { "libmpich*", RUNTIME_MPI },
    { "libmpifort.*", RUNTIME_MPI },      { "libopen-pal[.-]*", RUNTIME_MPI },
    { "libopen-rte[.-]*", RUNTIME_MPI },  { "mca_*.so", RUNTIME_MPI },
    { "libmca_common_*", RUNTIME_MPI },   { "libpmix[.-]*", RUNTIME_MPI },
    { "libuc[cpst][._-]*", RUNTIME_MPI }, { "libfabric[.-]*", RUNTIME_MPI },
    { "lib*-fi.so*", RUNTIME_MPI },       { "libpsm2.*", RUNTIME_MPI },
    { "libibverbs.*", RUNTIME_MPI },      { "libmlx5[.-]*", RUNTIME_MPI },
    { "libhcoll.*", RUNTIME_MPI },
};

enum runtime runtime_of_binary(const char *path) {
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;

    for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
        if (fnmatch(libraries[i].pattern, name, 0) == 0)
            return libraries[i].runtime;
    return RUNTIME_NONE;
}
