/*
 * Reads a recording, which it never changes and which may still be growing. Its memory is that of the largest
 * record. Nothing is logged. On a pipe, what needs to seek gives -ESPIPE.
 */
#pragma once

#include "lib/store/epoch_cache.h"
#include "lib/store/recording.h"
#include "lib/store/stream.h"

struct recording;

/* Reads the header and the metadata, and no more. "-" is stdin. `why` gets a sentence that names the file. */
int recording_open(const char *path, struct recording **ret, struct reason *why);
void recording_free(struct recording *recording); /* accepts NULL */
DEFINE_CLEANUP(struct recording *, recording_free)

/* Empty if that record is damaged, which is then the first event. */
const struct metadata *recording_metadata(const struct recording *recording);

/* These three read a few records near the file's end, and leave the place of recording_next() alone. */

/*
 * -ENODATA when there is none: the writer was killed, or is still at work. A pipe has one only after
 * recording_next() has passed it. Lives as long as `recording`.
 */
int recording_summary(struct recording *recording, const struct summary **ret);
/*
 * All frames merged by CPU, cgroup, user, job and command, and the epoch to read that against, which
 * `cache` lends. -ENODATA without a summary, without frames, or when the counters changed on the way.
 */
int recording_totals(struct recording *recording, struct epoch_cache *cache, const struct epoch **ret_epoch,
                     struct frame *frame);
/* With or without a summary. */
int recording_extent(struct recording *recording, struct extent *ret);

enum recording_event_kind {
    RECORDING_END,    /* for now: a file that grows has more later */
    RECORDING_EPOCH,  /* recording_epoch() has changed, and the old one is gone */
    RECORDING_FRAME,  /* its health counts the frames that damage has cost just before it */
    RECORDING_OTHER,  /* a record of a type that this reader does not deal with */
    RECORDING_DAMAGE, /* bytes that were skipped */
};

struct damage {
    uint64_t offset;
    uint64_t size;
    bool torn; /* the file merely ends inside a record */
};

/* What it points to is valid until the next call on the recording. */
struct recording_event {
    enum recording_event_kind kind;
    const struct frame *frame;
    struct record record;
    struct damage damage;
};

/* -ENOTUNIQ where a second recording starts in the file. */
int recording_next(struct recording *recording, struct recording_event *ret);
/* NULL before the first RECORDING_EPOCH. */
const struct epoch *recording_epoch(const struct recording *recording);
/* Words for the errors of these functions. */
const char *recording_strerror(int error);
/* One line on what was skipped, to follow the file's name. Returns why->text. */
const char *damage_describe(const struct damage *damage, struct reason *why);

/*
 * Makes the next frame the first that ends after `time_ns`, on the clock of frame.end_ns. Before it come its
 * epoch, if that is not recording_epoch() already, and the other records since the frame before.
 */
int recording_seek(struct recording *recording, uint64_t time_ns);
/*
 * When on that clock the wall clock first showed `wall_ns`: a time outside the recording gives its start or
 * end. Leaves the place of recording_next() alone.
 */
int recording_time_of_wall(struct recording *recording, uint64_t wall_ns, uint64_t *ret_ns);
