#include "tui/commands/runs_jobs.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "lib/frame/join.h"
#include "lib/frame/recount.h"
#include "tui/source/launch.h"

bool run_is_rank(const struct run *run) {
    return run->job && launch_rank(&run->entries) && launch_size(&run->entries) != 1;
}

static const char *entry_of(const struct run *run, const char *key) {
    const char *value = pairs_get(&run->entries, key);
    return value ? value : "";
}

/* MPICH gives a launch no name, so there the command has to stand in. */
static int compare_launches(const struct run *a, const struct run *b) {
    const char *const keys[] = { LAUNCH_KEY, RANKS_KEY, "user",
                                 *entry_of(a, LAUNCH_KEY) ? LAUNCH_KEY : "command" };
    int order = 0;

    for (size_t i = 0; order == 0 && i < ARRAY_SIZE(keys); i++)
        order = strcmp(entry_of(a, keys[i]), entry_of(b, keys[i]));
    return order;
}

static int by_launch_and_time(const void *first, const void *second, void *context) {
    const struct run *a = first;
    const struct run *b = second;
    int order = compare_launches(a, b);

    (void)context;
    return order ? order
                 : (a->extent.wall_start_ns > b->extent.wall_start_ns) -
                       (a->extent.wall_start_ns < b->extent.wall_start_ns);
}

static int by_rank(const void *first, const void *second) {
    uint64_t a = launch_rank(&((const struct run *)first)->entries);
    uint64_t b = launch_rank(&((const struct run *)second)->entries);
    return (a > b) - (a < b);
}

/* How many runs from `first` on are one job. Names of launches repeat, so they must also overlap in time. */
static int count_ranks(const struct run *first, size_t left, size_t *ret) {
    CLEANUP(table_release)
    struct table ranks = { .row_size = sizeof(uint64_t), .key_size = sizeof(uint64_t) };
    uint64_t end_ns = UINT64_MAX;

    for (const struct run *run = first; run < first + left; run++) {
        uint64_t rank = launch_rank(&run->entries);
        if (compare_launches(first, run) != 0 || run->extent.wall_start_ns >= end_ns ||
            table_find(&ranks, &rank))
            break;
        if (!table_upsert(&ranks, &rank))
            return -ENOMEM;
        end_ns = MIN(end_ns, run->extent.wall_end_ns);
    }
    *ret = MAX(ranks.count, 1U);
    return 0;
}

/* Sets the entries that hold for the job: those that all ranks agree on, and these three. */
static int join_entries(const struct run *ranks, size_t count, struct table *entries) {
    CLEANUP(names_release) struct names hosts = names_empty();
    const char *status = "0";
    const char *wall_s = "";
    int r = 0;

    TABLE_FOREACH(const struct pair, pair, &ranks->entries) {
        bool agreed = strcmp(pair->key, "host") != 0;
        for (size_t i = 1; agreed && i < count; i++)
            agreed = strcmp(pair->value, entry_of(&ranks[i], pair->key)) == 0;
        if (r >= 0 && agreed)
            r = pairs_set(entries, pair->key, pair->value);
    }
    for (const struct run *run = ranks; r >= 0 && run < ranks + count; run++) {
        size_t known = names_count(&hosts);
        uint64_t id = 0;
        r = names_add(&hosts, entry_of(run, "host"), &id);
        if (r >= 0 && id == known)
            r = pairs_append(entries, "host", entry_of(run, "host"));
        if (!*status || strcmp(status, "0") == 0)
            status =
                *status || strtol(entry_of(run, "exit_status"), NULL, 10) ? entry_of(run, "exit_status") : "";
        if (strtod(entry_of(run, "wall_s"), NULL) > strtod(wall_s, NULL))
            wall_s = entry_of(run, "wall_s");
    }
    if (r >= 0 && *status)
        r = pairs_set(entries, "exit_status", status);
    return r >= 0 && *wall_s ? pairs_set(entries, "wall_s", wall_s) : r;
}

static int fold_job(struct run *ranks, size_t count) {
    CLEANUP(pairs_release) struct table entries = PAIRS;
    uint64_t size = launch_size(&ranks->entries);
    uint64_t id = 0;

    qsort(ranks, count, sizeof(*ranks), by_rank);
    int r = join_entries(ranks, count, &entries);
    for (struct run *run = ranks; r >= 0 && run < ranks + count; run++) {
        r = names_add(&ranks->files, run->path, &id);
        ranks->status = MAX(ranks->status, run->status);
        ranks->simulated |= run->simulated;
        ranks->lacks_intervals |= run->lacks_intervals;
        ranks->extent.wall_start_ns = MIN(ranks->extent.wall_start_ns, run->extent.wall_start_ns);
        ranks->extent.covered_ns = MAX(ranks->extent.covered_ns, run->extent.covered_ns);
        if (run != ranks)
            free(TAKE(run->path));
    }
    pairs_release(&ranks->entries);
    ranks->entries = entries;
    entries = PAIRS;
    ranks->job = JOINED_JOB;
    run_describe_extent(ranks);
    if (count < size) {
        ranks->status = MAX(ranks->status, RUN_UNFINISHED);
        log_notice("the job of %s has files for %zu of its %" PRIu64 " ranks", ranks->path, count, size);
    }
    return r;
}

int runs_fold_jobs(struct table *runs) {
    int r = 0;

    table_sort(runs, by_launch_and_time, NULL);
    for (size_t first = 0, count = 0; r >= 0 && first < runs->count; first += count) {
        r = count_ranks(table_at(runs, first), runs->count - first, &count);
        if (r >= 0 && count > 1)
            r = fold_job(table_at(runs, first), count);
    }
    return r;
}

struct sum {
    struct frame *part;
    struct names hosts;
    struct names counters; /* of the totals so far */
    struct table processes;
};

static void sum_release(struct sum *sum) {
    frame_free(sum->part);
    names_release(&sum->hosts);
    names_release(&sum->counters);
}

static int add_totals(struct sum *sum, const struct metadata *metadata, const struct epoch *epoch,
                      struct frame *totals) {
    CLEANUP(names_release) struct names before = sum->counters;
    uint64_t covered_ns = MAX(totals->covered_ns, sum->part->covered_ns);
    size_t known = names_count(&sum->hosts);
    uint64_t host = 0;

    sum->counters = names_empty();
    if (names_add(&sum->hosts, epoch->host, &host) < 0 || counters_name(epoch, &sum->counters) < 0 ||
        frame_recount(totals, &before, &sum->counters) < 0)
        return -ENOMEM;
    /* One epoch has to serve for all, and it names one host. */
    struct share share = { 0, metadata->job, launch_rank(&metadata->entries), .leads = host == known };
    int r = join_add(totals, sum->part, &share, &sum->processes);
    totals->covered_ns = covered_ns;
    return r;
}

int job_totals(const struct run *run, struct epoch_cache *cache, const struct epoch **ret_epoch,
               struct frame *totals) {
    CLEANUP(sum_release) struct sum sum = { NULL, names_empty(), names_empty(), JOB_PROCESSES };
    struct reason why;

    frame_reset(totals, 0);
    int r = run->status == RUN_COMPLETE ? frame_new(&sum.part) : -ENODATA;
    for (uint64_t file = 1; r >= 0 && file < names_count(&run->files); file++) {
        CLEANUP(recording_freep) struct recording *recording = NULL;
        r = recording_open(names_get(&run->files, file), &recording, &why);
        if (r >= 0)
            r = recording_totals(recording, cache, ret_epoch, sum.part);
        if (r >= 0)
            r = add_totals(&sum, recording_metadata(recording), *ret_epoch, totals);
    }
    return r;
}
