#include "lib/history/writer.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/history/thin.h"
#include "lib/store/recording_reader.h"

enum {
    ROWS_BASE = 2048,
    ROWS_PER_CPU = 64,
};

#define DETAIL_MIN 0.01
#define RETRY_NS (10 * NS_PER_S)
#define STEP_MIN_NS (500 * NS_PER_MS) /* a smaller jump is neither a gap nor a step of the wall clock */
#define CALM_NS (3600 * NS_PER_S)     /* trouble after this long without any is news again */

struct history_writer {
    struct shelf *shelf;
    const struct epoch *epoch;
    bool started; /* the history's clock has been set */
    atomic_int trouble;
    uint64_t retry_ns; /* CLOCK_MONOTONIC */
    uint64_t shift_ns; /* from that clock to the history's, modulo 2^64 */
    uint64_t end_ns;   /* of the last frame */
    uint64_t wall_end_ns;
    uint64_t quiet_until_ns;
    double detail;                  /* the part of the usual rows that the last tier keeps */
    struct frame *sums[TIER_COUNT]; /* the interval under way; the first tier has none */
    struct frame *thinned[TIER_COUNT];
};

static const char *describe(const struct history_writer *writer, int error, struct reason *why) {
    const char *directory = shelf_directory(writer->shelf);

    if (error == -ENOSPC || error == -EDQUOT)
        reason_set(why, 0, "the disk of %s is full or nearly so, and less is kept", directory);
    else if (error == -EMSGSIZE)
        reason_set(why, 0, "a single interval is too large for its tier's share of max_size; raise that");
    else if (error == -EBUSY)
        reason_set(why, 0, "another topotopd writes to %s; give this one its own --state-dir", directory);
    else
        reason_set(why, 0, "cannot write to %s: %s", directory, strerror(-error));
    return why->text;
}

const char *history_trouble(const struct history_writer *writer, struct reason *why) {
    int error = writer->trouble;
    return error ? describe(writer, error, why) : NULL;
}

static void complain(struct history_writer *writer, int error) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    struct reason why;

    if (now_ns >= writer->quiet_until_ns)
        log_notice("history: %s; live monitoring goes on", describe(writer, error, &why));
    writer->quiet_until_ns = now_ns + CALM_NS;
    writer->trouble = error;
}

static void store(struct history_writer *writer, unsigned tier, const struct frame *frame) {
    int r = shelf_append(writer->shelf, tier, writer->epoch, frame);
    if (r < 0 || shelf_is_cramped(writer->shelf))
        complain(writer, r < 0 ? r : -ENOSPC);
    else
        writer->trouble = 0;
}

/* Intervals lie on the wall clock's round times. */
static uint64_t slot_of(const struct frame *frame, unsigned tier) {
    return (frame->wall_start_ns + (frame->end_ns - frame->start_ns) / 2) / tiers[tier].step_ns;
}

/* The last tier decides how far back history reaches, so it gives up detail before it gives up time. */
static void fit_detail(struct history_writer *writer) {
    double load = shelf_load(writer->shelf, TIER_COUNT - 1);
    double detail = writer->detail / MIN(MAX(load, 0.8), 2.0);

    writer->detail = MIN(MAX(detail, DETAIL_MIN), 1.0);
}

/* Stores the tier's interval and gives it, or NULL when there is none. */
static const struct frame *end_interval(struct history_writer *writer, unsigned tier) {
    struct frame *sum = writer->sums[tier];
    struct frame *thinned = writer->thinned[tier];
    bool is_last = tier == TIER_COUNT - 1;

    if (sum->covered_ns == 0)
        return NULL;
    frame_reset(thinned, sum->counter_count);
    size_t rows = ROWS_BASE + ROWS_PER_CPU * sum->cpus.count;
    int r = frame_merge_thinned(thinned, sum, is_last ? (size_t)((double)rows * writer->detail) : rows);
    /* Or the worst storm so far would keep its memory for good. Thinning sooner would save more, but would
     * take time from threads and cgroups that are kept in the end. */
    frame_release(sum);
    if (r < 0) {
        complain(writer, r);
        return NULL;
    }
    store(writer, tier, thinned);
    if (is_last)
        fit_detail(writer);
    return thinned;
}

/* Adds a frame of the tier below to `tier`, and what that completes to the next, up to `last`. */
static void pass_up(struct history_writer *writer, const struct frame *frame, unsigned tier, unsigned last) {
    for (; frame && tier <= last; tier++) {
        struct frame *sum = writer->sums[tier];
        const struct frame *ended =
            slot_of(sum, tier) != slot_of(frame, tier) ? end_interval(writer, tier) : NULL;
        int r = frame_merge(sum, frame);
        if (r < 0) {
            frame_reset(sum, sum->counter_count);
            complain(writer, r);
        }
        frame = ended;
    }
}

/* No interval and no segment reaches across a gap, a step of the clock or a change of epoch. */
static void break_off(struct history_writer *writer) {
    for (unsigned tier = 0; tier < TIER_COUNT; tier++) {
        if (tier > 0)
            pass_up(writer, end_interval(writer, tier), tier + 1, TIER_COUNT - 1);
        shelf_seal(writer->shelf, tier);
    }
}

static void redo_from(struct history_writer *writer, const struct segment *finer, uint64_t from_ns) {
    CLEANUP(recording_freep) struct recording *recording = NULL;
    const struct epoch *own = writer->epoch;
    unsigned tier = finer->tier + 1;
    struct recording_event event;
    char path[PATH_MAX];
    struct reason why;

    if (recording_open(segment_path(shelf_directory(writer->shelf), finer, path), &recording, &why) < 0 ||
        recording_seek(recording, from_ns) < 0)
        return;
    while (recording_next(recording, &event) >= 0 && event.kind != RECORDING_END) {
        writer->epoch = recording_epoch(recording);
        if (event.kind == RECORDING_FRAME && event.frame->start_ns >= from_ns)
            pass_up(writer, event.frame, tier, tier);
    }
    end_interval(writer, tier);
    shelf_seal(writer->shelf, tier);
    writer->epoch = own;
}

/* A writer that was killed took the intervals under way with it, but the tier below has their parts. */
static int catch_up(struct history_writer *writer, unsigned tier) {
    CLEANUP(table_release) struct table segments = SEGMENTS;
    uint64_t end_ns = 0;

    int r = shelf_list(writer->shelf, &segments);
    TABLE_FOREACH(const struct segment, segment, &segments)
        if (segment->tier == tier)
            end_ns = MAX(end_ns, segment->extent.end_ns);
    TABLE_FOREACH(const struct segment, segment, &segments)
        if (r >= 0 && segment->tier == tier - 1 && segment->extent.end_ns > end_ns)
            redo_from(writer, segment, end_ns);
    return r;
}

void history_writer_open(struct history_writer *writer) {
    int r = shelf_open(writer->shelf);
    if (r < 0)
        complain(writer, r);
}

/* Only the wall clock knows. If it was set back, there was a pause all the same; a reload makes none. */
static uint64_t pause_ns(const struct extent *past, const struct frame *frame) {
    if (frame->wall_start_ns + NS_PER_MS < past->wall_end_ns)
        return NS_PER_S;
    uint64_t ns = saturating_sub(frame->wall_start_ns, past->wall_end_ns);
    return ns < NS_PER_MS ? 0 : ns;
}

static int start(struct history_writer *writer, const struct frame *frame) {
    CLEANUP(table_release) struct table segments = SEGMENTS;

    int r = shelf_open(writer->shelf);
    if (r >= 0)
        r = shelf_list(writer->shelf, &segments);
    if (r < 0)
        return r;
    struct extent past = segments_extent(&segments);
    writer->shift_ns =
        (past.end_ns ? past.end_ns + pause_ns(&past, frame) : frame->wall_start_ns) - frame->start_ns;
    writer->started = true;
    for (unsigned tier = 1; r >= 0 && tier < TIER_COUNT; tier++)
        r = catch_up(writer, tier);
    return r;
}

static void shift_times(struct frame *frame, uint64_t shift_ns) {
    frame->start_ns += shift_ns;
    frame->end_ns += shift_ns;
    TABLE_FOREACH(struct cpu_row, cpu, &frame->cpus) {
        cpu->start_ns += shift_ns;
        cpu->end_ns += shift_ns;
    }
    TABLE_FOREACH(struct thread_row, thread, &frame->threads) {
        thread->seen_ns += thread->seen_ns ? shift_ns : 0;
        thread->affinity_ns += thread->affinity_ns ? shift_ns : 0;
    }
    TABLE_FOREACH(struct instance_row, instance, &frame->instances)
        instance->start_ns += shift_ns;
    table_truncate(&frame->instances, frame->instances.count);
}

static bool is_near(uint64_t a_ns, uint64_t b_ns) {
    return MAX(a_ns, b_ns) - MIN(a_ns, b_ns) < STEP_MIN_NS;
}

void history_write(struct history_writer *writer, struct frame *frame) {
    if (!writer->started && frame->end_ns >= writer->retry_ns) {
        int r = start(writer, frame);
        if (r < 0)
            complain(writer, r);
        writer->retry_ns = frame->end_ns + RETRY_NS;
    }
    if (!writer->started)
        return;

    shift_times(frame, writer->shift_ns);
    if (!is_near(frame->start_ns, writer->end_ns) || !is_near(frame->wall_start_ns, writer->wall_end_ns))
        break_off(writer);
    /* Readers join tiers where one frame ends and the next starts. */
    frame->start_ns = MIN(MAX(frame->start_ns, writer->end_ns), frame->end_ns);
    writer->end_ns = frame->end_ns;
    writer->wall_end_ns = frame_wall_end_ns(frame);
    store(writer, 0, frame);
    pass_up(writer, frame, 1, TIER_COUNT - 1);
}

void history_set_epoch(struct history_writer *writer, const struct epoch *epoch) {
    if (writer->started)
        break_off(writer);
    writer->epoch = epoch;
}

int history_writer_new(struct shelf *shelf, struct history_writer **ret) {
    struct history_writer *writer = calloc(1, sizeof(*writer));
    if (!writer)
        return -ENOMEM;
    writer->shelf = shelf;
    writer->detail = 1;
    for (unsigned tier = 1; tier < TIER_COUNT; tier++)
        if (frame_new(&writer->sums[tier]) < 0 || frame_new(&writer->thinned[tier]) < 0) {
            history_writer_free(writer);
            return -ENOMEM;
        }
    *ret = writer;
    return 0;
}

void history_writer_free(struct history_writer *writer) {
    if (!writer)
        return;
    history_set_epoch(writer, NULL);
    for (unsigned tier = 1; tier < TIER_COUNT; tier++) {
        frame_free(writer->sums[tier]);
        frame_free(writer->thinned[tier]);
    }
    free(writer);
}
