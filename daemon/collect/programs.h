/* The BPF programs, loaded and attached, and their maps as memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/shared.h"
#include "lib/base/cleanup.h"
#include "lib/base/log.h"

struct program_sizes {
    unsigned cpu_limit;
    uint32_t rows;    /* 0 to size by the number of CPUs */
    uint32_t threads; /* likewise */
    uint32_t counter_count;
    uint32_t timed_counters;
    uint32_t clocked_counters;
    uint32_t discrete_counters; /* those that reading does not advance */
    uint32_t switch_counters;
    uint32_t budget_divisor;
    uint32_t sample_rows; /* per CPU and interval; 0 without sampling */
    bool tracing;
    bool marking;
    bool probing; /* functions, as regions */
};

struct mapped_array {
    char *memory;
    size_t element_size;
    size_t count;
};

struct programs {
    struct sched_bpf *skeleton;
    struct program_sizes sizes; /* as loaded: timed counters become clocked where timed reads are refused */
    uint32_t table_rows[SCHED_TABLES];
    uint32_t tally_start[SCHED_TABLES];
    uint32_t tallies_per_side;
    uint32_t region_limit;
    bool in_pid_namespace;
    struct mapped_array cpus;
    struct mapped_array threads;
    struct mapped_array work;
    struct mapped_array tallies;
    struct mapped_array samples;
    int sample_program_fd;
    int sampled_files_fd;
    struct mapped_array region_threads;
    struct mapped_array region_rows;
    struct mapped_array region_instances;
    int counters_fd;
    int pending_jobs_fd;
    int trace_rings_fd;
    int cgroup_events_fd;
    volatile uint32_t *cgroup_events_lost;
};

/* On failure, `why` has the likely cause and its remedy. */
int programs_new(const struct program_sizes *sizes, struct programs **ret, struct reason *why);
void programs_free(struct programs *programs); /* accepts NULL */
DEFINE_CLEANUP(struct programs *, programs_free)

int programs_attach(struct programs *programs, struct reason *why);
/* Runs the flush program on a CPU, by an interrupt. -ENXIO when that is offline. */
int programs_flush(const struct programs *programs, unsigned cpu);
/* Finds the threads that were waiting before the hooks were attached. Every CPU must have been flushed. */
int programs_adopt_waiters(const struct programs *programs);
/* Describes a thread from its slot. False when that has gone to another. */
bool programs_identity(const struct programs *programs, uint64_t serial, struct sched_identity *ret);

static inline void *mapped_at(const struct mapped_array *array, size_t index) {
    return array->memory + index * array->element_size;
}

/* `side` is 2 * CPU + 0 or 1. */
static inline struct sched_link *programs_row(const struct programs *programs, enum sched_table table,
                                              size_t side, size_t row) {
    if (table == SCHED_WORK)
        return mapped_at(&programs->work, side * programs->table_rows[SCHED_WORK] + row);
    return mapped_at(&programs->tallies,
                     side * programs->tallies_per_side + programs->tally_start[table] + row);
}

static inline struct sched_work *programs_work(const struct programs *programs, size_t side, size_t row) {
    return (struct sched_work *)programs_row(programs, SCHED_WORK, side, row);
}
