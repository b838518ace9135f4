#include "tui/source/replay_range.h"

#include <sys/param.h>

#include "lib/base/time.h"

int recording_next_frame(struct recording *recording, const struct frame **ret) {
    struct recording_event event = { .kind = RECORDING_OTHER };
    int r = 0;

    while (r >= 0 && event.kind != RECORDING_FRAME && event.kind != RECORDING_END)
        r = recording_next(recording, &event);
    *ret = event.frame;
    return r < 0 ? r : event.kind == RECORDING_FRAME;
}

/* Leaves *ret_ns alone for MOMENT_NONE. A time outside the recording stays outside. */
static int resolve(struct recording *recording, const struct extent *extent, struct instant moment,
                   uint64_t *ret_ns) {
    uint64_t wall_ns = moment.kind == MOMENT_TIME_OF_DAY
                           ? moment_on_day(moment, extent->wall_start_ns, extent->wall_end_ns)
                           : moment.ns;

    if (moment.kind == MOMENT_NONE)
        return 0;
    if (moment.kind == MOMENT_AFTER_START)
        *ret_ns = extent->start_ns + moment.ns;
    else if (moment.kind == MOMENT_BEFORE_END)
        *ret_ns = saturating_sub(extent->end_ns, moment.ns);
    else if (wall_ns < extent->wall_start_ns)
        *ret_ns = saturating_sub(extent->start_ns, extent->wall_start_ns - wall_ns);
    else if (wall_ns > extent->wall_end_ns)
        *ret_ns = extent->end_ns + MIN(wall_ns - extent->wall_end_ns, UINT64_MAX / 4);
    else
        return recording_time_of_wall(recording, wall_ns, ret_ns);
    return 0;
}

struct interval {
    uint64_t start_ns;
    uint64_t end_ns;
};

static uint64_t middle_ns(struct interval interval) {
    return interval.start_ns + (interval.end_ns - interval.start_ns) / 2;
}

/* Of the first frame that ends after that time. Past the last, it starts never. */
static int frame_at(struct recording *recording, uint64_t time_ns, struct interval *ret) {
    const struct frame *frame = NULL;

    int r = recording_seek(recording, time_ns);
    if (r >= 0)
        r = recording_next_frame(recording, &frame);
    *ret = r > 0 ? (struct interval){ frame->start_ns, frame->end_ns }
                 : (struct interval){ UINT64_MAX, UINT64_MAX };
    return r;
}

static int refuse(const struct extent *extent) {
    time_t start = (time_t)(extent->wall_start_ns / NS_PER_S);
    struct tm local = { 0 };
    char when[64];

    localtime_r(&start, &local);
    strftime(when, sizeof(when), "%F %T %Z", &local);
    return log_error(ERROR_USAGE,
                     "nothing was recorded in that span; the recording starts at %s and lasts %.3fs", when,
                     ns_to_seconds(extent->end_ns - extent->start_ns));
}

/* 1 with the frames of `wanted`, or with the one frame that a shorter span touches. */
static int snap(struct recording *recording, struct interval wanted, struct replay_range *ret) {
    struct interval first;
    struct interval last = { 0 };

    int r = frame_at(recording, wanted.start_ns, &first);
    if (r >= 0)
        r = frame_at(recording, wanted.end_ns, &last);
    if (r < 0 || first.start_ns >= wanted.end_ns)
        return MIN(r, 0);

    struct interval next = first;
    if (middle_ns(first) < wanted.start_ns)
        r = frame_at(recording, first.end_ns, &next);
    if (middle_ns(next) < wanted.end_ns)
        *ret = (struct replay_range){ next.end_ns - 1,
                                      middle_ns(last) < wanted.end_ns ? last.end_ns : last.start_ns };
    else
        *ret = (struct replay_range){ first.end_ns - 1, first.end_ns };
    return r < 0 ? r : 1;
}

int replay_find_range(struct recording *recording, const struct span_options *span,
                      struct replay_range *ret) {
    struct extent extent;

    if (span->duration_ns && span->since.kind && span->until.kind)
        return log_error(ERROR_USAGE, "give at most two of --since, --until and -d");
    int r = recording_extent(recording, &extent);
    if (r < 0)
        return r;
    struct interval wanted = { extent.start_ns, extent.end_ns };
    r = resolve(recording, &extent, span->since, &wanted.start_ns);
    if (r >= 0)
        r = resolve(recording, &extent, span->until, &wanted.end_ns);
    if (r < 0)
        return r;
    if (span->duration_ns && span->until.kind)
        wanted.start_ns = saturating_sub(wanted.end_ns, span->duration_ns);
    else if (span->duration_ns)
        wanted.end_ns = wanted.start_ns + span->duration_ns;
    if (span->since.kind && span->until.kind && wanted.start_ns >= wanted.end_ns)
        return log_error(ERROR_USAGE, "--until is not later than --since");
    r = wanted.start_ns < wanted.end_ns ? snap(recording, wanted, ret) : 0;
    return r == 0 ? refuse(&extent) : MIN(r, 0);
}
