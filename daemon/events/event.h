/* An event, in the form that perf_event_open() takes. */
#pragma once

#include <linux/perf_event.h>

#include "daemon/events/pmu.h"
#include "lib/base/log.h"
#include "lib/events/spelling.h"

enum {
    EVENT_UNIT_SIZE = 32
};

/* What one PMU is asked to count. */
struct encoding {
    struct perf_event_attr attr;
    const struct pmu *pmu; /* NULL when it is the same on every CPU */
    double scale;          /* from counts to the event's unit */
};

struct event {
    char name[EVENT_NAME_SIZE];     /* its alias, or else its spelling */
    char spelling[EVENT_NAME_SIZE]; /* as it was asked for */
    char description[2 * EVENT_NAME_SIZE];
    char unit[EVENT_UNIT_SIZE];
    struct table encodings; /* one for each kind of core, or for each instance of a shared PMU */
    unsigned group;         /* those with the same number, unless 0, go on the hardware together */
    struct reason missing;  /* why it cannot be counted here, or "" */
};

struct event event_empty(void);
void event_release(struct event *event);
int event_add_encoding(struct event *event, const struct encoding *encoding);
void event_apply_modifiers(struct event *event, unsigned modifiers);

/* NULL when that CPU's kind of core lacks the event. */
const struct perf_event_attr *event_attr(const struct event *event, unsigned cpu);
/* Whether it belongs to a package or the like, and so can never be charged to threads. */
bool event_is_shared(const struct event *event);
/* Whether it needs one of a limited number of counters. */
bool event_uses_hardware(const struct event *event);
/* Whether kernel code counts it, as with faults and tracepoints. */
bool event_is_discrete(const struct event *event);
/* Whether it counts every context switch, and nothing else. */
bool event_counts_switches(const struct event *event);

/* What read() gives for a descriptor from event_open(). */
struct event_reading {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

/* The arguments are perf_event_open()'s. Returns a descriptor, or a negative errno. */
int event_open(const struct perf_event_attr *attr, int pid, int cpu, int leader);
bool event_read(int fd, struct event_reading *ret);
