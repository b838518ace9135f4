#include "daemon/sources/ledger.h"

#include <errno.h>
#include <math.h>
#include <sys/param.h>

#include "lib/base/time.h"

/* How far the time between two samples may be from the frame's, for their difference to be exact. */
static const double skew_share = 0.05;
static const double skew_s = 0.0002;
static const double ticks_needed = 10;

struct sample sample_empty(void) {
    return (struct sample){ .tracks = TABLE_OF(struct track, kind), .cgroups = names_empty() };
}

void sample_clear(struct sample *sample) {
    table_truncate(&sample->tracks, 0);
    names_clear(&sample->cgroups);
}

void sample_release(struct sample *sample) {
    table_release(&sample->tracks);
    names_release(&sample->cgroups);
}

int sample_add(struct sample *sample, unsigned metric, enum topotop_kind kind, uint64_t anchor,
               const char *cgroup, double value) {
    struct track key = { .metric = metric, .anchor = anchor };

    if (cgroup && names_add(&sample->cgroups, cgroup, &key.cgroup) < 0)
        return -ENOMEM;
    struct track *track = table_upsert(&sample->tracks, &key);
    if (!track)
        return -ENOMEM;
    track->kind = kind;
    track->value = value;
    return 0;
}

static const struct track *earlier_track(struct ledger *ledger, const struct sample *sample,
                                         struct track key) {
    if (key.cgroup &&
        !names_find(&ledger->last.cgroups, names_get(&sample->cgroups, key.cgroup), &key.cgroup))
        return NULL;
    return table_find(&ledger->last.tracks, &key);
}

/* A gauge's value stands for the time since the one before. */
static void enter_gauge(struct track *track, const struct track *earlier, uint64_t elapsed_ns) {
    track->max = earlier && earlier->covered_ns ? MAX(earlier->max, track->value) : track->value;
    track->sum += track->value * ns_to_seconds(elapsed_ns);
    track->covered_ns += elapsed_ns;
}

/* Nothing is known of the time in which a counter wrapped or was reset. */
static void enter_counter(struct track *track, const struct track *earlier, uint64_t elapsed_ns) {
    if (!earlier || track->value < earlier->value)
        return;
    track->sum += track->value - earlier->value;
    track->covered_ns += elapsed_ns;
    track->rate = track->sum / ns_to_seconds(track->covered_ns);
    track->has_rate = true;
}

void ledger_enter(struct ledger *ledger, struct sample *sample, uint64_t now_ns) {
    uint64_t since_sample_ns = MAX(saturating_sub(now_ns, ledger->sampled_ns), 1);
    uint64_t since_frame_ns = MAX(saturating_sub(now_ns, ledger->frame_end_ns), 1);

    TABLE_FOREACH(struct track, track, &sample->tracks) {
        const struct track *earlier = earlier_track(ledger, sample, *track);
        if (earlier) {
            track->sum = earlier->sum;
            track->covered_ns = earlier->covered_ns;
        }
        if (track->kind == TOPOTOP_GAUGE)
            enter_gauge(track, earlier, MIN(since_sample_ns, since_frame_ns));
        else
            enter_counter(track, earlier, since_sample_ns);
    }
    struct sample older = ledger->last;
    ledger->last = *sample;
    *sample = older;
    ledger->sampled_ns = now_ns;
}

void ledger_read(const struct ledger *ledger, const struct track *track, double tick_s,
                 struct closing closing, struct reading_row *row) {
    double frame_s = ns_to_seconds(closing.end_ns - closing.start_ns);

    if (!track || (track->kind == TOPOTOP_COUNTER && !track->has_rate && !track->covered_ns)) {
        row->flags = ROW_ESTIMATED; /* which a span with such a hole then is */
        return;
    }
    double sampled_s = ns_to_seconds(track->covered_ns);
    row->covered_ns = closing.end_ns - closing.start_ns;
    row->flags = closing.stale ? ROW_STALE : 0;
    if (track->kind == TOPOTOP_GAUGE) {
        row->sum = (track->covered_ns ? track->sum / sampled_s : track->value) * frame_s;
        row->max = track->covered_ns ? track->max : track->value;
        return;
    }
    bool aligned = ledger->started_on_time && closing.on_time;
    row->sum = aligned ? track->sum : (track->covered_ns ? track->sum / sampled_s : track->rate) * frame_s;
    if (!aligned || fabs(sampled_s - frame_s) > skew_share * frame_s + skew_s ||
        frame_s < ticks_needed * tick_s)
        row->flags |= ROW_ESTIMATED;
}

void ledger_next_frame(struct ledger *ledger, struct closing closing) {
    TABLE_FOREACH(struct track, track, &ledger->last.tracks) {
        track->sum = 0;
        track->covered_ns = 0;
    }
    ledger->frame_end_ns = closing.end_ns;
    ledger->started_on_time = closing.on_time;
}
