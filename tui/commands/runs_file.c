#include "tui/commands/runs_file.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "lib/base/time.h"

static const char *const own_keys[] = { "file", "status", "start", "seconds", "simulated" };

const char *run_status_name(enum run_status status) {
    static const char *const names[] = { "complete", "unfinished", "damaged" };
    return names[status];
}

void run_describe_extent(struct run *run) {
    time_t start = (time_t)(run->extent.wall_start_ns / NS_PER_S);
    struct tm local = { 0 };

    if (run->extent.frames == 0)
        return;
    localtime_r(&start, &local);
    strftime(run->start, sizeof(run->start), "%F %T", &local);
    snprintf(run->seconds, sizeof(run->seconds), "%.3f", ns_to_seconds(run->extent.covered_ns));
}

int run_read(struct recording *recording, const char *path, struct run *ret, struct reason *why) {
    const struct metadata *metadata = recording_metadata(recording);
    const struct summary *summary = NULL;

    *ret = (struct run){ .path = strdup(path),
                         .files = names_empty(),
                         .simulated = metadata->simulated,
                         .job = metadata->job,
                         .tags = PAIRS,
                         .entries = PAIRS };
    int r = ret->path ? recording_extent(recording, &ret->extent) : -ENOMEM;
    if (r >= 0)
        r = pairs_set_all(&ret->tags, &metadata->tags);
    if (r >= 0)
        r = pairs_set_all(&ret->entries, &metadata->entries);
    if (r >= 0 && recording_summary(recording, &summary) >= 0)
        r = pairs_set_all(&ret->entries, &summary->entries);
    if (r < 0)
        return reason_set(why, r, "cannot read %s: %s", path, recording_strerror(r));
    run_describe_extent(ret);
    ret->lacks_intervals = pairs_get(&ret->entries, INCOMPLETE_KEY);
    if (metadata->entries.count == 0) {
        ret->status = RUN_DAMAGED;
        log_notice("%s is damaged: its tags and metadata are lost", path);
    } else if (!summary) {
        ret->status = RUN_UNFINISHED;
        log_notice("%s is unfinished: it is still being recorded, or was cut off", path);
    }
    return 0;
}

void run_release(struct run *run) {
    free(run->path);
    names_release(&run->files);
    pairs_release(&run->tags);
    pairs_release(&run->entries);
}

bool run_is_whole_job(const struct run *run) {
    return run->job && run->status == RUN_COMPLETE && !run->lacks_intervals;
}

static const char *find_pair(const struct table *pairs, const char *key) {
    const char *value = pairs_get(pairs, key);

    TABLE_FOREACH(const struct pair, pair, pairs)
        if (!value && strcasecmp(pair->key, key) == 0)
            value = pair->value;
    return value;
}

const char *run_text(const struct run *run, const char *key) {
    const char *const own[ARRAY_SIZE(own_keys)] = { run->path, run_status_name(run->status), run->start,
                                                    run->seconds, run->simulated ? "yes" : "no" };

    for (size_t i = 0; i < ARRAY_SIZE(own_keys); i++)
        if (strcasecmp(key, own_keys[i]) == 0)
            return *own[i] ? own[i] : NULL;
    const char *value = find_pair(&run->tags, key);
    if (!value && strncasecmp(key, TAG_PREFIX, strlen(TAG_PREFIX)) == 0)
        value = find_pair(&run->tags, key + strlen(TAG_PREFIX));
    return value ? value : find_pair(&run->entries, key);
}

bool run_key_is_taken(const struct run *run, const char *key) {
    for (size_t i = 0; i < ARRAY_SIZE(own_keys); i++)
        if (strcasecmp(key, own_keys[i]) == 0)
            return true;
    return find_pair(&run->entries, key);
}
