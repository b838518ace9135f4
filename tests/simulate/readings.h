/* The made-up machine's events and readings, under the names that real ones have. */
#pragma once

#include "lib/frame/epoch.h"
#include "tests/simulate/population.h"

/* Adds the series to an epoch that has none. */
int readings_declare(struct epoch *epoch);

/* Fills in the counts of a row from its run time. `busy` is its CPU's. */
void readings_count(struct work_row *row, const struct task *task, const struct topology *topology,
                    double busy, uint64_t *random);
/* `busy` has each CPU's share of the interval, by its logical index. */
int readings_add(struct frame *frame, const struct topology *topology, const double *busy, uint64_t *random);
int readings_add_throttling(struct frame *frame, name_ref cgroup, uint64_t throttled_ns);
