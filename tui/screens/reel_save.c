#include "tui/screens/reel_save.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>

#include "lib/base/time.h"
#include "lib/store/recording_writer.h"
#include "tui/commands/record_facts.h"
#include "tui/source/replay.h"

enum {
    NAME_ATTEMPTS_MAX = 1000
};

static int create_file(char name[NAME_MAX]) {
    time_t now = time(NULL);
    char stamp[32];

    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &(struct tm){ 0 }));
    snprintf(name, NAME_MAX, "topotop-%s.tt", stamp);
    for (int attempt = 1;; attempt++) {
        int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd >= 0 || errno != EEXIST || attempt == NAME_ATTEMPTS_MAX)
            return fd < 0 ? -errno : fd;
        snprintf(name, NAME_MAX, "topotop-%s-%d.tt", stamp, attempt + 1);
    }
}

static int start(int fd, const struct options *options, const struct epoch *epoch,
                 struct recording_writer **ret) {
    CLEANUP(metadata_release) struct metadata metadata = METADATA_EMPTY;

    metadata.job = options->replay ? replay_metadata(options->replay)->job : 0;
    int r = options->replay ? facts_of_replay(&metadata, options) : metadata_describe_epoch(&metadata, epoch);
    if (r >= 0 && !options->replay)
        r = facts_of_run(&metadata, options, NULL);
    if (r >= 0 && options->definitions.config)
        r = definitions_monitors_text(options->definitions.config, true, &metadata.monitors);
    return r < 0 ? r : recording_writer_new(fd, &metadata, epoch, ret);
}

/* `uids` holds those that have been named. */
static int write_frame(struct recording_writer *writer, struct reel *reel, struct table *uids) {
    const struct frame *frame = NULL;

    int r = reel_frame(reel, &frame);
    if (r < 0)
        return r;
    TABLE_FOREACH(const struct thread_row, thread, &frame->threads)
        if (!table_find(uids, &thread->uid) &&
            (!table_upsert(uids, &thread->uid) ||
             facts_of_user(recording_writer_users(writer), thread->uid) < 0))
            return -ENOMEM;
    return recording_write_frame(writer, frame);
}

/* The dashboard holds signals back while it works. Any other than Ctrl-C lets the save finish. */
static bool is_interrupted(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGINT) > 0;
}

static int write_all(struct reel *reel, const struct options *options, int fd, uint64_t *ret_covered_ns) {
    CLEANUP(recording_writer_freep) struct recording_writer *writer = NULL;
    CLEANUP(table_release) struct table uids = { .row_size = sizeof(uint64_t), .key_size = sizeof(uint64_t) };
    const struct epoch *written = NULL;
    struct clip clip;

    int r = reel_seek(reel, 0);
    while (r >= 0 && (r = reel_next(reel, &clip)) > 0) {
        if (clip.epoch != written)
            r = writer ? recording_write_epoch(writer, clip.epoch) : start(fd, options, clip.epoch, &writer);
        written = clip.epoch;
        if (r >= 0)
            r = is_interrupted() ? -ECANCELED : write_frame(writer, reel, &uids);
    }
    if (r < 0 || !writer)
        return r < 0 ? r : -ENODATA;
    *ret_covered_ns = recording_writer_extent(writer)->covered_ns;
    return recording_finish(writer, NULL);
}

int reel_save(struct reel *reel, const struct options *options, struct reason *outcome) {
    char name[NAME_MAX];
    uint64_t covered_ns = 0;

    if (reel_whole(reel).end_ns == 0)
        return reason_set(outcome, -ENODATA, "Nothing to save yet");
    int fd = create_file(name);
    if (fd < 0)
        return reason_set(outcome, fd, "Cannot save in the working directory: %s", strerror(-fd));

    int r = write_all(reel, options, fd, &covered_ns);
    if (close(fd) < 0 && r >= 0)
        r = -errno;
    if (r < 0) {
        unlink(name);
        return reason_set(outcome, r, "Nothing saved: %s", strerror(-r));
    }
    return reason_set(outcome, 0, "Saved %.*fs%s: topotop --replay %s", covered_ns < 10 * NS_PER_S,
                      ns_to_seconds(covered_ns), reel_skipped_records(reel) ? ", no trace" : "", name);
}
