/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Finds the rank in a process's environment. The BPF programs use this too, so it needs no libc. */
#pragma once

#include <linux/types.h>

enum {
    RANK_DIGITS_MAX = 7,
    RANK_TEXT_SIZE = 32, /* holds the longest name with the longest number */
};

/* Both ranks are one more than the launcher's number, and 0 while there is none. */
struct rank_scan {
    __u32 of_mpi;
    __u32 of_slurm;
    __u32 in_slurm_step;
};

static inline __attribute__((always_inline)) __u32 rank_after(const char *digits) {
    __u32 rank = 0;

    for (int i = 0; i <= RANK_DIGITS_MAX; i++) {
        if (digits[i] < '0' || digits[i] > '9')
            return i > 0 && digits[i] == '\0' ? rank + 1 : 0;
        rank = 10 * rank + (__u32)(digits[i] - '0');
    }
    return 0;
}

static inline __attribute__((always_inline)) int rank_text_begins(const char *text, const char *start,
                                                                  unsigned length) {
    for (unsigned i = 0; i < length; i++)
        if (text[i] != start[i])
            return 0;
    return 1;
}

#define RANK_SETS(text, name) rank_text_begins(text, name "=", sizeof(name))

/* `text` is the start of one NAME=VALUE. */
static inline __attribute__((always_inline)) void rank_scan_take(struct rank_scan *scan,
                                                                 const char text[RANK_TEXT_SIZE]) {
    if (RANK_SETS(text, "OMPI_COMM_WORLD_RANK"))
        scan->of_mpi = rank_after(text + sizeof("OMPI_COMM_WORLD_RANK"));
    else if (RANK_SETS(text, "PMI_RANK"))
        scan->of_mpi = rank_after(text + sizeof("PMI_RANK"));
    else if (RANK_SETS(text, "PMIX_RANK") && !scan->of_mpi)
        scan->of_mpi = rank_after(text + sizeof("PMIX_RANK"));
    else if (RANK_SETS(text, "SLURM_PROCID"))
        scan->of_slurm = rank_after(text + sizeof("SLURM_PROCID"));
    else if (RANK_SETS(text, "SLURM_STEP_ID"))
        scan->in_slurm_step = 1;
}

/* MPI's word counts first, as mpirun passes on its own SLURM_PROCID. A batch script has one too, but no step.
 */
static inline __u32 rank_scan_result(const struct rank_scan *scan) {
    return scan->of_mpi ? scan->of_mpi : scan->in_slurm_step ? scan->of_slurm : 0;
}
