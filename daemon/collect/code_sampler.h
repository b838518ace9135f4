/* Runs the sampling program on every CPU that may be interrupted, and turns its rows into a frame's. */
#pragma once

#include "daemon/collect/flush.h"
#include "lib/frame/samples.h"

struct code_sampler;

/* For program_sizes.sample_rows. */
uint32_t code_sampler_rows(uint32_t hz, uint64_t interval_ns);

/* Borrows the flusher, and adds a series to the epoch. Sampling begins when an interval next ends. */
int code_sampler_new(const struct flusher *flusher, uint32_t hz, struct epoch *epoch,
                     struct code_sampler **ret, struct reason *why);
void code_sampler_free(struct code_sampler *sampler); /* accepts NULL */

/* These three drain a side at rest. `row` comes with its CPU, thread and cgroup. */
const struct sched_tally *code_sampler_row(const struct code_sampler *sampler, size_t side, size_t position);
int code_sampler_add(struct code_sampler *sampler, const struct sched_tally *tally, struct sample_row *row,
                     struct frame *frame);
void code_sampler_clear(struct code_sampler *sampler, size_t side, size_t used);

/* Once every side is drained. Also follows the CPUs that came, went or were isolated. */
int code_sampler_end_interval(struct code_sampler *sampler, const struct cpulist *online,
                              const struct cpulist *undisturbed, struct frame *frame);
