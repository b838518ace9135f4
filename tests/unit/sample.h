/* Seeded, made-up epochs and frames for property tests. */
#pragma once

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/analysis/rules.h"
#include "lib/monitor/evaluator.h"

enum {
    SAMPLE_INTERVAL_NS = 1000000000
};

uint64_t sample_below(uint64_t *seed, uint64_t limit);

/* With the counters "cycles" and "instructions", and the cgroup series "throttled_s". */
struct epoch *sample_epoch(const char *topology);
/* Interval number `sequence`: time is conserved on every CPU, and blame adds up to the waits. */
struct frame *sample_frame(const struct epoch *epoch, uint64_t sequence, uint64_t *seed);

/* An interval in which every CPU is online and has no rows yet, and the means to add some. */
struct frame *sample_empty_frame(const struct epoch *epoch, uint64_t sequence);
name_ref sample_name(struct frame *frame, const char *text);
thread_ref sample_task(struct frame *frame, uint64_t tid, const char *name);
thread_ref sample_nobody(struct frame *frame, enum thread_kind kind);
struct work_row *sample_work(struct frame *frame, uint64_t cpu, thread_ref thread, const char *cgroup);

/* A query that has been run. `filter` may be NULL. */
struct query *sample_query(const struct epoch *epoch, const struct frame *frame, const char *by,
                           const struct filter *filter);
struct value sample_value(const struct epoch *epoch, const struct query *query, size_t group,
                          const char *metric);
/* The group whose first key prints as `key`. */
size_t sample_group(const struct query *query, const char *key);

void assert_near(double actual, double expected);

/* The hwloc XML files of real machines, which are not ours to ship. Skips the test without them. */
void sample_real_machines(glob_t *ret);

/* Kept until the program ends. */
const struct monitors *sample_shipped_monitors(void);
const struct rules *sample_shipped_rules(void);
