#include "daemon/collect/blame.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/collect/cgroups.h"
#include "daemon/collect/rows.h"
#include "lib/base/time.h"

#define ALL_CPUS UINT64_MAX
/* In longer frames, more throttling than waiting means that the cgroup slept through it. */
#define SHORT_FRAME_NS (500 * NS_PER_MS)

/* The waiting in a throttled cgroup's subtree, on one CPU or on all. */
struct queue {
    name_ref cgroup;
    uint64_t cpu;
    uint64_t wait_ns;
    double throttled_ns; /* for ALL_CPUS, with the arrears */
};

#define QUEUE(of_cgroup, on_cpu) ((struct queue){ .cgroup = (of_cgroup), .cpu = (on_cpu) })

struct completion {
    struct frame *frame;
    thread_ref unattributed;
    thread_ref quota;
    name_ref throttling;
    struct table victims; /* of uint32_t: the position in frame.work for each row of frame.blame */
    struct table queues;
    struct table blame;
};

struct arrears arrears_empty(void) {
    return (struct arrears){ names_empty(), ARRAY_OF(double) };
}

void arrears_release(struct arrears *arrears) {
    names_release(&arrears->cgroups);
    table_release(&arrears->ns);
}

static void completion_release(struct completion *completion) {
    table_release(&completion->victims);
    table_release(&completion->queues);
    table_release(&completion->blame);
}

/* Victims without a work row come last. */
static int number_victims(struct completion *completion) {
    struct frame *frame = completion->frame;
    uint32_t *number = table_append(&completion->victims, frame->blame.count);
    if (!number)
        return -ENOMEM;

    TABLE_FOREACH(const struct blame_row, row, &frame->blame) {
        const struct work_row *victim = table_find(&frame->work, row); /* its key starts with the victim's */
        *number++ = (uint32_t)(victim ? table_position(&frame->work, victim) : frame->work.count);
    }
    return 0;
}

static int add_unattributed(struct completion *completion) {
    struct frame *frame = completion->frame;
    AUTO_FREE uint64_t *blamed_ns = calloc(frame->work.count + 1, sizeof(*blamed_ns));
    if (!blamed_ns || number_victims(completion) < 0)
        return -ENOMEM;

    const uint32_t *victims = table_first(&completion->victims);
    TABLE_FOREACH(const struct blame_row, row, &frame->blame)
        blamed_ns[*victims++] += row->wait_ns;
    for (uint32_t number = 0; number < frame->work.count; number++) {
        const struct work_row *victim = table_at(&frame->work, number);
        struct blame_row row = { victim->cpu, victim->thread, victim->cgroup, completion->unattributed,
                                 .wait_ns = saturating_sub(victim->wait_ns, blamed_ns[number]) };
        if (row.wait_ns > 0 &&
            (table_extend(&frame->blame, &row, 1) < 0 || table_extend(&completion->victims, &number, 1) < 0))
            return -ENOMEM;
    }
    return 0;
}

/* The throttling of the next cgroup on the way from `path` to the root that has any. Shortens `path`. */
static const struct reading_row *next_throttled(struct completion *completion, char *path) {
    for (char *slash; (slash = strrchr(path, '/'));) {
        struct reading_row key = { .series = completion->throttling };
        bool named = names_find(&completion->frame->names, path, &key.cgroup);
        const struct reading_row *reading = named ? table_find(&completion->frame->readings, &key) : NULL;
        *slash = '\0';
        if (reading)
            return reading;
    }
    return NULL;
}

static int measure_queues(struct completion *completion) {
    char path[PATH_MAX];

    TABLE_FOREACH(const struct work_row, row, &completion->frame->work) {
        (void)snprintf(path, sizeof(path), "%s", frame_name(completion->frame, row->cgroup));
        for (const struct reading_row *reading;
             row->wait_ns && (reading = next_throttled(completion, path));) {
            struct queue *queue = table_upsert(&completion->queues, &QUEUE(reading->cgroup, row->cpu));
            if (!queue)
                return -ENOMEM;
            /* A queue is throttled as a whole, so its longest waiter tells more than their number. */
            uint64_t growth = saturating_sub(row->wait_ns, queue->wait_ns);
            queue->wait_ns += growth;
            queue = table_upsert(&completion->queues, &QUEUE(reading->cgroup, ALL_CPUS));
            if (!queue)
                return -ENOMEM;
            queue->wait_ns += growth;
        }
    }
    return 0;
}

static int budget_queues(struct completion *completion, struct arrears *before, struct arrears *after) {
    struct frame *frame = completion->frame;

    TABLE_FOREACH(const struct reading_row, reading, &frame->readings) {
        if (reading->series != completion->throttling)
            continue;
        const char *path = frame_name(frame, reading->cgroup);
        uint64_t number = 0;
        double booked_ns = reading->sum * (double)NS_PER_S;
        double owed_ns = 0;
        if (before && names_find(&before->cgroups, path, &number))
            owed_ns = *(double *)table_at(&before->ns, number - 1);

        struct queue *all = table_upsert(&completion->queues, &QUEUE(reading->cgroup, ALL_CPUS));
        if (!all)
            return -ENOMEM;
        all->throttled_ns = booked_ns + owed_ns;
        /* Never more than one booking, or a cgroup that sleeps would save up excuses. */
        double left_ns = MIN(all->throttled_ns - (double)all->wait_ns, booked_ns > 0 ? booked_ns : owed_ns);
        if (left_ns > 0 && reading->covered_ns < SHORT_FRAME_NS &&
            (names_add(&after->cgroups, path, &number) < 0 || table_extend(&after->ns, &left_ns, 1) < 0))
            return -ENOMEM;
    }
    return 0;
}

/*
 * The kernel sums throttled time over CPUs. Each gets a share by how long the cgroup waited there. Returns
 * false when no quota has held the victim back of late.
 */
static bool find_throttled_ns(struct completion *completion, const struct blame_row *victim, double *ret) {
    char path[PATH_MAX];
    bool found = false;

    *ret = 0;
    if (completion->queues.count == 0)
        return false;
    (void)snprintf(path, sizeof(path), "%s", frame_name(completion->frame, victim->cgroup));
    for (const struct reading_row *reading; (reading = next_throttled(completion, path));) {
        const struct queue *here = table_find(&completion->queues, &QUEUE(reading->cgroup, victim->cpu));
        const struct queue *all = table_find(&completion->queues, &QUEUE(reading->cgroup, ALL_CPUS));
        if (here && all)
            *ret += all->throttled_ns * (double)here->wait_ns / (double)all->wait_ns;
        found = true;
    }
    return found;
}

static bool is_idle(const struct frame *frame, const struct blame_row *row) {
    return frame_thread(frame, row->culprit)->kind == THREAD_IDLE;
}

/* Waiting on an idle CPU is the surest sign of throttling, so that goes first; the rest, in proportion. */
static int excuse_throttling(struct completion *completion, struct blame_row *rows, size_t count) {
    double throttled = 0;
    double idle = 0;
    double busy = 0;
    uint64_t excused_ns = 0;

    if (!find_throttled_ns(completion, rows, &throttled))
        return 0;
    for (size_t i = 0; i < count; i++)
        *(is_idle(completion->frame, &rows[i]) ? &idle : &busy) += (double)rows[i].wait_ns;
    for (size_t i = 0; i < count; i++) {
        double share = is_idle(completion->frame, &rows[i]) ? throttled / idle : (throttled - idle) / busy;
        uint64_t ns = (uint64_t)(fmin(fmax(share, 0), 1) * (double)rows[i].wait_ns);
        rows[i].wait_ns -= ns;
        rows[i].flags |= ROW_ESTIMATED;
        excused_ns += ns;
    }
    struct blame_row key = { rows->cpu, rows->thread, rows->cgroup, .culprit = completion->quota };
    return frame_add_blame(&completion->blame, &key, excused_ns, ROW_ESTIMATED);
}

/* Brings the tasks with the most blame to the front. */
static void rank_culprits(const struct frame *frame, struct blame_row *rows, size_t count) {
    size_t ranked = 0;

    for (size_t i = 0; i < count; i++) {
        struct blame_row row = rows[i];
        if (frame_thread(frame, row.culprit)->kind != THREAD_TASK ||
            (ranked == CULPRITS_PER_VICTIM && row.wait_ns <= rows[ranked - 1].wait_ns))
            continue;
        ranked = MIN(ranked + 1, (size_t)CULPRITS_PER_VICTIM);
        size_t at = ranked - 1;
        rows[i] = rows[at];
        for (; at > 0 && rows[at - 1].wait_ns < row.wait_ns; at--)
            rows[at] = rows[at - 1];
        rows[at] = row;
    }
}

static int complete_victim(struct completion *completion, struct blame_row *rows, size_t count) {
    thread_ref other = 0; /* that of `other_uid` */
    uint64_t other_uid = UINT64_MAX;
    size_t named = 0;

    rank_culprits(completion->frame, rows, count);
    if (excuse_throttling(completion, rows, count) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        const struct thread_row *culprit = frame_thread(completion->frame, rows[i].culprit);
        if (culprit->kind == THREAD_TASK && ++named > CULPRITS_PER_VICTIM) {
            struct thread_row merged = { .kind = THREAD_OTHER, .uid = culprit->uid };
            if (merged.uid != other_uid && frame_add_thread(completion->frame, &merged, &other) < 0)
                return -ENOMEM;
            other_uid = merged.uid;
            rows[i].culprit = other;
        }
        if (frame_add_blame(&completion->blame, &rows[i], rows[i].wait_ns, rows[i].flags) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool have_one_victim(const struct blame_row *a, const struct blame_row *b) {
    return a->cpu == b->cpu && a->thread == b->thread && a->cgroup == b->cgroup;
}

/* A counting sort, since a crowded CPU has rows by the square of its threads. */
static int group_by_victim(const struct completion *completion, struct blame_row *grouped) {
    const struct frame *frame = completion->frame;
    AUTO_FREE size_t *starts = calloc(frame->work.count + 2, sizeof(*starts));
    if (!starts)
        return -ENOMEM;

    TABLE_FOREACH(const uint32_t, victim, &completion->victims)
        starts[*victim + 1]++;
    for (size_t i = 1; i <= frame->work.count; i++)
        starts[i] += starts[i - 1];
    size_t position = 0;
    TABLE_FOREACH(const uint32_t, victim, &completion->victims)
        grouped[starts[*victim]++] = *(const struct blame_row *)table_at(&frame->blame, position++);
    return 0;
}

int complete_blame(struct frame *frame, struct arrears *arrears) {
    CLEANUP(arrears_release) struct arrears left = arrears_empty();
    CLEANUP(completion_release)
    struct completion completion = {
        .frame = frame,
        .victims = ARRAY_OF(uint32_t),
        .queues = TABLE_OF(struct queue, wait_ns),
        .blame = TABLE_OF(struct blame_row, wait_ns),
    };

    if (frame_add_nobody(frame, THREAD_UNATTRIBUTED, &completion.unattributed) < 0 ||
        frame_add_nobody(frame, THREAD_QUOTA, &completion.quota) < 0 || add_unattributed(&completion) < 0)
        return -ENOMEM;
    if (names_find(&frame->names, THROTTLING_SERIES, &completion.throttling) &&
        (measure_queues(&completion) < 0 || budget_queues(&completion, arrears, &left) < 0))
        return -ENOMEM;
    if (arrears) {
        arrears_release(arrears);
        *arrears = left;
        left = arrears_empty();
    }

    AUTO_FREE struct blame_row *rows = reallocarray(NULL, frame->blame.count + 1, sizeof(*rows));
    if (!rows || group_by_victim(&completion, rows) < 0)
        return -ENOMEM;
    for (size_t first = 0, end = 0; first < frame->blame.count; first = end) {
        while (end < frame->blame.count && have_one_victim(&rows[first], &rows[end]))
            end++;
        if (complete_victim(&completion, &rows[first], end - first) < 0)
            return -ENOMEM;
    }

    struct table raw = frame->blame;
    frame->blame = completion.blame;
    completion.blame = raw;
    return 0;
}
