/* What one read of a counter costs, in nanoseconds. NAN where it cannot be read that way. */
#pragma once

#include "lib/base/cleanup.h"

struct read_cost_bpf;

/* NULL without BPF. The other functions accept that. */
struct read_cost_bpf *read_timer_new(void);
void read_timer_free(struct read_cost_bpf *timer);
DEFINE_CLEANUP(struct read_cost_bpf *, read_timer_free)

/* As the scheduler hooks read it. The event must be this thread's, and enabled. */
double read_cost_in_bpf(struct read_cost_bpf *timer, int fd);
double read_cost_by_syscall(int fd);
