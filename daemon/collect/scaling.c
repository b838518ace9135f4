#include "daemon/collect/scaling.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#define ANY_CGROUP UINT64_MAX

struct peers {
    uint64_t cpu;
    name_ref cgroup;
    double count;
    double counted_ns;
    uint64_t uid; /* UID_UNKNOWN if they have several */
};

/* The tasks of its cgroup, or more widely all tasks. Time without a cgroup is no task's. */
static struct peers peers_key(const struct work_row *row, bool widely) {
    return (struct peers){ .cpu = row->cpu, .cgroup = widely && row->cgroup ? ANY_CGROUP : row->cgroup };
}

static int measure_peers(const struct frame *frame, size_t counter, struct table *rates) {
    table_truncate(rates, 0);
    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        const struct count *count = &row->counts[counter];
        for (int widely = 0; widely <= (row->cgroup != 0) && count->missed_ns < row->run_ns; widely++) {
            struct peers key = peers_key(row, widely);
            struct peers *peers = table_upsert(rates, &key);
            if (!peers)
                return -ENOMEM;
            uint64_t uid = frame_thread(frame, row->thread)->uid;
            peers->uid = peers->counted_ns == 0 || peers->uid == uid ? uid : UID_UNKNOWN;
            peers->count += (double)count->value;
            peers->counted_ns += (double)(row->run_ns - count->missed_ns);
        }
    }
    return 0;
}

static void scale(struct work_row *row, uint64_t uid, size_t counter, struct table *rates) {
    struct count *count = &row->counts[counter];
    struct peers own = { .count = (double)count->value,
                         .counted_ns = (double)(row->run_ns - count->missed_ns),
                         .uid = uid };
    const struct peers *basis = own.counted_ns > 0 ? &own : NULL;

    for (int widely = 0; !basis && widely <= 1; widely++) {
        struct peers key = peers_key(row, widely);
        basis = table_find(rates, &key);
    }
    if (basis && basis->uid != uid)
        row->flags |= ROW_BORROWED;
    if (basis)
        count->value = (uint64_t)round(basis->count / basis->counted_ns * (double)row->run_ns);
    else
        row->unscaled |= UINT64_C(1) << counter;
}

int scale_counts(struct frame *frame) {
    CLEANUP(table_release) struct table rates = TABLE_OF(struct peers, count);

    for (size_t counter = 0; counter < frame->counter_count; counter++) {
        bool any_missed = false;
        TABLE_FOREACH(struct work_row, row, &frame->work) {
            row->counts[counter].missed_ns = MIN(row->counts[counter].missed_ns, row->run_ns);
            any_missed |= row->counts[counter].missed_ns > 0;
        }
        if (!any_missed)
            continue;
        if (measure_peers(frame, counter, &rates) < 0)
            return -ENOMEM;
        TABLE_FOREACH(struct work_row, row, &frame->work)
            if (row->counts[counter].missed_ns > 0)
                scale(row, frame_thread(frame, row->thread)->uid, counter, &rates);
    }
    return 0;
}
