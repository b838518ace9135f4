/* What the BPF and the /proc collector have in common. */
#pragma once

#include "daemon/collect/collector.h"
#include "daemon/events/list.h"
#include "lib/base/cpulist.h"

/* The first member of a backend's state. */
struct backend {
    /* Fills in the tables and health of an empty frame, and its end. */
    int (*collect)(struct backend *backend, const struct cpulist *online, struct frame *frame);
    int (*start_job)(struct backend *backend, pid_t pid, uint32_t job);
    void (*forget_job)(struct backend *backend, pid_t pid, uint32_t job);
    int (*attend)(struct backend *backend); /* when `fd` is readable */
    void (*free)(struct backend *backend);
    int fd;
    bool foreign_pids;     /* those in its frames name other tasks in our pid namespace */
    struct tracer *tracer; /* NULL unless it traces */
};

/* Both add their series to the epoch. What they collect first only sets baselines, and is discarded. */
int bpf_backend_new(const struct settings *settings, struct event_list *events, const struct cpulist *online,
                    struct epoch *epoch, struct backend **ret, struct reason *why);
int proc_backend_new(const struct event_list *events, struct epoch *epoch, struct backend **ret);
