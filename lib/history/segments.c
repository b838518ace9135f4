#include "lib/history/segments.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "lib/base/time.h"
#include "lib/store/recording_reader.h"

#define SUFFIX ".topotop"

DEFINE_CLEANUP(DIR *, closedir)

const char *segment_path(const char *directory, const struct segment *segment, char out[PATH_MAX]) {
    (void)snprintf(out, PATH_MAX, "%s/%s-%020" PRIu64 SUFFIX, directory, tiers[segment->tier].name,
                   segment->extent.start_ns);
    return out;
}

int set_aside(const char *path) {
    char aside[PATH_MAX + 32];

    (void)snprintf(aside, sizeof(aside), "%s.damaged-%" PRIu64, path, clock_ns(CLOCK_REALTIME) / NS_PER_US);
    return rename(path, aside) < 0 ? -errno : 0;
}

static bool parse_name(const char *name, struct segment *ret) {
    char expected[PATH_MAX];
    const char *dash = strchr(name, '-');

    if (!dash)
        return false;
    ret->extent.start_ns = strtoull(dash + 1, NULL, 10);
    for (ret->tier = 0; ret->tier < TIER_COUNT; ret->tier++)
        if (strcmp(segment_path("", ret, expected) + 1, name) == 0)
            return true;
    return false;
}

/* 1 for a segment that can be used, 0 for a file that was only just begun, -EBADMSG for damage. */
static int examine(const char *path, struct segment *segment) {
    CLEANUP(recording_freep) struct recording *recording = NULL;
    uint64_t start_ns = segment->extent.start_ns;
    struct reason why;
    struct stat status;

    if (lstat(path, &status) < 0)
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -EBADMSG;
    if (status.st_size == 0)
        return unlink(path) < 0 ? -errno : 0;
    int r = recording_open(path, &recording, &why);
    if (r >= 0)
        r = recording_extent(recording, &segment->extent);
    if (is_shortage(r) || r == -EACCES)
        return r;
    if (r < 0 || segment->extent.frames == 0 || segment->extent.end_ns <= start_ns)
        return -EBADMSG;
    /* They differ when the first frames are damaged. */
    segment->extent.wall_start_ns -= segment->extent.start_ns - start_ns;
    segment->extent.start_ns = start_ns;
    segment->size = (uint64_t)status.st_size;
    return 1;
}

static int earliest_first(const void *first, const void *second, void *unused) {
    const struct segment *a = first;
    const struct segment *b = second;

    (void)unused;
    return (a->extent.start_ns > b->extent.start_ns) - (a->extent.start_ns < b->extent.start_ns);
}

int segments_scan(const char *directory, struct table *segments) {
    CLEANUP(closedirp) DIR *listing = opendir(directory);
    char path[PATH_MAX];
    unsigned damaged = 0;
    int r = 0;

    if (!listing)
        return -errno;
    for (const struct dirent *entry; r >= 0 && (entry = readdir(listing));) {
        struct segment segment = { 0 };
        if (!parse_name(entry->d_name, &segment))
            continue;
        r = examine(segment_path(directory, &segment, path), &segment);
        if (r > 0) {
            r = table_extend(segments, &segment, 1);
        } else if (r == -EBADMSG) {
            r = set_aside(path);
            damaged += r >= 0;
        }
    }
    if (damaged)
        log_notice("history: %u damaged file%s set aside as %s/*.damaged-*", damaged,
                   damaged == 1 ? " is" : "s are", directory);
    table_sort(segments, earliest_first, NULL);
    return r;
}

struct extent segments_extent(const struct table *segments) {
    struct extent all = { 0 };

    TABLE_FOREACH(const struct segment, segment, segments) {
        const struct extent *extent = &segment->extent;
        if (all.end_ns == 0 || extent->start_ns < all.start_ns) {
            all.start_ns = extent->start_ns;
            all.wall_start_ns = extent->wall_start_ns;
        }
        if (extent->end_ns > all.end_ns) {
            all.end_ns = extent->end_ns;
            all.wall_end_ns = extent->wall_end_ns;
        }
    }
    return all;
}

/* Goes back from the start of `next` by that much, but no further than the gap in front of it. */
static uint64_t time_in_gap(const struct table *segments, const struct extent *next, uint64_t before_ns) {
    uint64_t time_ns = saturating_sub(next->start_ns, before_ns);

    TABLE_FOREACH(const struct segment, segment, segments)
        if (segment->extent.start_ns < next->start_ns)
            time_ns = MAX(time_ns, MIN(segment->extent.end_ns, next->start_ns));
    return time_ns;
}

uint64_t segments_time_of_wall(const struct table *segments, uint64_t wall_ns) {
    const struct extent *within = NULL;
    const struct extent *next = NULL;

    TABLE_FOREACH(const struct segment, segment, segments) {
        const struct extent *extent = &segment->extent;
        if (wall_ns < extent->wall_start_ns) {
            if (!next || extent->wall_start_ns < next->wall_start_ns)
                next = extent;
        } else if (wall_ns < extent->wall_end_ns &&
                   (!within || extent->start_ns + (wall_ns - extent->wall_start_ns) >
                                   within->start_ns + (wall_ns - within->wall_start_ns))) {
            within = extent;
        }
    }
    if (within)
        return within->start_ns + (wall_ns - within->wall_start_ns);
    if (next)
        return time_in_gap(segments, next, next->wall_start_ns - wall_ns);
    struct extent all = segments_extent(segments);
    return all.end_ns + MIN(saturating_sub(wall_ns, all.wall_end_ns), UINT64_MAX - all.end_ns);
}

const struct segment *segments_find(const struct table *segments, uint64_t time_ns) {
    const struct segment *best = NULL;
    uint64_t best_wait_ns = 0;

    TABLE_FOREACH(const struct segment, segment, segments) {
        uint64_t wait_ns = saturating_sub(segment->extent.start_ns, time_ns);
        if (segment->extent.end_ns > time_ns &&
            (!best || wait_ns < best_wait_ns || (wait_ns == best_wait_ns && segment->tier < best->tier))) {
            best = segment;
            best_wait_ns = wait_ns;
        }
    }
    return best;
}
