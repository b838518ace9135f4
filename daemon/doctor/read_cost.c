#include "daemon/doctor/read_cost.h"

#include <bpf/bpf.h>
#include <math.h>

#include "daemon/doctor/trial.h"
#include "lib/base/time.h"
#include "read_cost.skel.h"

/* Interrupts and preemption only add time, so the quickest batch counts. */
enum {
    BATCHES = 20,
    READS_PER_BATCH = 32
};

struct read_cost_bpf *read_timer_new(void) {
    if (!getenv("LIBBPF_LOG_LEVEL"))
        libbpf_set_print(NULL);
    for (int timed = 1; timed >= 0; timed--) {
        CLEANUP(read_timer_freep) struct read_cost_bpf *timer = read_cost_bpf__open();
        if (!timer)
            break;
        timer->rodata->timed = timed;
        timer->rodata->reads = READS_PER_BATCH;
        if (read_cost_bpf__load(timer) >= 0)
            return TAKE(timer);
    }
    return NULL;
}

void read_timer_free(struct read_cost_bpf *timer) {
    read_cost_bpf__destroy(timer);
}

double read_cost_in_bpf(struct read_cost_bpf *timer, int fd) {
    double least_ns = NAN;
    uint32_t key = 0;

    if (!timer || bpf_map_update_elem(bpf_map__fd(timer->maps.counter), &key, &fd, BPF_ANY) < 0)
        return NAN;
    for (int batch = 0; batch < BATCHES; batch++) {
        LIBBPF_OPTS(bpf_test_run_opts, options);
        if (bpf_prog_test_run_opts(bpf_program__fd(timer->progs.time_reads), &options) >= 0 && options.retval)
            least_ns = fmin(least_ns, options.retval);
    }
    return least_ns / READS_PER_BATCH;
}

double read_cost_by_syscall(int fd) {
    double least_ns = NAN;

    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
        struct event_reading reading;
        for (int i = 0; i < READS_PER_BATCH; i++)
            if (!event_read(fd, &reading))
                return NAN;
        least_ns = fmin(least_ns, (double)(clock_ns(CLOCK_MONOTONIC) - start_ns));
    }
    return least_ns / READS_PER_BATCH;
}
