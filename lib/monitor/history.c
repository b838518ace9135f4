#include "lib/monitor/history.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/cleanup.h"
#include "lib/base/time.h"
#include "lib/monitor/gathering.h"

/* After this many of its time constants, an ewma has forgotten all but 0.005% of a value. */
enum {
    SMOOTHING_MEMORY = 10
};

struct period {
    uint64_t start_ns;
    uint64_t end_ns;
};

/* Holds the samples from `born` up to `stored`; the others are the quiet row's. So a row that was there
 * for a moment costs a moment's memory. */
struct track {
    uint64_t identity;
    uint64_t seen; /* this and the next two are values of history.taken */
    uint64_t born;
    uint64_t stored;
    size_t first_slot;
    size_t capacity;      /* grows to the history's length, and is then a ring */
    bool past_is_unknown; /* before `born`, it may have been a row that found no room */
    struct value *values; /* sample by sample, one for each operand */
};

struct history {
    const struct node *node;
    size_t length;   /* of each ring */
    double patience; /* the samples that a track outlasts its row */
    uint64_t taken;
    uint64_t first_ns;
    uint64_t overflowed; /* `taken` when a row last found no room, or 0 */
    struct period *periods;
    double *scratch;
    struct table tracks; /* the quiet row's comes first */
};

static bool smooths(const struct history *history) {
    return history->node->function->traits & FUNCTION_SMOOTHS;
}

int history_new(const struct node *node, uint64_t interval_ns, struct history **ret) {
    double intervals = ceil(node->window_s / ns_to_seconds(MAX(interval_ns, 1U)));
    struct history made = { .node = node, .length = 2, .patience = MAX(intervals, 2) };

    if (smooths(&made))
        made.patience = SMOOTHING_MEMORY * (node->window_s > 0 ? intervals : 1 / node->number);
    else if (intervals > HISTORY_SAMPLES_MAX)
        return -E2BIG;
    else if (node->window_s > 0)
        made.length = (size_t)(intervals * 1.1) + 2; /* some intervals come out short */
    made.tracks = TABLE_OF(struct track, seen);
    made.periods = calloc(made.length, sizeof(*made.periods));
    made.scratch = calloc(3 * made.length, sizeof(*made.scratch));

    *ret = made.periods && made.scratch ? malloc(sizeof(made)) : NULL;
    if (!*ret) {
        free(made.periods);
        free(made.scratch);
        return -ENOMEM;
    }
    **ret = made;
    return 0;
}

void history_free(struct history *history) {
    if (!history)
        return;
    history_forget(history);
    table_release(&history->tracks);
    free(history->periods);
    free(history->scratch);
    free(history);
}

void history_forget(struct history *history) {
    TABLE_FOREACH(struct track, track, &history->tracks)
        free(track->values);
    table_truncate(&history->tracks, 0);
    history->taken = history->overflowed = 0;
}

/* Where the sample lies that came `age` samples before the newest. */
static size_t slot(const struct history *history, size_t age) {
    return (history->taken - 1 - age) % MAX(history->length, 1U);
}

static struct value *in_slot(const struct history *history, const struct track *track, size_t at) {
    size_t index = at - track->first_slot + (at < track->first_slot ? history->length : 0);
    return track->values + index * history->node->operand_count;
}

/* `at` is the slot for that age. */
static struct value sample_of(const struct history *history, const struct track *track, size_t age, size_t at,
                              size_t operand) {
    uint64_t number = history->taken - age;

    if (number < track->born && track->past_is_unknown)
        return value_missing(QUALITY_NOT_COUNTED);
    if (number < track->born || number > track->stored)
        track = table_first(&history->tracks);
    return in_slot(history, track, at)[operand];
}

static struct value smoothed(const struct history *history, const struct track *track, struct value sample) {
    struct value before = history->taken > 1 ? sample_of(history, track, 1, slot(history, 1), 0)
                                             : value_missing(QUALITY_UNDEFINED);
    double weight = history->node->number;

    if (!value_present(before))
        return sample;
    if (!value_present(sample))
        return (struct value){ before.number, QUALITY_STALE };
    if (history->node->window_s > 0)
        weight = -expm1(-ns_to_seconds(saturating_sub(history->periods[slot(history, 0)].end_ns,
                                                      history->periods[slot(history, 1)].end_ns)) /
                        history->node->window_s);
    return (struct value){ before.number * (1 - weight) + sample.number * weight, sample.quality };
}

static int make_room(const struct history *history, struct track *track) {
    size_t needed = MIN(history->taken - track->born + 1, history->length);
    if (needed <= track->capacity)
        return 0;

    size_t capacity = MIN(MAX(needed, 4 * track->capacity), history->length);
    struct value *values =
        reallocarray(track->values, capacity * history->node->operand_count, sizeof(*values));
    if (!values)
        return -ENOMEM;
    track->values = values;
    track->capacity = capacity;
    return 0;
}

static int store(const struct history *history, struct track *track, const struct value *const operands[],
                 size_t row) {
    size_t operand_count = history->node->operand_count;

    if (make_room(history, track) < 0)
        return -ENOMEM;
    for (size_t age = 1; age < MIN(history->taken - track->stored, history->length); age++)
        memcpy(in_slot(history, track, slot(history, age)),
               in_slot(history, table_first(&history->tracks), slot(history, age)),
               operand_count * sizeof(struct value));
    struct value *newest = in_slot(history, track, slot(history, 0));
    for (size_t i = 0; i < operand_count; i++)
        newest[i] = smooths(history) ? smoothed(history, track, operands[i][row]) : operands[i][row];
    track->stored = history->taken;
    return 0;
}

static bool lost_rows(const struct history *history) {
    return history->overflowed && (double)(history->taken - history->overflowed) < history->patience;
}

static struct track *add_track(struct history *history, uint64_t identity) {
    struct track *track = table_upsert(&history->tracks, &identity);

    if (track)
        *track = (struct track){ .identity = identity,
                                 .born = history->taken,
                                 .stored = history->taken - 1,
                                 .first_slot = slot(history, 0),
                                 .past_is_unknown = lost_rows(history) };
    return track;
}

/* By what the tracks may grow to. */
static bool is_full(const struct history *history) {
    size_t track_size = history->node->operand_count * history->length * sizeof(struct value);
    return history->tracks.count * (sizeof(struct track) + track_size) >= HISTORY_BYTES_MAX;
}

/* A smoothed value goes on fading while its row is away. */
static int age_absent_rows(struct history *history, const struct value *const operands[], size_t quiet) {
    struct table *tracks = &history->tracks;
    size_t count = tracks->count;
    int r = 0;

    for (size_t i = count; r >= 0 && i-- > 0;) {
        struct track *track = table_at(tracks, i);
        if (i > 0 && (double)(history->taken - track->seen) > history->patience) {
            free(track->values);
            *track = *(struct track *)table_at(tracks, --count);
        } else if (track->seen != history->taken && (i == 0 || smooths(history))) {
            r = store(history, track, operands, quiet);
        }
    }
    if (count < tracks->count)
        table_truncate(tracks, count);
    return r;
}

/* Such a row needs no track of its own. */
static bool is_like_quiet(const struct history *history, const struct value *const operands[], size_t row,
                          size_t quiet) {
    for (size_t i = 0; i < history->node->operand_count; i++)
        if (operands[i][row].quality != operands[i][quiet].quality ||
            operands[i][row].number != operands[i][quiet].number)
            return false;
    return !history->overflowed;
}

static int add_samples(struct history *history, uint64_t start_ns, uint64_t end_ns, size_t row_count,
                       const uint64_t *identities, const struct value *const operands[]) {
    if (history->taken++ == 0) {
        history->first_ns = start_ns;
        if (!add_track(history, IDENTITY_QUIET))
            return -ENOMEM;
    }
    history->periods[slot(history, 0)] = (struct period){ start_ns, end_ns };

    for (size_t row = 0; row < row_count; row++) {
        struct track *track = table_find(&history->tracks, &identities[row]);
        if (!track && is_like_quiet(history, operands, row, row_count))
            continue;
        if (!track && is_full(history)) {
            history->overflowed = history->taken;
            continue;
        }
        if (!track)
            track = add_track(history, identities[row]);
        if (!track || store(history, track, operands, row) < 0)
            return -ENOMEM;
        track->seen = history->taken;
    }
    return age_absent_rows(history, operands, row_count);
}

int history_add(struct history *history, uint64_t start_ns, uint64_t end_ns, size_t row_count,
                const uint64_t *identities, const struct value *const operands[]) {
    int r = add_samples(history, start_ns, end_ns, row_count, identities, operands);
    if (r < 0)
        history_forget(history);
    return r;
}

/* How many of the newest samples have their middle in the window, and whether they fill it. */
static size_t samples_in_window(const struct history *history, bool *ret_full) {
    size_t kept = MIN(history->taken, history->length);
    uint64_t now_ns = history->periods[slot(history, 0)].end_ns;
    double covered_s = 0;
    size_t count = 0;

    *ret_full = true;
    if (history->node->window_s == 0)
        return kept;
    for (; count < kept; count++) {
        const struct period *period = &history->periods[slot(history, count)];
        double seconds = ns_to_seconds(saturating_sub(period->end_ns, period->start_ns));
        if (count > 0 && ns_to_seconds(now_ns - period->end_ns) + seconds / 2 > history->node->window_s)
            break;
        covered_s += seconds;
    }
    *ret_full = covered_s + 0.75 * covered_s / (double)count >= history->node->window_s;
    return count;
}

struct value history_value(struct history *history, uint64_t identity) {
    const struct node *node = history->node;
    const struct track *track = table_find(&history->tracks, &identity);
    double *paired = history->scratch + history->length;
    double *times = paired + history->length;
    struct gathering gathering = { .samples = { history->scratch, paired, times, .share = node->number } };
    bool full = false;

    if (history->taken == 0 || (!track && lost_rows(history)))
        return value_missing(QUALITY_NOT_COUNTED);
    if (!track)
        track = table_first(&history->tracks);
    struct value newest = sample_of(history, track, 0, slot(history, 0), 0);
    if (smooths(history) || (node->function->traits & FUNCTION_OF_NEWEST && !value_present(newest)))
        return newest;

    size_t count = samples_in_window(history, &full);
    for (size_t at = slot(history, count - 1); count-- > 0; at = at + 1 == history->length ? 0 : at + 1) {
        const struct period *period = &history->periods[at];
        struct value first = sample_of(history, track, count, at, 0);
        struct value second = node->operand_count > 1 ? sample_of(history, track, count, at, 1) : first;
        paired[gathering.samples.count] = second.number;
        times[gathering.samples.count] =
            ns_to_seconds(period->start_ns + (period->end_ns - period->start_ns) / 2 - history->first_ns);
        gathering_add(&gathering,
                      (struct value){ first.number, quality_worst(first.quality, second.quality) });
    }
    gathering.has_gaps |= !full;
    return gathering_result(&gathering, node->function);
}
