#include "lib/analysis/instances.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "lib/analysis/outliers.h"
#include "lib/base/time.h"

/* A slow instance exceeds the usual one by all of these. */
#define SLOW_SHARE 0.2
#define SLOW_MADS 5.0
#define SLOW_MIN_S 100e-6

enum {
    USUAL_SAMPLES_MAX = 128,
    RECENT_FRAMES = 32,
    SERIES_PER_THREAD_MAX = 512,
};

struct timing {
    double length_s;
    double parts_s[EXCESS_COUNT]; /* without the two kinds of work */
    double instructions;
    double cycles;
};

/* Names are numbers in instances.names. */
struct task {
    uint64_t id;
    uint64_t pid;
    uint64_t name;
    uint64_t cgroup;
};

struct candidate {
    struct timing timing;
    uint64_t number;
    uint64_t start_ns;
    struct task culprit;
    double culprit_s;
};

struct thread_key {
    uint64_t serial;
    uint64_t process_start_ns; /* serials start afresh with each daemon */
};

struct series_row {
    struct thread_key key;
    uint64_t region;
    struct task thread;
    uint64_t instances;
    uint64_t compared;
    unsigned halvings;    /* of `samples`, which has every 2^halvings-th instance */
    struct table samples; /* of struct timing */
    struct table longest; /* of struct candidate */
};

struct thread_notes {
    struct thread_key key;
    size_t series;
    size_t count; /* of the frames in which it waited inside regions; the last are kept */
    struct frame_waits {
        uint64_t end_ns;
        uint64_t quota_ns;
        uint64_t busy_ns;
    } frames[RECENT_FRAMES];
};

struct instances {
    struct names names;
    struct table series;
    struct table threads;
    bool left_some_out;
};

int instances_new(struct instances **ret) {
    *ret = malloc(sizeof(**ret));
    if (!*ret)
        return -ENOMEM;
    **ret = (struct instances){ names_empty(), TABLE_OF(struct series_row, thread),
                                .threads = TABLE_OF(struct thread_notes, series) };
    return 0;
}

void instances_free(struct instances *instances) {
    if (!instances)
        return;
    TABLE_FOREACH(struct series_row, series, &instances->series) {
        table_release(&series->samples);
        table_release(&series->longest);
    }
    table_release(&instances->series);
    table_release(&instances->threads);
    names_release(&instances->names);
    free(instances);
}

bool instances_left_some_out(const struct instances *instances) {
    return instances->left_some_out;
}

static struct thread_key key_of(const struct thread_row *thread) {
    return (struct thread_key){ thread->serial, thread->process_start_ns };
}

static bool is_taken(const struct frame *frame, const struct filter *filter, uint64_t cpu, thread_ref which,
                     name_ref cgroup) {
    const struct thread_row *thread = frame_thread(frame, which);
    return thread->region && thread->serial && filter_takes_cpu(filter, cpu) &&
           filter_takes_thread(filter, thread) && filter_takes_cgroup(filter, frame_name(frame, cgroup));
}

static int describe(struct instances *instances, const struct frame *frame, struct task task,
                    struct task *ret) {
    *ret = task;
    int r = names_add(&instances->names, frame_name(frame, task.name), &ret->name);
    return r < 0 ? r : names_add(&instances->names, frame_name(frame, task.cgroup), &ret->cgroup);
}

static struct series_row *find_series(struct instances *instances, const struct frame *frame,
                                      const struct thread_row *thread) {
    struct series_row key = { .key = key_of(thread) };
    return names_find(&instances->names, frame_name(frame, thread->region), &key.region)
               ? table_find(&instances->series, &key)
               : NULL;
}

/* Gives NULL when there are too many threads. */
static int notes_of(struct instances *instances, const struct thread_row *thread, struct thread_notes **ret) {
    struct thread_key key = key_of(thread);
    bool has_room = instances->threads.count < INSTANCES_SERIES_MAX;

    *ret = has_room ? table_upsert(&instances->threads, &key) : table_find(&instances->threads, &key);
    instances->left_some_out |= !*ret;
    return has_room && !*ret ? -ENOMEM : 0;
}

/* A thread that floods the frames with names gets only its share. */
static int claim_series(struct instances *instances, const struct thread_row *thread) {
    struct thread_notes *notes = NULL;

    int r = notes_of(instances, thread, &notes);
    if (r < 0 || !notes)
        return r;
    bool has_room = instances->series.count < INSTANCES_SERIES_MAX && notes->series < SERIES_PER_THREAD_MAX;
    instances->left_some_out |= !has_room;
    notes->series += has_room;
    return has_room;
}

static int count_instances(struct instances *instances, const struct frame *frame,
                           const struct work_row *row) {
    const struct thread_row *thread = frame_thread(frame, row->thread);
    struct series_row *series = find_series(instances, frame, thread);

    int r = series ? 0 : claim_series(instances, thread);
    if (r > 0) {
        struct series_row fresh = { .key = key_of(thread),
                                    .samples = ARRAY_OF(struct timing),
                                    .longest = ARRAY_OF(struct candidate) };
        if (names_add(&instances->names, frame_name(frame, thread->region), &fresh.region) < 0 ||
            describe(instances, frame, (struct task){ thread->tid, thread->pid, thread->name, row->cgroup },
                     &fresh.thread) < 0 ||
            !(series = table_upsert(&instances->series, &fresh)))
            return -ENOMEM;
        *series = fresh;
    }
    if (series)
        series->instances += row->instances;
    return MIN(r, 0);
}

static int note_wait(struct instances *instances, const struct frame *frame, const struct blame_row *row) {
    uint64_t kind = frame_thread(frame, row->culprit)->kind;
    struct thread_notes *waits = NULL;

    int r = notes_of(instances, frame_thread(frame, row->thread), &waits);
    if (!waits)
        return r;
    if (waits->count == 0 || waits->frames[(waits->count - 1) % RECENT_FRAMES].end_ns != frame->end_ns)
        waits->frames[waits->count++ % RECENT_FRAMES] = (struct frame_waits){ .end_ns = frame->end_ns };
    struct frame_waits *last = &waits->frames[(waits->count - 1) % RECENT_FRAMES];
    last->quota_ns += kind == THREAD_QUOTA ? row->wait_ns : 0;
    last->busy_ns += kind != THREAD_QUOTA && kind != THREAD_IDLE ? row->wait_ns : 0;
    return 0;
}

/*
 * The kernel tells throttling by the interval only. Where there was some, it takes the wait on an idle CPU,
 * and what the frames do not blame on anybody else.
 */
static uint64_t throttled_ns(struct instances *instances, const struct thread_row *thread,
                             const struct instance_row *row) {
    struct thread_key key = key_of(thread);
    const struct thread_notes *waits = table_find(&instances->threads, &key);
    struct frame_waits sum = { 0 };

    for (size_t i = 0; waits && i < RECENT_FRAMES; i++) {
        if (waits->frames[i].end_ns <= row->start_ns)
            continue;
        sum.quota_ns += waits->frames[i].quota_ns;
        sum.busy_ns += waits->frames[i].busy_ns;
    }
    uint64_t unblamed_ns = MIN(saturating_sub(row->wait_ns, sum.busy_ns), sum.quota_ns);
    return sum.quota_ns ? MIN(MAX(row->idle_wait_ns, unblamed_ns), row->wait_ns) : 0;
}

static int sample(struct series_row *series, const struct timing *timing) {
    if (series->samples.count == USUAL_SAMPLES_MAX) {
        struct timing *samples = table_first(&series->samples);
        for (size_t i = 1; i < USUAL_SAMPLES_MAX / 2; i++)
            samples[i] = samples[2 * i + i % 2];
        table_truncate(&series->samples, USUAL_SAMPLES_MAX / 2);
        series->halvings++;
    }
    /* By a hash, since every second one would be blind to a region that alternates. */
    uint64_t draw = series->compared++ * UINT64_C(0x9e3779b97f4a7c15);
    return series->halvings && draw >> (64 - series->halvings) ? 0
                                                               : table_extend(&series->samples, timing, 1);
}

static int take_instance(struct instances *instances, const struct frame *frame,
                         const struct instance_row *row) {
    const struct thread_row *thread = frame_thread(frame, row->thread);
    const struct thread_row *culprit = frame_thread(frame, row->culprit);
    struct series_row *series = find_series(instances, frame, thread);
    if (!series)
        return 0;

    uint64_t quota_ns = throttled_ns(instances, thread, row);
    struct timing timing = {
        ns_to_seconds(row->length_ns),
        { [EXCESS_RUNNING] = ns_to_seconds(saturating_sub(row->length_ns, row->wait_ns + row->sleep_ns)),
          [EXCESS_WAITING] = ns_to_seconds(row->wait_ns - quota_ns),
          [EXCESS_THROTTLING] = ns_to_seconds(quota_ns),
          [EXCESS_BLOCKING] = ns_to_seconds(row->sleep_ns) },
        row->instructions ? (double)row->instructions : NAN,
        row->cycles ? (double)row->cycles : NAN,
    };
    struct candidate *least = NULL;
    if (sample(series, &timing) < 0)
        return -ENOMEM;
    TABLE_FOREACH(struct candidate, candidate, &series->longest)
        if (!least || candidate->timing.length_s < least->timing.length_s)
            least = candidate;
    if (series->longest.count < INSTANCES_SLOW_MAX)
        least = table_append(&series->longest, 1);
    else if (least && least->timing.length_s >= timing.length_s)
        return 0;
    if (!least)
        return -ENOMEM;
    *least = (struct candidate){ timing, row->number, frame->wall_start_ns + row->start_ns - frame->start_ns,
                                 .culprit_s = ns_to_seconds(MIN(row->culprit_ns, row->wait_ns - quota_ns)) };
    return describe(instances, frame,
                    (struct task){ culprit->pid, culprit->pid, culprit->command, row->culprit_cgroup },
                    &least->culprit);
}

int instances_add(struct instances *instances, const struct frame *frame, const struct filter *filter) {
    int r = 0;

    TABLE_FOREACH(const struct work_row, row, &frame->work)
        if (r >= 0 && row->instances && is_taken(frame, filter, row->cpu, row->thread, row->cgroup))
            r = count_instances(instances, frame, row);
    TABLE_FOREACH(const struct blame_row, row, &frame->blame)
        if (r >= 0 && is_taken(frame, filter, row->cpu, row->thread, row->cgroup))
            r = note_wait(instances, frame, row);
    TABLE_FOREACH(const struct instance_row, row, &frame->instances)
        if (r >= 0 && is_taken(frame, filter, row->cpu, row->thread, row->cgroup))
            r = take_instance(instances, frame, row);
    return r;
}

/* Of timings, and of candidates, which start with one. */
static int longest_first(const void *first, const void *second, void *unused) {
    const struct timing *a = first;
    const struct timing *b = second;

    (void)unused;
    return (a->length_s < b->length_s) - (a->length_s > b->length_s);
}

/* The mean of the middle half by length. Unlike medians, its parts add up. */
static struct timing usual_timing(struct table *samples, double *ret_mad_s) {
    double lengths[USUAL_SAMPLES_MAX];
    size_t first = (samples->count + 2) / 4;
    double weight = 1 / (double)(samples->count - 2 * first);
    struct timing usual = { 0 };

    table_sort(samples, longest_first, NULL);
    for (size_t i = 0; i < samples->count; i++) {
        const struct timing *timing = table_at(samples, i);
        lengths[i] = timing->length_s;
        if (i < first || i >= samples->count - first)
            continue;
        usual.length_s += weight * timing->length_s;
        usual.instructions += weight * timing->instructions;
        usual.cycles += weight * timing->cycles;
        for (enum excess part = 0; part < EXCESS_COUNT; part++)
            usual.parts_s[part] += weight * timing->parts_s[part];
    }
    *ret_mad_s = statistic_mad(&(struct samples){ .values = lengths, .count = samples->count });
    return usual;
}

/* Merged threads and other users' have only a cgroup. */
static struct party party_of(const struct instances *instances, const struct task *task,
                             enum dimension_kind kind) {
    const char *cgroup = names_get(&instances->names, task->cgroup);

    if (!task->id)
        return (struct party){ *cgroup != '\0', { .kind = DIMENSION_CGROUP }, .cgroup = cgroup };
    return (struct party){ true,
                           { .kind = kind },
                           task->id,
                           task->pid,
                           names_get(&instances->names, task->name),
                           .cgroup = cgroup };
}

static struct slow_instance split_excess(const struct instances *instances, const struct candidate *candidate,
                                         const struct timing *usual) {
    const struct timing *timing = &candidate->timing;
    struct slow_instance slow = { candidate->number,
                                  candidate->start_ns,
                                  timing->length_s,
                                  timing->length_s - usual->length_s,
                                  .ipc = timing->instructions / timing->cycles,
                                  .culprit_s = candidate->culprit_s };
    double *parts = slow.parts_s;

    for (enum excess part = 0; part < EXCESS_COUNT; part++)
        parts[part] = timing->parts_s[part] - usual->parts_s[part];
    /* What the extra instructions take at the usual speed. */
    parts[EXCESS_MORE_WORK] =
        (timing->instructions / usual->instructions - 1) * usual->parts_s[EXCESS_RUNNING];
    parts[EXCESS_SLOWER_WORK] = parts[EXCESS_RUNNING] - parts[EXCESS_MORE_WORK];
    slow.cause = isnan(parts[EXCESS_MORE_WORK]) ? EXCESS_RUNNING : EXCESS_MORE_WORK;
    for (enum excess part = EXCESS_MORE_WORK; part < EXCESS_COUNT; part++)
        if (parts[part] > parts[slow.cause])
            slow.cause = part;
    if (candidate->culprit_s > 0)
        slow.culprit = party_of(instances, &candidate->culprit, DIMENSION_PROCESS);
    return slow;
}

static int costliest_first(const void *first, const void *second, void *unused) {
    const struct repeated_region *a = first;
    const struct repeated_region *b = second;

    (void)unused;
    return (a->excess_s < b->excess_s) - (a->excess_s > b->excess_s);
}

int instances_conclude(struct instances *instances, struct table *regions) {
    TABLE_FOREACH(struct series_row, series, &instances->series) {
        double mad_s = 0;
        if (series->samples.count < INSTANCES_MIN)
            continue;
        struct timing usual = usual_timing(&series->samples, &mad_s);
        struct repeated_region *region = table_append(regions, 1);
        if (!region)
            return -ENOMEM;
        *region = (struct repeated_region){ names_get(&instances->names, series->region),
                                            party_of(instances, &series->thread, DIMENSION_THREAD),
                                            series->instances,
                                            series->compared,
                                            usual.length_s,
                                            .usual_ipc = usual.instructions / usual.cycles };
        double limit_s =
            usual.length_s + fmax(fmax(SLOW_SHARE * usual.length_s, SLOW_MADS * mad_s), SLOW_MIN_S);
        table_sort(&series->longest, longest_first, NULL);
        TABLE_FOREACH(const struct candidate, candidate, &series->longest) {
            if (candidate->timing.length_s <= limit_s)
                break;
            region->slow[region->slow_count] = split_excess(instances, candidate, &usual);
            region->excess_s += region->slow[region->slow_count++].excess_s;
        }
    }
    table_sort(regions, costliest_first, NULL);
    return 0;
}
