#include "lib/store/recording.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>

static struct pair *find_pair(const struct table *pairs, const char *key) {
    TABLE_FOREACH(struct pair, pair, pairs)
        if (strcmp(pair->key, key) == 0)
            return pair;
    return NULL;
}

int pairs_set(struct table *pairs, const char *key, const char *value) {
    struct pair *pair = find_pair(pairs, key);
    if (!pair && pairs->count == PAIRS_MAX)
        return -E2BIG;

    AUTO_FREE char *key_copy = strdup(key);
    AUTO_FREE char *value_copy = strdup(value);
    if (!key_copy || !value_copy)
        return -ENOMEM;
    if (!pair)
        pair = table_append(pairs, 1);
    if (!pair)
        return -ENOMEM;
    free(pair->key);
    free(pair->value);
    *pair = (struct pair){ TAKE(key_copy), TAKE(value_copy) };
    return 0;
}

int pairs_setf(struct table *pairs, const char *key, const char *format, ...) {
    char *value = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&value, format, arguments);
    va_end(arguments);
    if (length < 0)
        return -ENOMEM;
    int r = pairs_set(pairs, key, value);
    free(value);
    return r;
}

int pairs_append(struct table *pairs, const char *key, const char *word) {
    const char *earlier = pairs_get(pairs, key);
    return earlier && *earlier ? pairs_setf(pairs, key, "%s %s", earlier, word) : pairs_set(pairs, key, word);
}

int pairs_set_all(struct table *pairs, const struct table *from) {
    int r = 0;
    TABLE_FOREACH(const struct pair, pair, from)
        if (r >= 0)
            r = pairs_set(pairs, pair->key, pair->value);
    return r;
}

const char *pairs_get(const struct table *pairs, const char *key) {
    const struct pair *pair = find_pair(pairs, key);
    return pair ? pair->value : NULL;
}

void pairs_release(struct table *pairs) {
    TABLE_FOREACH(struct pair, pair, pairs) {
        free(pair->key);
        free(pair->value);
    }
    table_release(pairs);
}

void metadata_release(struct metadata *metadata) {
    pairs_release(&metadata->entries);
    pairs_release(&metadata->tags);
    pairs_release(&metadata->users);
    free(metadata->monitors);
    *metadata = METADATA_EMPTY;
}

static int describe_events(struct table *entries, const struct epoch *epoch) {
    int r = 0;

    TABLE_FOREACH(const struct series, series, &epoch->series)
        if (r >= 0 && *series->event && !*series->missing)
            r = pairs_append(entries, "events", series->name);
    return r;
}

static const char *info_of(const struct topology *topology, hwloc_obj_type_t type, const char *name) {
    return topology_count(topology, type)
               ? hwloc_obj_get_info_by_name(topology_object(topology, type, 0), name)
               : NULL;
}

int metadata_describe_epoch(struct metadata *metadata, const struct epoch *epoch) {
    char cpus[16];
    const char *const facts[][2] = {
        { "host", epoch->host },
        { "kernel", info_of(epoch->topology, HWLOC_OBJ_MACHINE, "OSRelease") },
        { "cpu", info_of(epoch->topology, HWLOC_OBJ_PACKAGE, "CPUModel") },
        { "cpus", cpus },
        { "collector", collector_name(epoch->collector) },
        { "events", "" },
    };
    int r = 0;

    (void)snprintf(cpus, sizeof(cpus), "%u", topology_count(epoch->topology, HWLOC_OBJ_PU));
    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(facts); i++)
        if (facts[i][1])
            r = pairs_set(&metadata->entries, facts[i][0], facts[i][1]);
    return r < 0 ? r : describe_events(&metadata->entries, epoch);
}

void extent_add(struct extent *extent, const struct frame *frame) {
    if (extent->frames++ == 0) {
        extent->start_ns = frame->start_ns;
        extent->wall_start_ns = frame->wall_start_ns;
    }
    extent->end_ns = MAX(extent->end_ns, frame->end_ns);
    extent->wall_end_ns = MAX(extent->wall_end_ns, frame_wall_end_ns(frame));
    extent->covered_ns += frame->covered_ns;
}
