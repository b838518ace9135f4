#include "lib/store/recording_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/time.h"
#include "lib/store/codec.h"
#include "lib/store/cursor.h"
#include "lib/store/recording_codec.h"

/* Makes events of a cursor's records. */
struct player {
    struct cursor cursor;
    struct epoch *epoch;
    struct table epoch_payload; /* to know its copies by */
    uint64_t epoch_offset;
    struct frame *frame;
    uint64_t sequence;              /* of the frame before */
    struct summary *passed_summary; /* where to put it, if it cannot be sought; else NULL */
    bool has_passed_summary;
};

struct recording {
    int fd;
    struct metadata metadata;
    struct summary summary;
    struct totals_place totals_place;
    uint64_t summary_offset; /* 0 until it has been read */
    struct player player;
    struct recording_event waiting; /* to be given first, unless it is RECORDING_END */
    struct player scout;            /* for searches */
};

static int player_init(struct player *player, int fd) {
    player->epoch_payload = ARRAY_OF(char);
    int r = cursor_init(&player->cursor, fd);
    return r < 0 ? r : frame_new(&player->frame);
}

static void player_release(struct player *player) {
    cursor_release(&player->cursor);
    epoch_free(player->epoch);
    table_release(&player->epoch_payload);
    frame_free(player->frame);
}

/* These give 1 for an event, 0 for a record that makes none. */
static int take_epoch(struct player *player, struct recording_event *event) {
    const struct record *record = &event->record;
    struct table *known = &player->epoch_payload;
    struct epoch *epoch = NULL;

    if (player->epoch && known->count == record->size && memcmp(known->rows, record->data, record->size) == 0)
        return 0;
    int r = epoch_decode(record, &epoch);
    if (r < 0)
        return r;
    epoch_free(player->epoch);
    player->epoch = epoch;
    player->epoch_offset = player->cursor.record_offset;
    event->kind = RECORDING_EPOCH;
    table_truncate(known, 0);
    return table_extend(known, record->data, record->size) < 0 ? -ENOMEM : 1;
}

static int take_frame(struct player *player, struct recording_event *event) {
    struct frame *frame = player->frame;

    int r = player->epoch ? frame_decode(&event->record, player->epoch, frame) : -EBADMSG;
    if (r < 0)
        return r;
    if (frame->end_ns < frame->start_ns || frame->covered_ns == 0)
        return -EBADMSG;
    frame->health[HEALTH_DROPPED_FRAMES] += saturating_sub(frame->sequence, player->sequence + 1);
    player->sequence = frame->sequence;
    event->kind = RECORDING_FRAME;
    event->frame = frame;
    return 1;
}

static int take_summary(struct player *player, const struct record *record) {
    struct totals_place unused;

    int r = summary_decode(record, player->passed_summary, &unused);
    player->has_passed_summary = r >= 0;
    return MIN(r, 0);
}

static int take_record(struct player *player, struct recording_event *event) {
    switch (event->record.type) {
    case RECORD_EPOCH:
        return take_epoch(player, event);
    case RECORD_FRAME:
        return take_frame(player, event);
    case RECORD_METADATA:
        return player->sequence > 0 ? -ENOTUNIQ : 0;
    case RECORD_SUMMARY:
        return player->passed_summary ? take_summary(player, &event->record) : 0;
    case RECORD_MARK:
    case RECORD_TOTALS:
        return 0;
    default:
        return 1;
    }
}

static struct recording_event last_record_as_damage(const struct cursor *cursor) {
    return (struct recording_event){
        .kind = RECORDING_DAMAGE,
        .damage = { .offset = cursor->record_offset, .size = cursor_offset(cursor) - cursor->record_offset },
    };
}

static int player_next(struct player *player, struct recording_event *event) {
    int r = 0;

    while (r == 0) {
        r = cursor_next(&player->cursor, event);
        if (r < 0 || event->kind != RECORDING_OTHER)
            return r;
        r = take_record(player, event);
    }
    if (r != -EBADMSG && r != -EMSGSIZE)
        return MIN(r, 0);
    *event = last_record_as_damage(&player->cursor);
    return 0;
}

/* 1 if the first intact record from `offset` on is an epoch: the one that starts there, or else its copy. */
static int find_epoch(struct cursor *cursor, uint64_t offset, struct recording_event *ret) {
    int r = 0;

    cursor_move(cursor, offset);
    for (ret->kind = RECORDING_DAMAGE; r >= 0 && ret->kind == RECORDING_DAMAGE;)
        r = cursor_next(cursor, ret);
    return r < 0 ? r : ret->kind == RECORDING_OTHER && ret->record.type == RECORD_EPOCH;
}

/* 1 if that is a new epoch. */
static int player_load_epoch(struct player *player, uint64_t offset) {
    struct recording_event event;

    int r = find_epoch(&player->cursor, offset, &event);
    if (r > 0)
        r = take_epoch(player, &event);
    return r == -EBADMSG ? 0 : r;
}

void recording_free(struct recording *recording) {
    if (!recording)
        return;
    closep(&recording->fd);
    metadata_release(&recording->metadata);
    pairs_release(&recording->summary.entries);
    pairs_release(&recording->summary.users);
    player_release(&recording->player);
    player_release(&recording->scout);
    free(recording);
}

static int read_metadata(struct recording *recording) {
    struct cursor *cursor = &recording->player.cursor;
    struct recording_event event;

    int r = cursor_next(cursor, &event);
    if (r < 0)
        return r;
    if (!stream_reader_version(cursor->stream))
        return stream_reader_unread(cursor->stream) ? -EMEDIUMTYPE : -ENODATA;
    if (event.kind != RECORDING_OTHER)
        recording->waiting = event;
    else if (event.record.type != RECORD_METADATA)
        cursor_hold(cursor, &event.record);
    else
        r = metadata_decode(&event.record, &recording->metadata);
    if (r != -EBADMSG)
        return r;
    metadata_release(&recording->metadata);
    recording->waiting = last_record_as_damage(cursor);
    return 0;
}

static int explain(const struct recording *recording, const char *path, int error, struct reason *why) {
    switch (error) {
    case -ENODATA:
        return reason_set(why, error, "%s is empty", path);
    case -EMEDIUMTYPE:
        return reason_set(why, error, "%s is not a topotop recording", path);
    case -EPROTONOSUPPORT:
        return reason_set(why, error,
                          "%s has version %" PRIu32
                          " of the recording format, and this topotop reads version %d; "
                          "open it with a newer release",
                          path, stream_reader_version(recording->player.cursor.stream), STREAM_VERSION);
    default:
        return reason_set(why, error, "cannot read %s: %s", path, strerror(-error));
    }
}

int recording_open(const char *path, struct recording **ret, struct reason *why) {
    CLEANUP(recording_freep) struct recording *recording = malloc(sizeof(*recording));
    if (!recording) {
        reason_set(why, -ENOMEM, "out of memory");
        return -ENOMEM;
    }
    *recording =
        (struct recording){ .metadata = METADATA_EMPTY, .summary = { .entries = PAIRS, .users = PAIRS } };

    bool is_stdin = strcmp(path, "-") == 0;
    recording->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    int r = recording->fd < 0 ? -errno : player_init(&recording->player, recording->fd);
    if (r >= 0)
        r = read_metadata(recording);
    if (r < 0) {
        explain(recording, is_stdin ? "standard input" : path, r, why);
        return r;
    }
    if (!recording->player.cursor.seekable)
        recording->player.passed_summary = &recording->summary;
    *ret = TAKE(recording);
    return 0;
}

const struct metadata *recording_metadata(const struct recording *recording) {
    return &recording->metadata;
}

const struct epoch *recording_epoch(const struct recording *recording) {
    return recording->player.epoch;
}

int recording_next(struct recording *recording, struct recording_event *ret) {
    *ret = recording->waiting;
    recording->waiting.kind = RECORDING_END;
    return ret->kind == RECORDING_END ? player_next(&recording->player, ret) : 0;
}

const char *recording_strerror(int error) {
    if (error == -ENOTUNIQ)
        return "it holds several recordings, one after the other; each needs a file of its own";
    return error == -ESPIPE ? "it must be a file, not a pipe" : strerror(-error);
}

const char *damage_describe(const struct damage *damage, struct reason *why) {
    if (damage->torn)
        reason_set(why, 0, "ends in the middle of a record; its last %" PRIu64 " bytes are left out",
                   damage->size);
    else
        reason_set(why, 0, "is damaged: %" PRIu64 " bytes at offset %" PRIu64 " are left out", damage->size,
                   damage->offset);
    return why->text;
}

/* Readies the scout, and gives the file's size now. */
static int start_search(struct recording *recording, uint64_t *ret_size) {
    struct stat status;
    int r = 0;

    if (!recording->player.cursor.seekable)
        return -ESPIPE;
    if (fstat(recording->fd, &status) < 0)
        return -errno;
    if (!recording->scout.frame)
        r = player_init(&recording->scout, recording->fd);
    *ret_size = (uint64_t)status.st_size;
    return r;
}

/* -EBADMSG unless an intact record of that type starts exactly there. */
static int read_at(struct recording *recording, uint64_t offset, enum record_type type, struct record *ret) {
    struct recording_event event;

    cursor_move(&recording->scout.cursor, offset);
    int r = cursor_next(&recording->scout.cursor, &event);
    if (r < 0)
        return r;
    *ret = event.record;
    return event.kind == RECORDING_OTHER && event.record.type == type ? 0 : -EBADMSG;
}

static int read_summary(struct recording *recording) {
    struct record_place last = { 0 };
    struct record record;
    uint64_t size = 0;

    int r = start_search(recording, &size);
    if (r >= 0)
        r = file_find_last_record(recording->fd, size, &last);
    if (r >= 0)
        r = last.type == RECORD_SUMMARY ? read_at(recording, last.offset, RECORD_SUMMARY, &record) : -EBADMSG;
    if (r >= 0)
        r = summary_decode(&record, &recording->summary, &recording->totals_place);
    if (r >= 0)
        recording->summary_offset = last.offset;
    return r == -EBADMSG ? -ENODATA : r;
}

int recording_summary(struct recording *recording, const struct summary **ret) {
    int r = recording->summary_offset || recording->player.has_passed_summary ? 0 : read_summary(recording);
    if (r >= 0)
        *ret = &recording->summary;
    return r;
}

int recording_totals(struct recording *recording, struct epoch_cache *cache, const struct epoch **ret_epoch,
                     struct frame *frame) {
    const struct totals_place *place = &recording->totals_place;
    struct recording_event event;

    int r = recording->summary_offset ? 0 : read_summary(recording);
    if (r < 0)
        return r;
    if (place->totals_distance == 0)
        return -ENODATA;
    if (MAX(place->epoch_distance, place->totals_distance) > recording->summary_offset)
        return -EBADMSG;
    r = find_epoch(&recording->scout.cursor, recording->summary_offset - place->epoch_distance, &event);
    if (r <= 0)
        return r < 0 ? r : -EBADMSG;
    r = epoch_cache_decode(cache, &event.record, ret_epoch);
    if (r >= 0)
        r = read_at(recording, recording->summary_offset - place->totals_distance, RECORD_TOTALS,
                    &event.record);
    return r < 0 ? r : frame_decode(&event.record, *ret_epoch, frame);
}

/* The first intact mark that starts in a range of bytes. 1 if there is one. */
static int find_mark(struct recording *recording, uint64_t from, uint64_t before, struct mark *ret) {
    for (uint64_t offset = 0;; from = offset + 1) {
        struct record record;
        int r = file_find_record(recording->fd, RECORD_MARK, from, before, &offset);
        if (r <= 0)
            return r;
        r = read_at(recording, offset, RECORD_MARK, &record);
        if (r >= 0)
            r = mark_decode(&record, ret);
        /* If bytes went missing or came in before it, the epoch's place is not known. */
        if (r >= 0 && ret->offset == offset)
            return 1;
        if (r < 0 && r != -EBADMSG)
            return r;
    }
}

/* Both ends only grow along a file, whatever the wall clock did, so a file can be bisected by either. */
struct goal {
    uint64_t end_ns;
    uint64_t wall_end_ns;
};

static bool is_past(struct goal goal, uint64_t end_ns, uint64_t wall_end_ns) {
    return end_ns > goal.end_ns || wall_end_ns > goal.wall_end_ns;
}

/* Gives the last mark before the goal, or a made-up one at the file's start. */
static int bisect(struct recording *recording, struct goal goal, struct mark *ret) {
    uint64_t low = STREAM_HEADER_SIZE;
    uint64_t high = 0;

    *ret = (struct mark){ .offset = low };
    int r = start_search(recording, &high);
    while (r >= 0 && low < high) {
        uint64_t middle = low + (high - low) / 2;
        struct mark mark = { 0 };
        r = find_mark(recording, middle, high, &mark);
        if (r > 0 && !is_past(goal, mark.extent.end_ns, mark.extent.wall_end_ns)) {
            *ret = mark;
            low = mark.offset + 1;
        } else {
            high = middle;
        }
    }
    return r;
}

/*
 * Gives the place that follows the last frame before the goal. Returns 1 when a frame comes after it, which
 * the scout then holds.
 */
static int search(struct recording *recording, struct goal goal, struct mark *ret) {
    struct player *scout = &recording->scout;

    int r = bisect(recording, goal, ret);
    if (r >= 0 && ret->epoch_offset)
        r = player_load_epoch(scout, ret->epoch_offset);
    if (r < 0)
        return r;
    if (!ret->epoch_offset)
        epoch_free(TAKE(scout->epoch));
    scout->epoch_offset = ret->epoch_offset;
    scout->sequence = ret->extent.frames;
    cursor_move(&scout->cursor, ret->offset);
    for (;;) {
        struct recording_event event;
        r = player_next(scout, &event);
        if (r < 0 || event.kind == RECORDING_END)
            return r;
        if (event.kind != RECORDING_FRAME)
            continue;
        if (is_past(goal, event.frame->end_ns, frame_wall_end_ns(event.frame)))
            return 1;
        extent_add(&ret->extent, event.frame);
        ret->extent.frames = event.frame->sequence;
        ret->offset = cursor_offset(&scout->cursor);
        ret->epoch_offset = scout->epoch_offset;
    }
}

int recording_extent(struct recording *recording, struct extent *ret) {
    const struct summary *summary = NULL;
    struct mark end = { 0 };

    int r = recording_summary(recording, &summary);
    if (r == -ENODATA)
        r = search(recording, (struct goal){ UINT64_MAX, UINT64_MAX }, &end);
    if (r < 0)
        return r;
    *ret = summary ? summary->extent : end.extent;
    return 0;
}

int recording_seek(struct recording *recording, uint64_t time_ns) {
    struct player *player = &recording->player;
    struct mark place;

    int r = search(recording, (struct goal){ time_ns, UINT64_MAX }, &place);
    if (r >= 0)
        r = place.epoch_offset ? player_load_epoch(player, place.epoch_offset) : 0;
    if (r < 0)
        return r;
    if (r > 0)
        recording->waiting.kind = RECORDING_EPOCH;
    else if (!place.epoch_offset && recording->waiting.kind == RECORDING_DAMAGE)
        recording->waiting.kind = RECORDING_END; /* it will be met again */
    player->sequence = place.extent.frames;
    cursor_move(&player->cursor, place.offset);
    return 0;
}

int recording_time_of_wall(struct recording *recording, uint64_t wall_ns, uint64_t *ret_ns) {
    struct mark place;

    int r = search(recording, (struct goal){ UINT64_MAX, wall_ns }, &place);
    if (r < 0)
        return r;
    const struct frame *frame = recording->scout.frame;
    *ret_ns = r > 0 ? frame->start_ns + saturating_sub(wall_ns, frame->wall_start_ns) : place.extent.end_ns;
    return 0;
}
