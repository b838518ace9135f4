#include "tui/source/replay.h"

#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "tui/output/units.h"
#include "tui/source/replay_filter.h"
#include "tui/source/replay_range.h"
#include "tui/source/source.h"

enum {
    DAMAGE_LINES_MAX = 10
};

struct replay {
    const char *label;
    struct recording *recording;
    struct table users; /* PAIRS */
    uint64_t from_ns;
    uint64_t until_ns;
    uint64_t played_ns; /* the end of the last frame given; 0 at the start and after a seek */
    bool holds_event;
    struct recording_event held;
    double speed;
    uint64_t given_at_ns; /* when the last frame was due, on this machine's clock */
    uint64_t damage_told_up_to;
    unsigned damage_lines;
    bool skipped_records; /* other than a torn last one */
};

void replay_free(struct replay *replay) {
    if (!replay)
        return;
    user_names_use(NULL);
    pairs_release(&replay->users);
    recording_free(replay->recording);
    free(replay);
}

const struct metadata *replay_metadata(const struct replay *replay) {
    return recording_metadata(replay->recording);
}

const struct summary *replay_summary(struct replay *replay) {
    const struct summary *summary = NULL;
    return recording_summary(replay->recording, &summary) < 0 ? NULL : summary;
}

uint64_t replay_from_ns(const struct replay *replay) {
    return replay->from_ns;
}

bool replay_is_damaged(struct replay *replay) {
    const struct summary *summary = replay_summary(replay);
    const char *incomplete = summary ? pairs_get(&summary->entries, INCOMPLETE_KEY) : NULL;

    return replay->skipped_records || (incomplete && strstr(incomplete, INCOMPLETE_DAMAGED));
}

const struct epoch *replay_epoch(const struct replay *replay) {
    return recording_epoch(replay->recording);
}

static int log_read_error(const struct replay *replay, int error) {
    if (error == -ESPIPE)
        return log_error(ERROR_USAGE, "%s is a pipe; to choose a time in it, save it to a file first",
                         replay->label);
    return log_error(error, "cannot read %s: %s", replay->label, recording_strerror(error));
}

static void tell_damage(struct replay *replay, const struct damage *damage) {
    struct reason why;

    replay->skipped_records |= !damage->torn;
    if (damage->offset < replay->damage_told_up_to)
        return;
    replay->damage_told_up_to = damage->offset + damage->size;
    if (++replay->damage_lines <= DAMAGE_LINES_MAX)
        log_notice("%s %s", replay->label, damage_describe(damage, &why));
    else if (replay->damage_lines == DAMAGE_LINES_MAX + 1)
        log_notice("%s is damaged in more places; dropped_frames counts the intervals lost", replay->label);
}

/* Makes `held` the next event that is not damage. */
static int look_ahead(struct replay *replay) {
    while (!replay->holds_event) {
        int r = recording_next(replay->recording, &replay->held);
        if (r < 0)
            return log_read_error(replay, r);
        if (replay->held.kind == RECORDING_DAMAGE)
            tell_damage(replay, &replay->held.damage);
        else
            replay->holds_event = true;
    }
    return 0;
}

uint64_t replay_due_ns(const struct replay *replay) {
    if (!replay->holds_event || replay->held.kind != RECORDING_FRAME || replay->played_ns == 0)
        return 0;
    if (replay->speed <= 0)
        return UINT64_MAX;
    double wait_ns = (double)replay->held.frame->covered_ns / replay->speed;
    return replay->given_at_ns + (uint64_t)MIN(wait_ns, 0x1p62);
}

static bool has_ended(const struct replay *replay) {
    return replay->played_ns >= replay->until_ns || replay->held.kind == RECORDING_END ||
           (replay->held.kind == RECORDING_FRAME && replay->held.frame->start_ns >= replay->until_ns);
}

int replay_next(struct replay *replay, struct source_event *ret) {
    const struct recording_event *event = &replay->held;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    *ret = (struct source_event){ .kind = SOURCE_IDLE };
    int r = replay->played_ns < replay->until_ns ? look_ahead(replay) : 0;
    if (r < 0)
        return r;
    if (has_ended(replay)) {
        ret->kind = SOURCE_CLOSED;
        return reason_set(&ret->reply.error, 0, "the recording ends here");
    }
    if (now_ns < replay_due_ns(replay))
        return 0;
    replay->holds_event = false;
    if (event->kind == RECORDING_FRAME) {
        *ret = (struct source_event){ .kind = SOURCE_FRAME, .frame = event->frame };
        replay->played_ns = event->frame->end_ns;
        replay->given_at_ns = now_ns;
    } else {
        ret->kind = event->kind == RECORDING_EPOCH ? SOURCE_EPOCH : SOURCE_RECORD;
        ret->record = event->record;
    }
    return 0;
}

int replay_extent(struct replay *replay, struct extent *ret) {
    int r = recording_extent(replay->recording, ret);
    return r < 0 ? log_read_error(replay, r) : 0;
}

uint64_t replay_until_ns(const struct replay *replay) {
    return replay->until_ns;
}

int replay_seek(struct replay *replay, uint64_t time_ns) {
    int r = recording_seek(replay->recording, time_ns);
    if (r < 0)
        return log_read_error(replay, r);
    replay->holds_event = false;
    replay->played_ns = 0;
    return 0;
}

void replay_set_speed(struct replay *replay, double speed) {
    replay->speed = speed;
}

/* Takes the epochs in front of the next frame, so that replay_epoch() is that frame's. */
static int take_epochs(struct replay *replay) {
    int r = look_ahead(replay);
    while (r >= 0 && replay->held.kind == RECORDING_EPOCH) {
        replay->holds_event = false;
        r = look_ahead(replay);
    }
    if (r >= 0 && (!replay_epoch(replay) || replay->held.kind == RECORDING_END))
        return log_error(-ENODATA, "%s holds no complete interval", replay->label);
    return r;
}

static int read_summary(struct replay *replay) {
    const struct summary *summary = NULL;

    int r = recording_summary(replay->recording, &summary);
    if (r == -ENODATA)
        log_notice("%s has no summary: it is still being written, or was cut short", replay->label);
    else if (r < 0 && r != -ESPIPE)
        return log_read_error(replay, r);

    r = pairs_set_all(&replay->users, &replay_metadata(replay)->users);
    if (r >= 0 && summary)
        r = pairs_set_all(&replay->users, &summary->users);
    user_names_use(&replay->users);
    return r < 0 && r != -E2BIG ? log_read_error(replay, r) : 0;
}

static int check_collection(const struct replay *replay, const struct options *options) {
    const char *filter = pairs_get(&replay_metadata(replay)->entries, "filter");
    const struct epoch *epoch = replay_epoch(replay);

    TABLE_FOREACH(struct event_option, event, &options->source.events)
        if (!epoch_find_series(epoch, event->name))
            return log_error(ERROR_USAGE,
                             "%s was not recorded in %s; 'topotop list metrics --replay' shows what was",
                             event->name, replay->label);
    if (options->interval_ns && options->interval_ns < epoch->interval_ns)
        log_notice("%s has one interval every %gs, which cannot be divided", replay->label,
                   ns_to_seconds(epoch->interval_ns));
    if (filter)
        log_notice("%s was recorded with %s; all other tasks are summed as " NOT_RECORDED, replay->label,
                   filter);
    return 0;
}

/* Leaves the recording at the span's first frame. */
static int choose_frames(struct replay *replay, struct options *options) {
    struct replay_range range = { 0, UINT64_MAX };
    bool has_range = options->span.duration_ns || options->span.since.kind || options->span.until.kind;

    int r = has_range ? replay_find_range(replay->recording, &options->span, &range) : 0;
    bool moved = has_range;
    if (r >= 0)
        r = replay_check_filter(replay->recording, &options->filter, range.from_ns, &moved);
    if (r < 0)
        return r == ERROR_USAGE ? r : log_read_error(replay, r);
    replay->from_ns = range.from_ns;
    replay->until_ns = range.until_ns;
    r = moved ? replay_seek(replay, range.from_ns) : 0;
    return r < 0 ? r : take_epochs(replay);
}

int replay_open(struct options *options) {
    const char *path = options->source.replay;
    struct reason why;

    if (options->source.socket || options_for_private_daemon(options) || options->span.command)
        return log_error(ERROR_USAGE, "%s is for measuring, and does not go with --replay",
                         options->source.socket  ? "--socket"
                         : options->span.command ? "-- COMMAND"
                                                 : options_for_private_daemon(options));
    struct replay *replay = options->replay = malloc(sizeof(*replay));
    if (!replay)
        return log_errno(-ENOMEM, "cannot read %s", path);
    *replay = (struct replay){ .label = options->source.replays.count > 1 ? "the job"
                                        : strcmp(path, "-") == 0          ? "standard input"
                                                                          : path,
                               .users = PAIRS,
                               .speed = 1 };

    int r = recording_open(path, &replay->recording, &why);
    if (r < 0)
        return log_error(r, "%s", why.text);
    options->filter.job = options->whole_machine ? 0 : replay_metadata(replay)->job;
    r = take_epochs(replay);
    if (r >= 0)
        r = read_summary(replay);
    if (r >= 0)
        r = replay_add_users(&options->filter, &options->user_names, &replay->users);
    if (r >= 0)
        r = choose_frames(replay, options);
    return r < 0 ? r : check_collection(replay, options);
}
