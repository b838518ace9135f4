/*
 * Workers that meet after each round: MPI ranks, or OpenMP threads when built without WITH_MPI.
 * Usage: SECONDS WEIGHT...  Each worker burns its weight in milliseconds of CPU time a round, and at the end
 * prints what its own clock says of that.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_MPI
#include <mpi.h>
#else
#include <omp.h>
#endif

static double now_s(clockid_t clock) {
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double burn(double seconds) {
    double start_s = now_s(CLOCK_THREAD_CPUTIME_ID);

    while (now_s(CLOCK_THREAD_CPUTIME_ID) < start_s + seconds)
        for (volatile int i = 0; i < 10000; i++)
            continue;
    return now_s(CLOCK_THREAD_CPUTIME_ID) - start_s;
}

static void meet(void) {
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
#else
#pragma omp barrier
#endif
}

static void work(int worker, int workers, char **arguments) {
    double heaviest_ms = 0;
    double useful_s = 0;

    for (int i = 0; i < workers; i++)
        if (strtod(arguments[i + 1], NULL) > heaviest_ms)
            heaviest_ms = strtod(arguments[i + 1], NULL);
    for (int round = 0; round * heaviest_ms < 1000 * strtod(arguments[0], NULL); round++) {
        useful_s += burn(strtod(arguments[worker + 1], NULL) / 1000);
        meet();
    }
    printf("{\"worker\": %d, \"tid\": %d, \"useful_s\": %f, \"run_s\": %f}\n", worker, gettid(), useful_s,
           now_s(CLOCK_THREAD_CPUTIME_ID));
}

int main(int argc, char **argv) {
    int workers = argc - 2;

    if (workers < 1) {
        fprintf(stderr, "usage: %s SECONDS WEIGHT...\n", argv[0]);
        return 2;
    }
#ifdef WITH_MPI
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    work(rank % workers, workers, argv + 1);
    MPI_Finalize();
#else
#pragma omp parallel num_threads(workers)
    work(omp_get_thread_num(), workers, argv + 1);
#endif
    return 0;
}
