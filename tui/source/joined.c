#include "tui/source/joined.h"

#include <string.h>
#include <sys/param.h>

#include "lib/base/time.h"
#include "lib/frame/recount.h"
#include "lib/store/recording_writer.h"
#include "tui/source/members.h"
#include "tui/source/replay.h"
#include "tui/source/scratch.h"

#define NO_STEP UINT64_MAX

/* Time is cut into steps of the longest interval, from when the first recording began. */
struct joiner {
    struct table members;
    uint64_t step_ns;
    uint64_t wall_origin_ns;
    uint64_t origin_ns; /* the same moment on the frames' clock */
    uint64_t end_ns;    /* of the last frame written */
    struct names counters;
    struct table processes;
    struct frame **pieces; /* what each member has within the step */
    struct frame *joined;
    int fd;
    struct recording_writer *writer;
};

static void joiner_release(struct joiner *joiner) {
    for (size_t i = 0; joiner->pieces && i < joiner->members.count; i++)
        frame_free(joiner->pieces[i]);
    free((void *)joiner->pieces);
    members_release(&joiner->members);
    names_release(&joiner->counters);
    table_release(&joiner->processes);
    frame_free(joiner->joined);
    recording_writer_free(joiner->writer);
    closep(&joiner->fd);
}

static bool same_shape(const struct topology *a, const struct topology *b) {
    for (hwloc_obj_type_t type = 0; type < HWLOC_OBJ_TYPE_MAX; type++)
        if (level_name(type) && topology_count(a, type) != topology_count(b, type))
            return false;
    return true;
}

static int list_hosts(const struct joiner *joiner, char **ret) {
    size_t size = 0;
    uint64_t listed = 0;

    FILE *out = open_memstream(ret, &size);
    if (!out)
        return -ENOMEM;
    TABLE_FOREACH(const struct member, member, &joiner->members) {
        char name[HOST_NAME_SIZE];
        if (member->share.host < listed)
            continue;
        epoch_host_name(recording_epoch(member->recording), 0, name);
        fprintf(out, "%s%s", listed++ ? "," : "", *name ? name : "(unknown)");
    }
    return fclose(out) != 0 ? -ENOMEM : 0;
}

/* That of the largest machine, with the doubts of all. It borrows from the members' present epochs. */
static struct epoch common_epoch(const struct joiner *joiner) {
    const struct epoch *largest =
        recording_epoch(((struct member *)table_first(&joiner->members))->recording);
    bool alike = true;

    TABLE_FOREACH(const struct member, member, &joiner->members) {
        const struct epoch *own = recording_epoch(member->recording);
        alike &= same_shape(own->topology, largest->topology);
        if (topology_cpu_limit(own->topology) > topology_cpu_limit(largest->topology))
            largest = own;
    }
    if (!alike)
        log_notice("the hosts differ; cores, caches and nodes are taken to lie as on %s", largest->host);

    struct epoch epoch = *largest;
    TABLE_FOREACH(const struct member, member, &joiner->members) {
        const struct epoch *own = recording_epoch(member->recording);
        epoch.interval_ns = MAX(epoch.interval_ns, own->interval_ns);
        epoch.collector = MAX(epoch.collector, own->collector);
        epoch.notice = *epoch.notice ? epoch.notice : own->notice;
        epoch.viewer_uid = own->restricted ? own->viewer_uid : epoch.viewer_uid;
        epoch.restricted |= own->restricted;
    }
    return epoch;
}

static int start_writing(struct joiner *joiner) {
    const struct member *first = table_first(&joiner->members);
    struct metadata metadata = *recording_metadata(first->recording);
    const struct summary *summary = NULL;
    struct epoch epoch = common_epoch(joiner);
    AUTO_FREE char *hosts = NULL;

    joiner->step_ns = MAX(epoch.interval_ns, NS_PER_MS);
    joiner->wall_origin_ns = first->extent.wall_start_ns;
    TABLE_FOREACH(const struct member, member, &joiner->members)
        joiner->wall_origin_ns = MIN(joiner->wall_origin_ns, member->extent.wall_start_ns);
    joiner->origin_ns =
        saturating_sub(first->extent.start_ns, first->extent.wall_start_ns - joiner->wall_origin_ns);
    if (list_hosts(joiner, &hosts) < 0 || counters_name(&epoch, &joiner->counters) < 0)
        return -ENOMEM;
    epoch.host = hosts;
    metadata.job = metadata.job ? JOINED_JOB : 0;
    int r = recording_writer_new(joiner->fd, &metadata, &epoch, &joiner->writer);
    if (r < 0)
        return r;
    recording_writer_omit_totals(joiner->writer);
    return recording_summary(first->recording, &summary) < 0
               ? 0
               : pairs_set_all(recording_writer_users(joiner->writer), &summary->users);
}

/* The start is rounded once, so that frames that straddle two steps cannot fall now this way and now that. */
static uint64_t next_step(const struct joiner *joiner, const struct member *member) {
    const struct frame *frame = member->frame;

    if (!frame)
        return NO_STEP;
    uint64_t middle_ns = frame->start_ns + saturating_sub(frame->end_ns, frame->start_ns) / 2;
    return (member->extent.wall_start_ns - joiner->wall_origin_ns + joiner->step_ns / 2) / joiner->step_ns +
           saturating_sub(middle_ns, member->extent.start_ns) / joiner->step_ns;
}

static int add_to_piece(struct joiner *joiner, const struct member *member, struct frame *piece) {
    CLEANUP(names_release) struct names counters = names_empty();
    struct frame *copy = joiner->joined;

    int r = counters_name(recording_epoch(member->recording), &counters);
    if (r >= 0)
        r = frame_copy(copy, member->frame);
    if (r >= 0)
        r = frame_recount(copy, &counters, &joiner->counters);
    return r < 0 ? r : frame_merge(piece, copy);
}

static int gather_piece(struct joiner *joiner, struct member *member, uint64_t step, struct frame **piece) {
    int r = *piece ? 0 : scratch_check(frame_new(piece));
    if (r < 0)
        return r;
    frame_reset(*piece, names_count(&joiner->counters) - 1);
    while (r >= 0 && next_step(joiner, member) <= step) {
        r = scratch_check(add_to_piece(joiner, member, *piece));
        if (r >= 0)
            r = member_advance(member);
    }
    return r < 0 ? r : scratch_check(join_note_processes(&joiner->processes, *piece, &member->share));
}

static int write_step(struct joiner *joiner, uint64_t step) {
    struct member *members = table_first(&joiner->members);
    AUTO_FREE uint64_t *longest_ns = calloc(joiner->members.count + 1, sizeof(*longest_ns)); /* by host */
    struct frame *joined = joiner->joined;
    uint64_t covered_ns = 0;
    int r = longest_ns ? 0 : -ENOMEM;

    frame_reset(joined, names_count(&joiner->counters) - 1);
    for (size_t i = 0; r >= 0 && i < joiner->members.count; i++)
        longest_ns[members[i].share.host] =
            MAX(longest_ns[members[i].share.host], joiner->pieces[i]->covered_ns);
    for (size_t i = 0; r >= 0 && i < joiner->members.count; i++) {
        struct share share = members[i].share;
        const struct frame *piece = joiner->pieces[i];
        if (piece->covered_ns == 0)
            continue;
        share.leads = piece->covered_ns == longest_ns[share.host];
        if (share.leads)
            longest_ns[share.host] = 0;
        covered_ns = MAX(covered_ns, piece->covered_ns);
        r = join_add(joined, piece, &share, &joiner->processes);
    }
    joined->covered_ns = covered_ns;
    joined->start_ns = MAX(joiner->end_ns, joiner->origin_ns + step * joiner->step_ns);
    joined->end_ns = joiner->end_ns = joined->start_ns + covered_ns;
    joined->wall_start_ns = joiner->wall_origin_ns + (joined->start_ns - joiner->origin_ns);
    return r < 0 || covered_ns == 0 ? r : recording_write_frame(joiner->writer, joined);
}

/* 1 while there are more. */
static int join_step(struct joiner *joiner) {
    uint64_t step = NO_STEP;
    int r = 0;

    TABLE_FOREACH(const struct member, member, &joiner->members)
        step = MIN(step, next_step(joiner, member));
    if (step == NO_STEP)
        return 0;
    table_truncate(&joiner->processes, 0);
    for (size_t i = 0; r >= 0 && i < joiner->members.count; i++)
        r = gather_piece(joiner, table_at(&joiner->members, i), step, &joiner->pieces[i]);
    if (r >= 0)
        r = scratch_check(write_step(joiner, step));
    return r < 0 ? r : 1;
}

static int join_and_replay(struct options *options, size_t host) {
    static char path[32];
    CLEANUP(joiner_release)
    struct joiner joiner = { ARRAY_OF(struct member), .counters = names_empty(), .processes = JOB_PROCESSES,
                             .fd = -1 };

    int r = members_open(&joiner.members, &options->source.replays, host);
    if (r >= 0)
        r = scratch_open(&joiner.fd);
    if (r < 0)
        return r;
    joiner.pieces = (struct frame **)calloc(joiner.members.count, sizeof(struct frame *));
    r = scratch_check(!joiner.pieces || frame_new(&joiner.joined) < 0 ? -ENOMEM : start_writing(&joiner));
    for (bool more = r >= 0; more; more = r > 0)
        r = join_step(&joiner);
    if (r >= 0)
        r = scratch_check(recording_finish(joiner.writer, NULL));
    snprintf(path, sizeof(path), "/proc/self/fd/%d", joiner.fd);
    options->source.replay = path;
    return r < 0 ? r : replay_open(options);
}

int joined_open(struct options *options) {
    return join_and_replay(options, ALL_HOSTS);
}

size_t joined_host_count(const struct options *options) {
    size_t count = 0;

    TABLE_FOREACH(const struct replay_file, file, &options->source.replays)
        count = MAX(count, file->host + 1);
    return count;
}

int joined_open_host(const struct options *options, size_t host, struct replay **ret) {
    /* The filter has been checked against the whole job, and need not find anything here. */
    struct options plain = { .source.replays = options->source.replays,
                             .filter = filter_empty(),
                             .user_names = names_empty(),
                             .span = options->span };

    int r = join_and_replay(&plain, host);
    *ret = plain.replay;
    return r;
}
