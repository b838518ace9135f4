/*
 * A trace: the single slices and wakeups behind one frame. In a stream it comes just before that frame, has
 * its sequence number, and brings its own names. A long or busy interval has several, in order of time.
 */
#pragma once

#include <stdbool.h>

#include "lib/frame/frame.h"

enum {
    TRACE_ROWS_MAX = 1 << 20 /* in each table of one trace */
};

enum slice_ending {
    SLICE_BLOCKED,   /* the thread went to sleep or exited */
    SLICE_PREEMPTED, /* it stayed runnable */
    SLICE_CONTINUED, /* no switch: the interval ended, or the thread called exec */
    SLICE_UNSEEN,    /* the kernel skipped the hook, so the time is from the scheduler's notes */
    SLICE_ENDING_COUNT,
};

/* A CPU's slices come in order and never overlap. Between them it was idle, unless slices were lost. */
struct slice_row {
    uint64_t cpu;
    thread_ref thread; /* never the idle task */
    name_ref cgroup;
    uint64_t start_ns; /* CLOCK_MONOTONIC */
    uint64_t end_ns;
    uint64_t ending;
};

/* For a wakeup by an interrupt, the waker is whatever was interrupted, often the idle task. */
struct wakeup_row {
    uint64_t cpu; /* where the woken thread was queued */
    thread_ref thread;
    name_ref cgroup;
    uint64_t time_ns;
    uint64_t waker_cpu;
    thread_ref waker;
    name_ref waker_cgroup;
};

/* Slices and wakeups that are missing from this trace, or between it and the one before. */
enum trace_loss {
    TRACE_LOST_IN_KERNEL,  /* the ring buffer was full */
    TRACE_LOST_IN_TRANSIT, /* the reader did not keep up */
    TRACE_LOST_TO_CAP,     /* the recording's traces had reached their size limit */
    TRACE_LOSS_COUNT,
};

struct trace {
    uint64_t sequence; /* the frame's */
    uint64_t start_ns; /* of the frame, or of the part of it that this trace is from */
    uint64_t wall_start_ns;
    uint64_t lost[TRACE_LOSS_COUNT];
    struct names names;
    struct table threads; /* of struct thread_row */
    struct table slices;
    struct table wakeups;
};

int trace_new(struct trace **ret);
void trace_free(struct trace *trace); /* accepts NULL */
DEFINE_CLEANUP(struct trace *, trace_free)

/* Empties the trace but keeps its memory. */
void trace_reset(struct trace *trace);

/* Counts all its slices and wakeups as lost, and keeps only its header. */
void trace_drop_events(struct trace *trace, enum trace_loss cause);

/* The same for those after this share of its time, which is below 1. Drops at least the last. */
void trace_keep_start(struct trace *trace, double share, enum trace_loss cause);

/* Finds or adds a thread. */
int trace_add_thread(struct trace *trace, const struct thread_row *thread, thread_ref *ret);

static inline uint64_t trace_event_count(const struct trace *trace) {
    return trace->slices.count + trace->wakeups.count;
}

static inline uint64_t trace_lost_count(const struct trace *trace) {
    return trace->lost[TRACE_LOST_IN_KERNEL] + trace->lost[TRACE_LOST_IN_TRANSIT] +
           trace->lost[TRACE_LOST_TO_CAP];
}

static inline const struct thread_row *trace_thread(const struct trace *trace, thread_ref thread) {
    return table_at(&trace->threads, thread);
}

static inline const char *trace_name(const struct trace *trace, name_ref name) {
    return names_get(&trace->names, name);
}
