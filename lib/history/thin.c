#include "lib/history/thin.h"

#include <errno.h>
#include <sys/param.h>

#include "lib/frame/samples.h"
#include "lib/history/fold_cgroups.h"

enum {
    THREADS_ALWAYS_KEPT = 32, /* however many CPUs they visited */
    CGROUPS_ALWAYS_KEPT = 512,
};

struct rank {
    thread_ref thread;
    uint64_t weight_ns;
    size_t rows;
};

static struct thread_row other_of(const struct thread_row *thread) {
    return (struct thread_row){
        .kind = THREAD_OTHER, .uid = thread->uid, .job = thread->job, .outer_job = thread->outer_job
    };
}

static int heaviest_first(const void *first, const void *second) {
    const struct rank *a = first;
    const struct rank *b = second;
    return (a->weight_ns < b->weight_ns) - (a->weight_ns > b->weight_ns);
}

static int fold_threads(struct frame *frame, size_t rows) {
    AUTO_FREE struct rank *ranks = calloc(frame->threads.count + 1, sizeof(*ranks));
    if (!ranks)
        return -ENOMEM;

    for (thread_ref thread = 0; thread < frame->threads.count; thread++)
        ranks[thread].thread = thread;
    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        ranks[row->thread].weight_ns += row->run_ns + row->wait_ns;
        ranks[row->thread].rows++;
    }
    TABLE_FOREACH(const struct move_row, row, &frame->moves)
        ranks[row->thread].rows++;
    TABLE_FOREACH(const struct wake_row, row, &frame->wakes)
        ranks[row->thread].rows++;
    TABLE_FOREACH(const struct page_row, row, &frame->pages)
        ranks[row->thread].rows++;
    qsort(ranks, frame->threads.count, sizeof(*ranks), heaviest_first);

    for (size_t i = 0, tasks = 0, used = 0; i < frame->threads.count; i++) {
        struct thread_row *thread = table_at(&frame->threads, ranks[i].thread);
        if (thread->kind != THREAD_TASK)
            continue;
        used += 1 + ranks[i].rows;
        if (++tasks > THREADS_ALWAYS_KEPT && used > rows)
            *thread = other_of(thread);
    }
    return 0;
}

static int longest_first(const void *first, const void *second, void *unused) {
    const struct blame_row *a = first;
    const struct blame_row *b = second;

    (void)unused;
    return (a->wait_ns < b->wait_ns) - (a->wait_ns > b->wait_ns);
}

static int fold_culprits(struct frame *frame, size_t rows) {
    size_t named = 0;

    if (frame->blame.count <= rows)
        return 0;
    table_sort(&frame->blame, longest_first, NULL);
    TABLE_FOREACH(struct blame_row, row, &frame->blame) {
        const struct thread_row *culprit = frame_thread(frame, row->culprit);
        if (culprit->kind != THREAD_TASK || ++named <= rows)
            continue;
        struct thread_row other = other_of(culprit);
        if (frame_add_thread(frame, &other, &row->culprit) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int by_region_then_longest(const void *first, const void *second, void *unused) {
    const struct instance_row *a = first;
    const struct instance_row *b = second;

    (void)unused;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->length_ns < b->length_ns) - (a->length_ns > b->length_ns);
}

/* Every n-th by length, which keeps a region's longest instance and its median. */
static void thin_instances(struct frame *frame, size_t rows) {
    size_t step = frame->instances.count / (rows + 1) + 1;
    thread_ref thread = UINT64_MAX;
    size_t rank = 0;
    size_t kept = 0;

    table_sort(&frame->instances, by_region_then_longest, NULL);
    TABLE_FOREACH(const struct instance_row, row, &frame->instances) {
        rank = row->thread == thread ? rank + 1 : 0;
        thread = row->thread;
        if (rank % step == 0 && frame_thread(frame, thread)->region)
            *(struct instance_row *)table_at(&frame->instances, kept++) = *row;
    }
    table_truncate(&frame->instances, kept);
}

int frame_merge_thinned(struct frame *into, struct frame *from, size_t rows) {
    /* All leave several rows with one key, which the merge adds up. */
    samples_fold(from, rows);
    int r = fold_culprits(from, rows);
    if (r >= 0)
        r = fold_threads(from, rows);
    thin_instances(from, rows);
    return r < 0 ? r : frame_merge_folding_cgroups(into, from, MAX(rows, CGROUPS_ALWAYS_KEPT));
}
