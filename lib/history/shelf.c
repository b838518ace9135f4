#include "lib/history/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pthread.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "lib/base/time.h"
#include "lib/store/recording_writer.h"

enum {
    SEGMENTS_PER_TIER = 16, /* when it is full, unless restarts and new epochs cut them short */
    SEGMENTS_PER_TIER_MAX = 2048,
    BLOCK_SIZE = 4096,
    FREE_PERCENT = 10, /* of the file system, which history does not grow into */
    FREE_MAX = 1 << 30,
    FREE_BORROWED_PART = 16, /* of that, so that a disk that was always nearly full has some history too */
};

struct row {
    struct table segments; /* changed only under the lock */
    int fd;                /* of the last segment, while it is open */
    struct recording_writer *writer;
    double bytes_per_ns; /* of the last frame */
};

struct shelf {
    char *directory;
    struct history_limits limits;
    int directory_fd; /* holds the writer's lock */
    uint64_t room;    /* what the file system can spare for all tiers; UINT64_MAX until that is known */
    bool short_of_space;
    bool cramped;
    pthread_mutex_t lock;
    struct row rows[TIER_COUNT];
};

int shelf_new(const char *directory, struct history_limits limits, struct shelf **ret) {
    AUTO_FREE char *copy = strdup(directory);
    struct shelf *shelf = copy ? malloc(sizeof(*shelf)) : NULL;
    if (!shelf)
        return -ENOMEM;
    *shelf = (struct shelf){ .directory = TAKE(copy),
                             .limits = limits,
                             .directory_fd = -1,
                             .room = UINT64_MAX,
                             .lock = PTHREAD_MUTEX_INITIALIZER };
    for (unsigned tier = 0; tier < TIER_COUNT; tier++)
        shelf->rows[tier] = (struct row){ .segments = SEGMENTS, .fd = -1 };
    *ret = shelf;
    return 0;
}

void shelf_free(struct shelf *shelf) {
    if (!shelf)
        return;
    for (unsigned tier = 0; tier < TIER_COUNT; tier++) {
        shelf_seal(shelf, tier);
        table_release(&shelf->rows[tier].segments);
    }
    closep(&shelf->directory_fd);
    free(shelf->directory);
    free(shelf);
}

const char *shelf_directory(const struct shelf *shelf) {
    return shelf->directory;
}

bool shelf_is_cramped(const struct shelf *shelf) {
    return shelf->cramped;
}

int shelf_list(struct shelf *shelf, struct table *segments) {
    int r = 0;

    pthread_mutex_lock(&shelf->lock);
    for (const struct row *row = shelf->rows; r >= 0 && row < shelf->rows + TIER_COUNT; row++)
        r = table_extend(segments, row->segments.rows, row->segments.count);
    pthread_mutex_unlock(&shelf->lock);
    return r;
}

static int enter(struct shelf *shelf, const struct segment *segment) {
    pthread_mutex_lock(&shelf->lock);
    int r = table_extend(&shelf->rows[segment->tier].segments, segment, 1);
    pthread_mutex_unlock(&shelf->lock);
    return r;
}

static int make_directory(const char *path) {
    char parent[PATH_MAX];
    struct stat status;

    (void)snprintf(parent, sizeof(parent), "%s", path);
    if (mkdir(dirname(parent), 0700) < 0 && errno != EEXIST)
        return -errno;
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode) && set_aside(path) >= 0)
        log_notice("history: %s is not a directory, and is set aside as %s.damaged-*", path, path);
    return mkdir(path, 0700) < 0 && errno != EEXIST ? -errno : 0;
}

int shelf_open(struct shelf *shelf) {
    CLEANUP(table_release) struct table found = SEGMENTS;

    if (shelf->directory_fd >= 0)
        return 0;
    int r = make_directory(shelf->directory);
    if (r < 0)
        return r;
    AUTO_CLOSE int fd = open(shelf->directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0)
        return errno == EWOULDBLOCK ? -EBUSY : -errno;
    r = segments_scan(shelf->directory, &found);
    if (r < 0)
        return r;
    TABLE_FOREACH(const struct segment, segment, &found)
        if (enter(shelf, segment) < 0)
            return -ENOMEM;
    shelf->directory_fd = take_fd(&fd);
    return 0;
}

static void close_segment(struct row *row) {
    recording_writer_free(TAKE(row->writer));
    closep(&row->fd);
}

static void note_progress(struct shelf *shelf, struct row *row) {
    struct segment *segment = table_at(&row->segments, row->segments.count - 1);

    pthread_mutex_lock(&shelf->lock);
    segment->size = recording_writer_size(row->writer);
    if (recording_writer_extent(row->writer)->frames)
        segment->extent = *recording_writer_extent(row->writer);
    pthread_mutex_unlock(&shelf->lock);
}

void shelf_seal(struct shelf *shelf, unsigned tier) {
    struct row *row = &shelf->rows[tier];

    if (!row->writer)
        return;
    /* A segment can be read without its summary. */
    (void)recording_finish(row->writer, NULL);
    note_progress(shelf, row);
    close_segment(row);
}

static uint64_t size_on_disk(const struct segment *segment) {
    return roundup(segment->size, (uint64_t)BLOCK_SIZE);
}

static uint64_t row_size(const struct row *row) {
    uint64_t size = 0;
    TABLE_FOREACH(const struct segment, segment, &row->segments)
        size += size_on_disk(segment);
    return size;
}

static uint64_t total_size(const struct shelf *shelf) {
    uint64_t size = 0;
    for (unsigned tier = 0; tier < TIER_COUNT; tier++)
        size += row_size(&shelf->rows[tier]);
    return size;
}

/* A disk that others fill stops history from growing, but does not shrink it: it may show who they were. */
static void update_room(struct shelf *shelf) {
    struct statvfs disk;

    if (fstatvfs(shelf->directory_fd, &disk) < 0 || disk.f_blocks == 0)
        return;
    uint64_t spared = MIN(disk.f_blocks * disk.f_frsize / 100 * FREE_PERCENT, (uint64_t)FREE_MAX);
    uint64_t available = disk.f_bavail * disk.f_frsize;
    if (available > spared)
        shelf->room = total_size(shelf) + available - spared;
    else if (!shelf->short_of_space)
        shelf->room = MIN(shelf->room, total_size(shelf));
    shelf->room = MAX(shelf->room, spared / FREE_BORROWED_PART);
    shelf->short_of_space = available <= spared;
}

static uint64_t age_of_tier(const struct shelf *shelf, unsigned tier) {
    return MIN(tiers[tier].age_ns, shelf->limits.age_ns);
}

static int delete_oldest(struct shelf *shelf, struct row *row) {
    char path[PATH_MAX];

    if (unlink(segment_path(shelf->directory, table_first(&row->segments), path)) < 0 && errno != ENOENT)
        return -errno;
    if (row->segments.count == 1)
        close_segment(row);
    pthread_mutex_lock(&shelf->lock);
    table_drop_front(&row->segments, 1);
    pthread_mutex_unlock(&shelf->lock);
    return 0;
}

static bool is_past_limits(const struct shelf *shelf, unsigned tier, uint64_t now_ns) {
    const struct row *row = &shelf->rows[tier];
    const struct segment *oldest = table_first(&row->segments);
    uint64_t share = shelf->limits.size / TIER_COUNT;

    /* What is left of the share is for the next append. */
    return oldest &&
           (saturating_sub(now_ns, oldest->extent.end_ns) >= age_of_tier(shelf, tier) ||
            row_size(row) > share - share / SEGMENTS_PER_TIER || row->segments.count > SEGMENTS_PER_TIER_MAX);
}

static struct row *largest_row(struct shelf *shelf) {
    struct row *largest = shelf->rows;

    for (struct row *row = shelf->rows + 1; row < shelf->rows + TIER_COUNT; row++)
        if (row_size(row) > row_size(largest))
            largest = row;
    return largest;
}

static int trim(struct shelf *shelf, uint64_t now_ns) {
    int r = 0;

    for (unsigned tier = 0; tier < TIER_COUNT; tier++)
        while (r >= 0 && is_past_limits(shelf, tier, now_ns))
            r = delete_oldest(shelf, &shelf->rows[tier]);
    shelf->cramped = total_size(shelf) > shelf->room;
    while (r >= 0 && total_size(shelf) > shelf->room)
        r = delete_oldest(shelf, largest_row(shelf));
    return r;
}

static int write_frame(struct row *row, const struct frame *frame) {
    uint64_t before = recording_writer_size(row->writer);

    int r = recording_write_frame(row->writer, frame);
    if (r >= 0)
        row->bytes_per_ns = (double)(recording_writer_size(row->writer) - before) / (double)frame->covered_ns;
    return r;
}

double shelf_load(const struct shelf *shelf, unsigned tier) {
    uint64_t share = shelf->limits.size / TIER_COUNT;
    /* One segment is kept free, one may be past its age, and one is for epochs and restarts. */
    uint64_t usable = share - share / SEGMENTS_PER_TIER * 3;

    return shelf->rows[tier].bytes_per_ns * (double)age_of_tier(shelf, tier) / (double)usable;
}

static int start_segment(struct shelf *shelf, unsigned tier, const struct epoch *epoch,
                         const struct frame *frame) {
    CLEANUP(metadata_release) struct metadata metadata = METADATA_EMPTY;
    struct row *row = &shelf->rows[tier];
    struct segment segment = { .tier = tier };
    struct epoch stored = *epoch;
    char path[PATH_MAX];

    extent_add(&segment.extent, frame);
    stored.interval_ns = MAX(epoch->interval_ns, tiers[tier].step_ns);
    row->fd =
        open(segment_path(shelf->directory, &segment, path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (row->fd < 0)
        return -errno;
    int r = metadata_describe_epoch(&metadata, epoch);
    if (r >= 0)
        r = recording_writer_new(row->fd, &metadata, &stored, &row->writer);
    if (r >= 0) {
        recording_writer_omit_totals(row->writer);
        r = write_frame(row, frame);
    }
    if (r >= 0)
        r = enter(shelf, &segment);
    if (r < 0) {
        close_segment(row);
        (void)unlink(path);
    }
    return r;
}

static bool is_full(const struct shelf *shelf, unsigned tier) {
    const struct recording_writer *writer = shelf->rows[tier].writer;
    const struct extent *extent = recording_writer_extent(writer);
    uint64_t share = MIN(shelf->room, shelf->limits.size) / TIER_COUNT;

    return recording_writer_size(writer) >= share / SEGMENTS_PER_TIER ||
           extent->end_ns - extent->start_ns >= age_of_tier(shelf, tier) / SEGMENTS_PER_TIER;
}

static bool was_deleted(const struct shelf *shelf) {
    struct stat status;
    return fstat(shelf->directory_fd, &status) == 0 && status.st_nlink == 0;
}

static void forget_directory(struct shelf *shelf) {
    for (struct row *row = shelf->rows; row < shelf->rows + TIER_COUNT; row++) {
        close_segment(row);
        pthread_mutex_lock(&shelf->lock);
        table_truncate(&row->segments, 0);
        pthread_mutex_unlock(&shelf->lock);
    }
    closep(&shelf->directory_fd);
}

int shelf_append(struct shelf *shelf, unsigned tier, const struct epoch *epoch, const struct frame *frame) {
    struct row *row = &shelf->rows[tier];

    if (was_deleted(shelf))
        forget_directory(shelf);
    int r = shelf_open(shelf);
    if (r < 0)
        return r;
    update_room(shelf);
    r = row->writer ? write_frame(row, frame) : start_segment(shelf, tier, epoch, frame);
    if (row->writer)
        note_progress(shelf, row);
    if (row->writer && (r < 0 || is_full(shelf, tier)))
        shelf_seal(shelf, tier);
    int trimmed = trim(shelf, frame->end_ns);
    if (r < 0 || trimmed < 0)
        return r < 0 ? r : trimmed;
    return row->segments.count == 0 && !shelf->cramped ? -EMSGSIZE : 0;
}
