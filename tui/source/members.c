#include "tui/source/members.h"

#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/frame/samples.h"
#include "tui/source/launch.h"

void members_release(struct table *members) {
    TABLE_FOREACH(struct member, member, members)
        recording_free(member->recording);
    table_release(members);
}

static int log_read_error(const struct member *member, int error) {
    return log_error(error, "cannot read %s: %s", member->file->path, recording_strerror(error));
}

int member_advance(struct member *member) {
    struct recording_event event = { .kind = RECORDING_OTHER };
    struct reason why;

    while (event.kind != RECORDING_FRAME && event.kind != RECORDING_END) {
        int r = recording_next(member->recording, &event);
        if (r < 0)
            return log_read_error(member, r);
        if (event.kind == RECORDING_DAMAGE && !member->is_quiet)
            log_notice("%s %s", member->file->path, damage_describe(&event.damage, &why));
        member->is_quiet |= event.kind == RECORDING_DAMAGE;
    }
    member->frame = event.kind == RECORDING_FRAME ? event.frame : NULL;
    return 0;
}

static const struct table *entries_of(const struct member *member) {
    return &recording_metadata(member->recording)->entries;
}

static int open_member(struct member *member) {
    const char *path = member->file->path;
    const struct summary *summary = NULL;
    struct stat status;
    struct reason why;

    if (strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)))
        return log_error(ERROR_USAGE, "'%s' is a pipe; to take it as part of a job, save it to a file", path);
    int r = recording_open(path, &member->recording, &why);
    if (r < 0)
        return log_error(r, "%s", why.text);
    r = recording_extent(member->recording, &member->extent);
    if (r < 0)
        return log_read_error(member, r);
    if (!member->is_quiet && recording_summary(member->recording, &summary) == -ENODATA)
        log_notice("%s has no summary: it is still being written, or was cut short", path);
    member->share.job = recording_metadata(member->recording)->job;
    member->share.rank = launch_rank(entries_of(member));
    r = member_advance(member);
    return r < 0 || member->frame ? r : log_error(-ENODATA, "%s holds no complete interval", path);
}

static bool same_text(const char *a, const char *b) {
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool same_host(const struct member *a, const struct member *b) {
    const struct epoch *first = recording_epoch(a->recording);
    const struct epoch *second = recording_epoch(b->recording);

    return same_text(first->host, second->host) && same_text(first->boot_id, second->boot_id);
}

/* NULL when nothing speaks against it. */
static const char *why_not_one_job(const struct member *a, const struct member *b) {
    if (a->extent.start_ns == b->extent.start_ns && a->share.job == b->share.job &&
        a->share.rank == b->share.rank && same_host(a, b))
        return "they are the same recording";
    if (a->share.rank && a->share.rank == b->share.rank)
        return "they are of the same rank";
    if (!a->share.job != !b->share.job)
        return "only one of them is of a command";
    if (!samples_why_missing(recording_epoch(a->recording)) !=
        !samples_why_missing(recording_epoch(b->recording)))
        return "only one of them was sampled";
    if (a->extent.wall_start_ns >= b->extent.wall_end_ns || b->extent.wall_start_ns >= a->extent.wall_end_ns)
        return "by their hosts' clocks, one ended before the other began";
    return NULL;
}

static int refuse_pair(const struct member *a, const struct member *b, const char *why) {
    return log_error(ERROR_USAGE, "%s and %s are not parts of one job: %s", a->file->path, b->file->path,
                     why);
}

static int check_and_number(struct table *members) {
    const struct member *first = table_first(members);
    const char *launch = pairs_get(entries_of(first), LAUNCH_KEY);
    uint64_t size = launch_size(entries_of(first));
    size_t hosts = 0;

    TABLE_FOREACH(struct member, member, members) {
        if (!same_text(launch, pairs_get(entries_of(member), LAUNCH_KEY)))
            return refuse_pair(first, member, "they were launched separately");
        member->share.host = hosts;
        for (const struct member *earlier = first; earlier < member; earlier++) {
            if (why_not_one_job(earlier, member))
                return refuse_pair(earlier, member, why_not_one_job(earlier, member));
            if (member->share.host == hosts && same_host(earlier, member))
                member->share.host = earlier->share.host;
        }
        member->file->host = member->share.host;
        hosts += member->share.host == hosts;
    }
    if (first->share.job && members->count < size)
        log_notice("these files hold %zu of the job's %" PRIu64 " ranks", members->count, size);
    return 0;
}

static void allow_open_files(void) {
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

int members_open(struct table *members, const struct table *files, size_t host) {
    if (files->count > MEMBERS_MAX)
        return log_error(ERROR_USAGE, "at most %d recordings are taken as one job", MEMBERS_MAX);
    allow_open_files();
    TABLE_FOREACH(struct replay_file, file, files) {
        if (host != ALL_HOSTS && file->host != host)
            continue;
        struct member *member = table_append(members, 1);
        if (!member)
            return log_errno(-ENOMEM, "cannot read %s", file->path);
        *member = (struct member){ file, .is_quiet = host != ALL_HOSTS };
        int r = open_member(member);
        if (r < 0)
            return r;
    }
    return host == ALL_HOSTS ? check_and_number(members) : 0;
}
