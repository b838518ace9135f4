/*
 * A frame: everything measured in one interval, and the only thing that crosses from collection to
 * presentation. Every column is 64 bits wide, so that one description of the columns (schema.c) drives
 * merging, encoding and validation. In each row the key comes first.
 */
#pragma once

#include <stdint.h>

#include "lib/base/cleanup.h"
#include "lib/base/names.h"

/* The position of a row in frame.threads. */
typedef uint64_t thread_ref;
/* A number in frame.names. For a cgroup, 0 means that there is none. */
typedef uint64_t name_ref;

enum {
    COUNTERS_MAX = 32
};
#define UID_UNKNOWN UINT64_C(0xffffffff)
/* Stands in for the path of a cgroup that could not be named. Real paths start with a slash. */
#define CGROUP_UNKNOWN "(unknown)"
/* In a redacted frame, the name and the cgroup of all that is not the viewer's. */
#define OTHER_USERS "(other users)"

enum thread_kind {
    THREAD_TASK,
    THREAD_OTHER,        /* several tasks of one user and job, merged */
    THREAD_IDLE,         /* the idle task; as a culprit, nobody */
    THREAD_UNATTRIBUTED, /* time that could not be traced to a task */
    THREAD_QUOTA,        /* only a culprit: the victim's own CPU quota */
    THREAD_KIND_COUNT,
};

enum row_flag {
    ROW_ESTIMATED = 1 << 0,      /* the row's times, or its reading, were not measured exactly */
    ROW_STALE = 1 << 1,          /* its counters, or its reading, may belong to another interval */
    ROW_WAIT_ESTIMATED = 1 << 2, /* some of its waits were not seen */
    ROW_SCALED = 1 << 3,         /* its reading was extrapolated from a part of the interval */
    ROW_RUN_ONLY = 1 << 4,       /* nothing but its run time is known */
    ROW_WITHHELD = 1 << 5,       /* nothing but its run time is for this viewer */
    ROW_BORROWED = 1 << 6,       /* a count was extrapolated from another user's threads */
    ROW_WAKES_LOST = 1 << 7,     /* some of its wakeups found no room */
    ROW_REGION_LOST = 1 << 8,    /* some of it belongs to a region that found no room */
    ROW_COUNTS_SHARED = 1 << 9,  /* under the overhead budget, its counts are a share of its CPU's */
};

/* The CPUs that were online, and when. Times are CLOCK_MONOTONIC. */
struct cpu_row {
    uint64_t cpu; /* here and below, the kernel's number */
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t covered_ns; /* less than end - start after merging over a gap */
    uint64_t flags;
};

struct thread_row {
    uint64_t kind;
    uint64_t serial; /* new for every thread and after every exec */
    uint64_t tid;
    uint64_t pid;
    uint64_t process_start_ns; /* tells apart processes that had one pid */
    uint64_t uid;
    uint64_t job;       /* the tag of the `-- COMMAND` it descends from, or 0 */
    uint64_t outer_job; /* the tag of a job that this job runs inside, or 0 */
    name_ref name;
    name_ref command; /* the name of its process */
    name_ref region;  /* as in "step/solve", or 0. A thread has a row for each region that it was in. */
    uint64_t seen_ns; /* not part of the key: of several names, the one seen last is shown */
    uint64_t
        affinity_ns;   /* when its affinity was read, or 0 if it was not. The later reading wins a merge. */
    name_ref affinity; /* the online CPUs that it may run on, as in "0-3,8" */
    uint64_t rank;     /* its process's MPI rank + 1, or 0 */
    uint64_t host;     /* where recordings were joined, its place in the list in epoch.host */
};

struct count {
    uint64_t value;     /* already scaled up for missed_ns */
    uint64_t missed_ns; /* run time during which the counter was not counting */
};

struct work_row {
    uint64_t cpu;
    thread_ref thread;
    name_ref cgroup;
    uint64_t run_ns;
    uint64_t wait_ns;
    uint64_t wait_max_ns;
    uint64_t waits; /* those that ended */
    uint64_t switches;
    uint64_t preemptions;
    uint64_t migrations; /* arrivals from another CPU */
    uint64_t flags;
    uint64_t unscaled;     /* bit n: counter n has missed time that nothing could be extrapolated from */
    uint64_t sleep_ns;     /* this and the next are known only inside regions */
    uint64_t instances;    /* of the region, that ended */
    struct count counts[]; /* frame.counter_count of them */
};

/* One bucket of a histogram of finished waits. */
struct wait_row {
    uint64_t cpu;
    thread_ref thread; /* a THREAD_OTHER, for the user and job */
    name_ref cgroup;
    uint64_t bucket;
    uint64_t count;
};

/* A victim's rows add up to its wait. */
struct blame_row {
    uint64_t cpu;
    thread_ref thread;
    name_ref cgroup;
    thread_ref culprit;
    name_ref culprit_cgroup;
    uint64_t wait_ns;
    uint64_t flags;
};

struct move_row {
    uint64_t cpu; /* the destination */
    thread_ref thread;
    name_ref cgroup;
    uint64_t from_cpu;
    uint64_t count;
};

/* Wakeups from another CPU than the one that the thread then ran on. */
struct wake_row {
    uint64_t cpu;
    thread_ref thread;
    name_ref cgroup;
    thread_ref waker; /* the idle task stands for an interrupt */
    name_ref waker_cgroup;
    uint64_t from_cpu;
    uint64_t count;
};

/* A value of a cgroup or of a topology object. The epoch's series of that name says how to read it. */
struct reading_row {
    name_ref series;
    name_ref level;  /* a level's name ("package"), or 0 for a cgroup's reading */
    uint64_t anchor; /* a node's kernel number; for other objects, that of their first CPU */
    name_ref cgroup;
    double sum; /* of deltas, or of a gauge times its seconds */
    double max;
    uint64_t covered_ns;
    uint64_t flags;
};

/* A thread's run time on a CPU, shared out over the nodes as its process's pages are. See pages.h. */
struct page_row {
    uint64_t cpu;
    thread_ref thread;
    name_ref cgroup;
    uint64_t node; /* the kernel's number */
    uint64_t run_ns;
    uint64_t remote_ns; /* of all its run time there, the part that the process lacks on this node */
};

/* The samples of a work row that found it at one place in its code. See samples.h. */
struct sample_row {
    uint64_t cpu;
    thread_ref thread;
    name_ref cgroup;
    name_ref binary;      /* a path as the process sees it, one of BINARY_*, or 0 in a kernel thread */
    name_ref build_id;    /* in hexadecimal, or 0 */
    uint64_t modified_ns; /* the file's mtime, which stands in for a missing build id */
    uint64_t offset;      /* in the file, or OFFSET_UNKNOWN */
    uint64_t in_kernel;   /* 1 when the thread had entered the kernel from that place */
    uint64_t count;
    uint64_t run_ns; /* their share of the work row's run time */
};

/* One pass of a thread through a region, with the regions inside it. It lies in the frame of its end. */
struct instance_row {
    uint64_t cpu; /* on which it ended */
    thread_ref thread;
    name_ref cgroup;
    thread_ref culprit; /* of the process that it waited behind the longest; the idle task for none */
    name_ref culprit_cgroup;
    uint64_t start_ns;
    uint64_t length_ns; /* its run time is what wait and sleep leave of this */
    uint64_t number;    /* counts the thread's instances of the region from 1; 0 if unknown */
    uint64_t wait_ns;
    uint64_t sleep_ns;
    uint64_t culprit_ns;   /* the part of the wait behind the culprit, */
    uint64_t idle_wait_ns; /* and that while the CPU was idle */
    uint64_t instructions; /* both scaled, and 0 if they were not counted */
    uint64_t cycles;
};

enum health_count {
    HEALTH_MERGED_ROWS,        /* charges that went to an "other" row because a table was full */
    HEALTH_MERGED_DETAILS,     /* blame, histogram, move and wake entries that lost detail for that reason */
    HEALTH_UNTRACKED_SWITCHES, /* switches to threads beyond the thread table, whose waits are unknown */
    HEALTH_MISSED_SWITCHES,    /* times the hook found that it had not run for a switch */
    HEALTH_COUNTER_ERRORS,     /* counter reads that failed */
    HEALTH_DROPPED_FRAMES,     /* frames that this reader did not get */
    HEALTH_DAEMON_CPU_NS,
    HEALTH_UNBALANCED_MARKERS, /* ends without a begin, and regions that never got their end */
    HEALTH_LOST_REGIONS,       /* times a region or an instance found no room */
    HEALTH_HOOKS_NS,           /* time in the BPF programs; 0 if unknown */
    HEALTH_UNREAD_SLICES,      /* those whose counters the overhead budget left unread */
    HEALTH_COUNT,
};

struct frame {
    uint64_t epoch;    /* the id of the epoch that describes it */
    uint64_t sequence; /* of the last frame merged in */
    uint64_t start_ns; /* CLOCK_MONOTONIC */
    uint64_t end_ns;
    uint64_t wall_start_ns; /* CLOCK_REALTIME at start_ns */
    uint64_t covered_ns;    /* 0 in an empty frame */
    uint64_t health[HEALTH_COUNT];
    size_t counter_count;
    struct names names;
    struct table cpus;
    struct table threads;
    struct table work;
    struct table waits;
    struct table blame;
    struct table moves;
    struct table wakes;
    struct table readings;
    struct table pages;
    struct table samples;
    struct table instances;
};

int frame_new(struct frame **ret);
void frame_free(struct frame *frame); /* accepts NULL */
DEFINE_CLEANUP(struct frame *, frame_free)

/* Empties the frame but keeps its memory. */
void frame_reset(struct frame *frame, size_t counter_count);

/* Empties the frame and frees the memory of its rows. */
void frame_release(struct frame *frame);

/* Finds or adds a thread. */
int frame_add_thread(struct frame *frame, const struct thread_row *thread, thread_ref *ret);

/* Drops the ids. Rank and host are no part of the key, so the serial goes on to keep those apart. */
static inline void thread_forget_ids(struct thread_row *thread) {
    thread->tid = thread->pid = thread->process_start_ns = 0;
    thread->serial = thread->host << 32 | thread->rank;
}

/* Gives `thread` this affinity, unless it has a later one. Both refer to `names`. */
void thread_merge_affinity(struct thread_row *thread, const struct names *names, uint64_t read_ns,
                           name_ref affinity);

/* Replaces what `into` holds. Much cheaper than a merge into an empty frame, as it hashes nothing. */
int frame_copy(struct frame *into, const struct frame *from);
/* Adds `from` to `into`, which may be empty. The order of frames does not matter. -EPROTO when their
 * counters differ. */
int frame_merge(struct frame *into, const struct frame *from);
/* The same, but tasks that `tells_apart` declines keep only their command, user and job. They then share
 * rows, so `into` does not grow with every such task that ever ran. Instances are left out. */
int frame_merge_coarsely(struct frame *into, const struct frame *from,
                         bool (*tells_apart)(const struct thread_row *thread, const void *context),
                         const void *context);

uint64_t frame_unattributed_ns(const struct frame *frame);
/* Whether that is enough to warn of: over 0.5% of all CPU time. */
bool frame_is_much_unattributed(const struct frame *frame);

static inline const struct thread_row *frame_thread(const struct frame *frame, thread_ref thread) {
    return table_at(&frame->threads, thread);
}

static inline const char *frame_name(const struct frame *frame, name_ref name) {
    return names_get(&frame->names, name);
}
