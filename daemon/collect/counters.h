/* The open perf events of every CPU, which the BPF programs read. */
#pragma once

#include "daemon/events/list.h"
#include "lib/base/cpulist.h"
#include "lib/frame/frame.h"

struct counters;

/* The events that work and belong to threads, numbered in the order of the list, which must outlive them. */
int counters_new(const struct event_list *events, unsigned cpu_limit, struct counters **ret);
void counters_free(struct counters *counters); /* accepts NULL */

size_t counters_count(const struct counters *counters);
/* Bit n: it holds for the event of counter n. */
uint32_t counters_where(const struct counters *counters, bool (*holds)(const struct event *));

/* Bit n: from now on counter n is opened with a clock in its group, as bpf/counters.h describes. */
void counters_add_clocks(struct counters *counters, uint32_t clocked);

/* Opens, or opens anew, a CPU's counters into a BPF perf event array. What fails to open reads as missed. */
void counters_open_cpu(struct counters *counters, unsigned cpu, int map_fd);
/* The same for all of them at the start. It waits for each group's first turn, and splits those that get
 * none. */
void counters_open(struct counters *counters, const struct cpulist *online, int map_fd);

/* Finds the groups that frames have long shown as not counting. Their CPUs, in `ret`, must be opened anew. */
void counters_split_stalled(struct counters *counters, const struct frame *frame, struct cpulist *ret);
