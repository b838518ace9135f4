#include "tui/screens/timeline.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "tui/screens/reel_save.h"

#define NEVER UINT64_MAX

enum {
    BEAT_FRAMES = 4 /* how many are read to find the beat of a replay */
};

static const uint64_t zooms[] = { 1, 2, 5, 10, 30, 60, 300 };

/*
 * A step being read. It holds the frames whose middle lies in it, so a timer's jitter splits none. Without
 * any, it borrows the frame that spans its own middle: a long frame is no gap.
 */
struct gathering {
    struct moment moment;
    struct frame *merged;
    uint64_t from_ns, until_ns;
    uint64_t read_ns; /* the frames that end by then have been dealt with */
    bool borrowed;
};

struct slot {
    uint64_t step;
    enum past_state state;
};

struct timeline {
    const struct options *options;
    struct reel *reel;
    bool replay;
    bool paused;
    uint64_t origin_ns;   /* where step 0 starts, even if that has been forgotten */
    uint64_t interval_ns; /* 0 before the first data */
    size_t zoom;
    uint64_t cursor;  /* in intervals, so that zooming out and in again comes back to the same one */
    uint64_t play_ns; /* when a replay next moves on, or 0 if it has yet to start */
    bool shown_stale;
    struct gathering shown;
    struct gathering past;
    struct track track;
    struct table slots; /* step n has position n % track.length here and in `rows` */
    struct table rows;
};

void timeline_free(struct timeline *timeline) {
    if (!timeline)
        return;
    reel_free(timeline->reel);
    frame_free(timeline->shown.merged);
    frame_free(timeline->past.merged);
    table_release(&timeline->slots);
    table_release(&timeline->rows);
    free(timeline);
}

static uint64_t step_ns(const struct timeline *timeline) {
    return timeline->interval_ns * zooms[timeline->zoom];
}

static uint64_t step_of(const struct timeline *timeline, uint64_t interval) {
    return interval / zooms[timeline->zoom];
}

static uint64_t nearest_boundary(const struct timeline *timeline, uint64_t time_ns) {
    if (timeline->interval_ns == 0)
        return 0;
    return (saturating_sub(time_ns, timeline->origin_ns) + timeline->interval_ns / 2) / timeline->interval_ns;
}

/* An interval counts once half of it has been measured, as rates over less are mostly noise. */
static uint64_t newest(const struct timeline *timeline) {
    return saturating_sub(nearest_boundary(timeline, reel_whole(timeline->reel).end_ns), 1);
}

static uint64_t oldest(const struct timeline *timeline) {
    return MIN(nearest_boundary(timeline, reel_whole(timeline->reel).start_ns), newest(timeline));
}

static void forget_steps_from(struct timeline *timeline, uint64_t step) {
    TABLE_FOREACH(struct slot, slot, &timeline->slots)
        if (slot->step >= step)
            slot->state = PAST_PENDING;
}

static void start_at_first_frame(struct timeline *timeline) {
    struct clip whole = reel_whole(timeline->reel);

    timeline->origin_ns = whole.start_ns;
    timeline->interval_ns = MAX(MAX(timeline->options->interval_ns, whole.epoch->interval_ns), NS_PER_US);
    timeline->cursor = 0;
    timeline->shown.until_ns = timeline->past.until_ns = 0;
    forget_steps_from(timeline, 0);
}

/*
 * A daemon's beat need not start with its first frame, and another daemon has another. Steps follow the beat
 * of whole frames, so that each holds one.
 */
static void keep_the_beat(struct timeline *timeline, uint64_t start_ns, uint64_t end_ns) {
    uint64_t interval_ns = timeline->interval_ns;
    uint64_t late_ns = (end_ns - timeline->origin_ns) % interval_ns;
    uint64_t length_ns = end_ns - start_ns;

    if (MAX(length_ns, interval_ns) - MIN(length_ns, interval_ns) > interval_ns / 16 ||
        MIN(late_ns, interval_ns - late_ns) < interval_ns / 4 || timeline->origin_ns < interval_ns)
        return;
    timeline->origin_ns -= interval_ns - late_ns;
    forget_steps_from(timeline, 0);
}

static int find_the_beat(struct timeline *timeline) {
    struct clip clip;

    int r = reel_seek(timeline->reel, 0);
    for (int i = 0; r >= 0 && i < BEAT_FRAMES && (r = reel_next(timeline->reel, &clip)) > 0; i++)
        keep_the_beat(timeline, clip.start_ns, clip.end_ns);
    return r;
}

static void notice_frames_after(struct timeline *timeline, uint64_t time_ns) {
    uint64_t step = saturating_sub(time_ns, timeline->origin_ns) / step_ns(timeline);

    forget_steps_from(timeline, step);
    timeline->shown_stale |= time_ns < timeline->shown.until_ns;
}

int timeline_new(const struct options *options, struct source *replay, struct timeline **ret) {
    CLEANUP(timeline_freep) struct timeline *timeline = malloc(sizeof *timeline);
    if (!timeline)
        return -ENOMEM;
    *timeline = (struct timeline){
        .options = options, .replay = replay != NULL, .slots = ARRAY_OF(struct slot), .rows = ARRAY_OF(char)
    };

    int r = reel_new(replay, REEL_BYTES_MAX, &timeline->reel);
    if (r >= 0)
        r = frame_new(&timeline->shown.merged);
    if (r >= 0)
        r = frame_new(&timeline->past.merged);
    if (r >= 0 && replay) {
        start_at_first_frame(timeline);
        r = find_the_beat(timeline);
    }
    if (r < 0)
        return r;
    timeline->shown.moment.epoch = reel_whole(timeline->reel).epoch;
    *ret = TAKE(timeline);
    return 0;
}

int timeline_add_epoch(struct timeline *timeline, const struct epoch *epoch) {
    int r = reel_add_epoch(timeline->reel, epoch);
    if (!timeline->shown.moment.epoch)
        timeline->shown.moment.epoch = reel_whole(timeline->reel).epoch;
    timeline->shown_stale |= timeline->interval_ns == 0;
    return r;
}

int timeline_add_frame(struct timeline *timeline, const struct frame *frame, const struct record *record) {
    uint64_t end_ns = reel_whole(timeline->reel).end_ns;

    if (frame->covered_ns == 0)
        return 0;
    int r = reel_add_frame(timeline->reel, frame, record);
    if (r < 0)
        return r;
    if (end_ns == 0 || frame->end_ns <= end_ns)
        start_at_first_frame(timeline);
    if (!timeline->paused)
        keep_the_beat(timeline, frame->start_ns, frame->end_ns);
    notice_frames_after(timeline, frame->start_ns);
    return 0;
}

static void move_to(struct timeline *timeline, uint64_t interval) {
    timeline->cursor = MIN(MAX(interval, oldest(timeline)), newest(timeline));
}

void timeline_toggle_pause(struct timeline *timeline) {
    timeline->paused = !timeline->paused;
    timeline->play_ns = 0;
    if (!timeline->paused && !timeline->replay)
        move_to(timeline, NEVER);
}

void timeline_step(struct timeline *timeline, int64_t steps) {
    uint64_t distance = MIN(steps < 0 ? -(uint64_t)steps : (uint64_t)steps, newest(timeline));

    distance *= zooms[timeline->zoom];
    timeline->paused = true;
    move_to(timeline, steps < 0 ? saturating_sub(timeline->cursor, distance) : timeline->cursor + distance);
}

void timeline_scrub(struct timeline *timeline, double fraction) {
    double span = (double)(newest(timeline) - oldest(timeline));

    timeline->paused = true;
    move_to(timeline, oldest(timeline) + (uint64_t)round(fmin(fmax(fraction, 0), 1) * span));
}

void timeline_go_to(struct timeline *timeline, uint64_t time_ns) {
    timeline->paused = true;
    move_to(timeline, nearest_boundary(timeline, time_ns));
}

void timeline_jump_to_end(struct timeline *timeline) {
    timeline->paused &= timeline->replay;
    move_to(timeline, NEVER);
}

bool timeline_zoom(struct timeline *timeline, bool out) {
    if (timeline->zoom == (out ? ARRAY_SIZE(zooms) - 1 : 0))
        return false;
    timeline->zoom = out ? timeline->zoom + 1 : timeline->zoom - 1;
    forget_steps_from(timeline, 0);
    return true;
}

/* True if that is another step than it had; else it goes on where it stopped. */
static bool aim(const struct timeline *timeline, struct gathering *gathering, uint64_t step) {
    uint64_t from_ns = timeline->origin_ns + step * step_ns(timeline);

    if (gathering->from_ns == from_ns && gathering->until_ns == from_ns + step_ns(timeline))
        return false;
    gathering->read_ns = gathering->from_ns = from_ns;
    gathering->until_ns = from_ns + step_ns(timeline);
    gathering->moment.frame = NULL;
    return true;
}

static int take_clip(struct gathering *gathering, struct reel *reel, const struct clip *clip) {
    struct moment *moment = &gathering->moment;
    uint64_t middle_ns = clip->start_ns + (clip->end_ns - clip->start_ns) / 2;
    uint64_t own_middle_ns = gathering->from_ns + (gathering->until_ns - gathering->from_ns) / 2;
    bool belongs = middle_ns >= gathering->from_ns && middle_ns < gathering->until_ns;
    const struct frame *frame = NULL;

    if (!belongs && (moment->frame || clip->start_ns > own_middle_ns || clip->end_ns < own_middle_ns))
        return 0;
    int r = reel_frame(reel, &frame);
    if (r < 0)
        return r;
    /* Frames of two epochs do not add up. The later ones win, and the moment's times say so. */
    if (!moment->frame || gathering->borrowed || moment->epoch != clip->epoch)
        r = frame_copy(gathering->merged, frame);
    else
        r = frame_merge(gathering->merged, frame);
    gathering->borrowed = !belongs;
    *moment = (struct moment){ clip->epoch, gathering->merged, gathering->merged->start_ns,
                               gathering->merged->end_ns, frame_wall_end_ns(frame) };
    return r < 0 ? r : 1;
}

/* A gap has the epoch and the wall clock of the frame after it. */
static int describe_gap(struct gathering *gathering, struct reel *reel) {
    const struct frame *frame = NULL;
    struct clip clip;

    int r = reel_seek(reel, MIN(gathering->until_ns, reel_whole(reel).end_ns - 1));
    if (r >= 0)
        r = reel_next(reel, &clip);
    if (r <= 0 || (r = reel_frame(reel, &frame)) < 0)
        return r;
    gathering->moment = (struct moment){ clip.epoch, NULL, gathering->from_ns, gathering->until_ns,
                                         frame->wall_start_ns + gathering->until_ns - frame->start_ns };
    return 0;
}

/* Takes the frames that it has not seen. 1 when none is left, 0 when the time ran out first. */
static int gather(struct gathering *gathering, struct reel *reel, uint64_t deadline_ns) {
    struct clip clip;

    int r = reel_seek(reel, gathering->read_ns);
    while (r >= 0 && gathering->read_ns < gathering->until_ns && (r = reel_next(reel, &clip)) > 0) {
        if (clip.end_ns <= gathering->read_ns)
            continue;
        gathering->read_ns = clip.end_ns;
        r = take_clip(gathering, reel, &clip);
        if (r > 0 && clip.end_ns < gathering->until_ns && clock_ns(CLOCK_MONOTONIC) >= deadline_ns)
            return 0;
    }
    return r < 0 ? r : 1;
}

static int play(struct timeline *timeline, uint64_t now_ns) {
    uint64_t end_ns = reel_whole(timeline->reel).end_ns;
    bool starting = timeline->play_ns == 0;

    if (now_ns < timeline->play_ns)
        return 0;
    timeline->play_ns = now_ns + timeline->interval_ns;
    if (starting)
        return 0;
    int r = timeline->cursor + zooms[timeline->zoom] > newest(timeline) ? reel_refresh(timeline->reel) : 0;
    if (reel_whole(timeline->reel).end_ns > end_ns)
        notice_frames_after(timeline, end_ns);
    move_to(timeline, timeline->cursor + zooms[timeline->zoom]);
    return r;
}

int timeline_update(struct timeline *timeline, uint64_t now_ns) {
    struct gathering *shown = &timeline->shown;
    struct moment before = shown->moment;

    /* What `past` was read against may be about to go. */
    if (reel_sweep(timeline->reel, before.epoch))
        timeline->past.until_ns = 0;
    if (timeline->interval_ns == 0) {
        bool changed = timeline->shown_stale;
        shown->moment.epoch = reel_whole(timeline->reel).epoch;
        timeline->shown_stale = false;
        return changed;
    }
    int r = timeline->replay && !timeline->paused ? play(timeline, now_ns) : 0;
    if (r < 0)
        return r;
    move_to(timeline, timeline->replay || timeline->paused ? timeline->cursor : NEVER);
    bool moved = aim(timeline, shown, step_of(timeline, timeline->cursor));
    if (!moved && !timeline->shown_stale)
        return 0;

    timeline->shown_stale = false;
    r = gather(shown, timeline->reel, NEVER);
    if (r >= 0 && !shown->moment.frame)
        r = describe_gap(shown, timeline->reel);
    return r < 0 ? r : moved || shown->moment.end_ns != before.end_ns || shown->moment.epoch != before.epoch;
}

uint64_t timeline_deadline_ns(const struct timeline *timeline) {
    return timeline->replay && !timeline->paused ? timeline->play_ns : NEVER;
}

const struct moment *timeline_moment(const struct timeline *timeline) {
    return &timeline->shown.moment;
}

struct timeline_position timeline_position(const struct timeline *timeline) {
    struct timeline_position position = { .replay = timeline->replay, .paused = timeline->paused };
    const struct epoch *epoch = timeline->shown.moment.epoch;
    uint64_t first = step_of(timeline, oldest(timeline));
    uint64_t last = step_of(timeline, newest(timeline));
    uint64_t step = MIN(MAX(step_of(timeline, timeline->cursor), first), last);

    if (timeline->interval_ns == 0) {
        position.step_ns =
            MAX(timeline->options->interval_ns, epoch ? epoch->interval_ns : 0) * zooms[timeline->zoom];
        return position;
    }
    position.step_ns = step_ns(timeline);
    position.step = step - first;
    position.oldest_ns = reel_whole(timeline->reel).start_ns;
    position.steps = last - first + 1;
    position.behind_ns = (last - step) * position.step_ns;
    return position;
}

uint64_t timeline_step_at(const struct timeline *timeline, uint64_t time_ns) {
    uint64_t interval = MIN(nearest_boundary(timeline, time_ns), newest(timeline));
    return saturating_sub(step_of(timeline, interval), step_of(timeline, oldest(timeline)));
}

struct reel *timeline_reel(const struct timeline *timeline) {
    return timeline->reel;
}

int timeline_set_track(struct timeline *timeline, struct track track) {
    timeline->track = (struct track){ 0 };
    table_truncate(&timeline->slots, 0);
    table_truncate(&timeline->rows, 0);
    if (track.length == 0)
        return 0;
    if (!table_append(&timeline->slots, track.length) ||
        !table_append(&timeline->rows, track.length * track.row_size + 1))
        return -ENOMEM;
    timeline->track = track;
    forget_steps_from(timeline, 0);
    return 0;
}

static void *row_of(const struct timeline *timeline, uint64_t step) {
    return table_at(&timeline->rows, step % timeline->track.length * timeline->track.row_size);
}

enum past_state timeline_past(const struct timeline *timeline, size_t age, const void **ret_row) {
    uint64_t cursor = step_of(timeline, timeline->cursor);

    *ret_row = NULL;
    if (timeline->interval_ns == 0 || age >= timeline->track.length ||
        age + step_of(timeline, oldest(timeline)) > cursor)
        return PAST_OUTSIDE;
    const struct slot *slot = table_at(&timeline->slots, (cursor - age) % timeline->track.length);
    if (slot->step != cursor - age)
        return PAST_PENDING;
    if (slot->state == PAST_KNOWN)
        *ret_row = row_of(timeline, slot->step);
    return slot->state;
}

static int fill_step(struct timeline *timeline, uint64_t step, uint64_t until_ns) {
    const struct track *track = &timeline->track;
    const struct gathering *shown = &timeline->shown;
    const struct moment *moment = &shown->moment;
    int r = 0;

    aim(timeline, &timeline->past, step);
    if (timeline->shown_stale || shown->from_ns != timeline->past.from_ns ||
        shown->until_ns != timeline->past.until_ns) {
        moment = &timeline->past.moment;
        r = gather(&timeline->past, timeline->reel, until_ns);
        if (r <= 0)
            return r;
    }
    memset(row_of(timeline, step), 0, track->row_size);
    if (moment->frame)
        r = track->summarise(moment, row_of(timeline, step), track->context);
    *(struct slot *)table_at(&timeline->slots, step % track->length) =
        (struct slot){ step, r < 0           ? PAST_PENDING
                             : moment->frame ? PAST_KNOWN
                                             : PAST_GAP };
    return r;
}

int timeline_fill_past(struct timeline *timeline, uint64_t until_ns) {
    bool any = false;

    for (size_t age = 0; age < timeline->track.length; age++) {
        const void *row = NULL;
        if (timeline_past(timeline, age, &row) != PAST_PENDING)
            continue;
        if (any && clock_ns(CLOCK_MONOTONIC) >= until_ns)
            break;
        any = true;
        int r = fill_step(timeline, step_of(timeline, timeline->cursor) - age, until_ns);
        if (r < 0)
            return r;
    }
    return any;
}

int timeline_save(struct timeline *timeline, struct reason *outcome) {
    return reel_save(timeline->reel, timeline->options, outcome);
}
