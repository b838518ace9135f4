/*
 * The recent frames are kept as points, and cut anew whenever someone looks. When there are too many, the
 * older ones are settled: their phases stay and the points go.
 */
#include "lib/analysis/phases.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/analysis/actors.h"
#include "lib/analysis/signals.h"
#include "lib/base/time.h"

enum {
    KINDS_MAX = 64,
    GAP_INTERVALS = 5, /* a shorter gap lies within a phase */
    COMPARED_MAX = 8,  /* the frames on each side of a moment that tell what changed */
    METRICS_TOLD = 3,
    KEPT_MIN = POINTS_MAX / 2, /* points that remain after settling */
};

struct moment {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t wall_start_ns;
};

struct kind {
    unsigned number;
    uint64_t used; /* in the ledger's `closed` */
    struct profile profile;
    char label[PHASE_LABEL_SIZE];
};

/* What the phases before the last add up to, and the last, which may yet go on. */
struct ledger {
    uint64_t closed;
    size_t count; /* of phases.all that are closed */
    unsigned kinds_seen;
    struct kind kinds[KINDS_MAX];
    bool is_open;
    struct phase open;
    struct profile profile;
};

struct phases {
    const struct monitors *monitors;
    struct evaluator *evaluator;
    uint64_t interval_ns;
    struct signals signals;

    size_t count; /* of each of these three */
    struct moment moments[POINTS_MAX];
    struct point points[POINTS_MAX];
    struct cast casts[POINTS_MAX];
    uint64_t end_ns; /* of the newest frame */
    double gap_s;    /* before the first point, unless a phase is open; negative if the clock restarted */

    struct ledger settled;
    bool is_current;
    size_t shown_first; /* in `all` */
    size_t shown_count;
    struct phase earlier; /* stands for those before shown_first */
    struct phase all[PHASES_MAX + POINTS_MAX];
    struct segment segments[POINTS_MAX / 2];
    struct table scratch;
};

int phases_new(const struct monitors *monitors, struct phases **ret, struct reason *why) {
    CLEANUP(phases_freep) struct phases *phases = calloc(1, sizeof(*phases));
    if (!phases)
        return reason_set(why, -ENOMEM, "out of memory");
    phases->monitors = monitors;
    phases->scratch = ARRAY_OF(double);

    int r = signals_read(monitors->config, &phases->signals, why);
    if (r < 0)
        return r;
    *ret = TAKE(phases);
    return 0;
}

void phases_free(struct phases *phases) {
    if (!phases)
        return;
    evaluator_free(phases->evaluator);
    table_release(&phases->scratch);
    free(phases);
}

int phases_set_epoch(struct phases *phases, const struct epoch *epoch) {
    evaluator_free(TAKE(phases->evaluator));
    phases->interval_ns = epoch->interval_ns;

    int r = evaluator_new(phases->monitors, epoch, epoch->interval_ns, &phases->evaluator);
    if (r < 0)
        return r;
    evaluator_make_lean(phases->evaluator);
    return signals_bind(&phases->signals, phases->evaluator);
}

void phases_forget(struct phases *phases) {
    if (phases->evaluator)
        evaluator_forget(phases->evaluator);
    phases->count = 0;
    phases->gap_s = 0;
    phases->settled = (struct ledger){ 0 };
    phases->is_current = false;
}

static struct points points_of(const struct phases *phases) {
    return (struct points){ phases->points, phases->count, phases->signals.count };
}

static void tell_metrics(const struct phases *phases, const struct profile *before,
                         const struct profile *after, FILE *out) {
    double contrasts[SERIES_MAX] = { 0 };

    for (size_t i = 0; i < phases->signals.count; i++)
        contrasts[i] = profile_contrast_in(before, after, i);
    for (size_t told = 0; told < METRICS_TOLD; told++) {
        char from[SIGNAL_TEXT_SIZE];
        char to[SIGNAL_TEXT_SIZE];
        size_t most = 0;
        for (size_t i = 1; i < phases->signals.count; i++)
            most = contrasts[i] > contrasts[most] ? i : most;
        /* Less than makes a phase is still worth telling beside it. */
        if (contrasts[most] < 0.6)
            return;
        const struct signal *signal = &phases->signals.all[most];
        fprintf(out, "; %s %s from %s to %s", signal->section->name,
                after->levels[most] > before->levels[most] ? "rose" : "fell",
                signal_format(signal, before->levels[most], from),
                signal_format(signal, after->levels[most], to));
        contrasts[most] = 0;
    }
}

/* Up to COMPARED_MAX of these points, from one end, without the outermost two, which may straddle a change.
 */
static struct casts casts_of(const struct phases *phases, const struct segment *segment, bool from_end) {
    size_t margin = segment->end - segment->first > 2 ? 1 : 0;
    size_t count = MIN(segment->end - segment->first - 2 * margin, (size_t)COMPARED_MAX);

    return (struct casts){
        phases->casts + (from_end ? segment->end - margin - count : segment->first + margin), count
    };
}

static bool compare(const struct phases *phases, const struct segment *before, const struct segment *after,
                    char out[PHASE_CHANGE_SIZE]) {
    char text[PHASE_CHANGE_SIZE + 1] = "";
    FILE *stream = fmemopen(text, sizeof(text), "w");

    if (stream) {
        tell_metrics(phases, &before->profile, &after->profile, stream);
        if (before->end > before->first)
            casts_compare(casts_of(phases, before, true), casts_of(phases, after, false), stream);
        fclose(stream);
    }
    text[PHASE_CHANGE_SIZE] = '\0';
    if (strlen(text) >= PHASE_CHANGE_SIZE - 1)
        *strrchr(text, ';') = '\0';
    snprintf(out, PHASE_CHANGE_SIZE, "%s", *text ? text + 2 : "");
    return *out;
}

static void write_label(const struct phases *phases, struct kind *kind) {
    unsigned round = (kind->number - 1) / 26;
    const char *separator = ": ";

    snprintf(kind->label, PHASE_LABEL_SIZE, "%c%.0u", 'A' + (int)((kind->number - 1) % 26),
             round ? round + 1 : 0);
    for (size_t i = 0; i < phases->signals.count; i++) {
        const struct signal *signal = &phases->signals.all[i];
        double level = kind->profile.levels[i];
        char number[SIGNAL_TEXT_SIZE];
        size_t used = strlen(kind->label);

        if (isnan(level) || (signal->word_count > 0 && !*signal_word(signal, level)))
            continue;
        if (signal->word_count > 0)
            snprintf(kind->label + used, PHASE_LABEL_SIZE - used, "%s%s", separator,
                     signal_word(signal, level));
        else
            snprintf(kind->label + used, PHASE_LABEL_SIZE - used, "%s%s %s", separator, signal->section->name,
                     signal_format(signal, level, number));
        separator = ", ";
    }
}

/* Leader clustering: the nearest kind that is not distinct from it, or else a new one in the stalest's place.
 */
static struct kind *classify(const struct phases *phases, struct ledger *ledger) {
    struct kind *nearest = NULL;
    struct kind *stalest = ledger->kinds;
    double least = 1;

    for (struct kind *kind = ledger->kinds; kind < ledger->kinds + KINDS_MAX; kind++) {
        stalest = kind->used < stalest->used ? kind : stalest;
        if (!kind->number)
            continue;
        double contrast = profile_contrast(&kind->profile, &ledger->profile, phases->signals.count);
        if (contrast <= least) {
            least = contrast;
            nearest = kind;
        }
    }
    if (nearest)
        return nearest;
    *stalest = (struct kind){ .number = ++ledger->kinds_seen, .profile = ledger->profile };
    write_label(phases, stalest);
    return stalest;
}

static void close_phase(struct phases *phases, struct ledger *ledger) {
    if (!ledger->is_open)
        return;
    struct kind *kind = classify(phases, ledger);

    kind->used = ++ledger->closed;
    ledger->open.kind = kind->number;
    memcpy(ledger->open.label, kind->label, PHASE_LABEL_SIZE);
    phases->all[ledger->count++] = ledger->open;
    ledger->is_open = false;
}

/* `previous` is NULL for the first of the points. */
static void enter(struct phases *phases, struct ledger *ledger, const struct segment *previous,
                  const struct segment *segment) {
    const struct moment *first = &phases->moments[segment->first];
    struct phase phase = { .start_ns = first->start_ns, .wall_start_ns = first->wall_start_ns };

    if (!previous && ledger->is_open &&
        profile_contrast(&ledger->profile, &segment->profile, phases->signals.count) <= 1) {
        profile_merge(&ledger->profile, &segment->profile, phases->signals.count);
    } else {
        if (ledger->is_open)
            compare(phases, previous ? previous : &(struct segment){ .profile = ledger->profile }, segment,
                    phase.change);
        else if (phases->gap_s > 0)
            snprintf(phase.change, PHASE_CHANGE_SIZE, "nothing was measured for %.1f s", phases->gap_s);
        else if (phases->gap_s < 0)
            snprintf(phase.change, PHASE_CHANGE_SIZE, "the machine's clock started again");
        close_phase(phases, ledger);
        ledger->open = phase;
        ledger->profile = segment->profile;
        ledger->is_open = true;
    }
    ledger->open.end_ns =
        segment->end == phases->count ? phases->end_ns : phases->moments[segment->end - 1].end_ns;
}

/* Enters the points before `end` in the ledger. */
static void enter_points(struct phases *phases, struct ledger *ledger, size_t end) {
    struct points points = points_of(phases);
    struct segment *segments = phases->segments;
    size_t count = changepoints_find(&points, segments);

    for (size_t i = 0; i < count && segments[i].first < end; i++) {
        if (segments[i].end > end) {
            /* The profile stays that of the whole segment, which a stump may not resemble. */
            segments[i].profile.seconds *=
                (double)(end - segments[i].first) / (double)(segments[i].end - segments[i].first);
            segments[i].end = end;
        }
        enter(phases, ledger, i > 0 ? &segments[i - 1] : NULL, &segments[i]);
    }
}

/* One phase for all that came before all[first]. */
static struct phase fold(const struct phases *phases, const struct ledger *ledger, size_t first) {
    struct phase folded = { .start_ns = phases->all[0].start_ns,
                            .end_ns = phases->all[first - 1].end_ns,
                            .wall_start_ns = phases->all[0].wall_start_ns };

    snprintf(folded.label, PHASE_LABEL_SIZE, "%llu earlier phases",
             (unsigned long long)(ledger->closed - (ledger->count - first)));
    return folded;
}

static void settle(struct phases *phases, size_t end) {
    struct ledger *ledger = &phases->settled;

    enter_points(phases, ledger, end);
    if (end == phases->count)
        close_phase(phases, ledger);
    phases->count -= end;
    memmove(phases->moments, phases->moments + end, phases->count * sizeof(*phases->moments));
    memmove(phases->points, phases->points + end, phases->count * sizeof(*phases->points));
    memmove(phases->casts, phases->casts + end, phases->count * sizeof(*phases->casts));

    if (ledger->count > PHASES_MAX) {
        size_t first = ledger->count - (PHASES_MAX - 1);
        phases->all[0] = fold(phases, ledger, first);
        memmove(phases->all + 1, phases->all + first, (PHASES_MAX - 1) * sizeof(*phases->all));
        ledger->count = PHASES_MAX;
    }
}

/* Well inside a segment if there is such a place, so that no boundary loses the points before it. */
static size_t place_to_settle(struct phases *phases) {
    struct points points = points_of(phases);
    size_t count = changepoints_find(&points, phases->segments);
    size_t place = POINTS_MAX - KEPT_MIN;
    size_t widest = 0;

    for (const struct segment *segment = phases->segments; segment < phases->segments + count; segment++) {
        size_t at =
            MIN(MAX((segment->first + segment->end) / 2, KEPT_MIN / 2U), (size_t)POINTS_MAX - KEPT_MIN);
        size_t margin = MIN(saturating_sub(at, segment->first), saturating_sub(segment->end, at));
        if (margin >= widest && margin > 0) {
            widest = margin;
            place = at;
        }
    }
    return place;
}

int phases_add(struct phases *phases, const struct frame *frame, const struct filter *filter) {
    if (frame->covered_ns == 0)
        return 0;
    phases->is_current = false;
    if (phases->count > 0) {
        const struct moment *last = &phases->moments[phases->count - 1];
        uint64_t gap_ns = saturating_sub(frame->start_ns, phases->end_ns);
        bool restarted = frame->end_ns <= last->start_ns;

        if (restarted || gap_ns > GAP_INTERVALS * MAX(phases->interval_ns, last->end_ns - last->start_ns)) {
            settle(phases, phases->count);
            evaluator_forget(phases->evaluator);
            phases->gap_s = restarted ? -1 : ns_to_seconds(gap_ns);
        } else if (frame->covered_ns < phases->interval_ns / 4) {
            /* The rates of a sliver, such as the end of a job, say little. Its time goes to the point before.
             */
            phases->end_ns = phases->moments[phases->count - 1].end_ns = frame->end_ns;
            return 0;
        }
    }
    if (phases->count == POINTS_MAX)
        settle(phases, place_to_settle(phases));

    int r = evaluator_sample(phases->evaluator, frame, filter);
    if (r >= 0)
        r = cast_take(&phases->casts[phases->count], frame, filter, &phases->scratch);
    if (r < 0)
        return r;
    struct point *point = &phases->points[phases->count];
    point->seconds = ns_to_seconds(frame->covered_ns);
    for (size_t i = 0; i < phases->signals.count; i++)
        point->values[i] = signal_take(&phases->signals.all[i], point->seconds);
    phases->moments[phases->count++] =
        (struct moment){ frame->start_ns, frame->end_ns, frame->wall_start_ns };
    phases->end_ns = frame->end_ns;
    return 0;
}

size_t phases_count(struct phases *phases) {
    if (phases->is_current)
        return phases->shown_count;
    struct ledger ledger = phases->settled;

    enter_points(phases, &ledger, phases->count);
    close_phase(phases, &ledger);
    phases->shown_count = MIN(ledger.count, (size_t)PHASES_MAX);
    phases->shown_first = ledger.count - phases->shown_count;
    if (phases->shown_first > 0)
        phases->earlier = fold(phases, &ledger, phases->shown_first + 1);
    phases->is_current = true;
    return phases->shown_count;
}

const struct phase *phases_at(const struct phases *phases, size_t position) {
    return position == 0 && phases->shown_first > 0 ? &phases->earlier
                                                    : &phases->all[phases->shown_first + position];
}

/* The number of points whose middle is before that time. */
static size_t points_before(const struct phases *phases, uint64_t time_ns) {
    size_t count = 0;

    while (count < phases->count &&
           phases->moments[count].start_ns / 2 + phases->moments[count].end_ns / 2 < time_ns)
        count++;
    return count;
}

static bool compare_points(const struct phases *phases, struct segment before, struct segment after,
                           char out[PHASE_CHANGE_SIZE]) {
    struct points points = points_of(phases);

    *out = '\0';
    if (before.first >= before.end || after.first >= after.end)
        return false;
    before.profile = profile_of(&points, before.first, before.end);
    after.profile = profile_of(&points, after.first, after.end);
    return compare(phases, &before, &after, out);
}

bool phases_describe_change(const struct phases *phases, uint64_t start_ns, uint64_t end_ns,
                            char out[PHASE_CHANGE_SIZE]) {
    size_t first = points_before(phases, start_ns);
    size_t end = MIN(points_before(phases, end_ns), first + COMPARED_MAX);

    return compare_points(phases,
                          (struct segment){ .first = saturating_sub(first, COMPARED_MAX), .end = first },
                          (struct segment){ .first = first, .end = end }, out);
}

bool phases_describe_drift(const struct phases *phases, uint64_t start_ns, uint64_t end_ns,
                           char out[PHASE_CHANGE_SIZE]) {
    size_t first = points_before(phases, start_ns);
    size_t end = MAX(points_before(phases, end_ns), first);
    size_t count = MIN((end - first) / 4, (size_t)COMPARED_MAX);

    return compare_points(phases, (struct segment){ .first = first, .end = first + count },
                          (struct segment){ .first = end - count, .end = end }, out);
}
