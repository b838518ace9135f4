/* Turns what the kernel knows into frames: through BPF where it can, else from /proc. */
#pragma once

#include <sys/types.h>

#include "daemon/settings.h"
#include "lib/base/time.h"
#include "lib/frame/epoch.h"
#include "lib/frame/trace.h"

#define TRACE_POLL_NS (20 * NS_PER_MS)

struct collector;

/* Borrows `settings`. -EINVAL means that they are at fault. The first interval starts here. */
int collector_new(const struct settings *settings, struct collector **ret, struct reason *why);
void collector_free(struct collector *collector); /* accepts NULL */
DEFINE_CLEANUP(struct collector *, collector_free)

/*
 * For a reload: what will take the place of `running`, which goes on meanwhile. Until then, only its epoch
 * can be used. It gets hooks and counters of its own only if the settings for those differ.
 */
int collector_new_successor(const struct collector *running, const struct settings *settings,
                            struct collector **ret, struct reason *why);
/*
 * Takes over `successor`. True when the hooks were replaced, and the jobs' tags lost with them. Otherwise the
 * settings that they were started with stay borrowed.
 */
bool collector_hand_over(struct collector **running, struct collector *successor);

/* Ends the interval and puts it in `frame`. The epoch may have a new id afterwards. */
int collector_collect(struct collector *collector, struct frame *frame);
/* With settings.trace: 1 with the next trace of the frame just collected, 0 after the last. */
int collector_next_trace(struct collector *collector, const struct frame *frame, struct trace *trace);
const struct epoch *collector_epoch(const struct collector *collector);

/* Call collector_attend() when this descriptor, unless -1, is readable; if tracing, every TRACE_POLL_NS. */
int collector_fd(const struct collector *collector);
int collector_attend(struct collector *collector);

/* Tags a process from its next exec on. Forgetting a job only matters if that never came. */
int collector_start_job(struct collector *collector, pid_t pid, uint32_t *ret_job);
void collector_forget_job(struct collector *collector, pid_t pid, uint32_t job);
