#include "tui/export/export.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "lib/base/time.h"

enum {
    NOTES_MAX = 24
};

void export_note(struct export *export, const char *format, ...) {
    char text[512];
    uint64_t id = 0;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    if (names_find(&export->notes, text, &id))
        return;
    log_notice("%s", text);
    (void)names_add(&export->notes,
                    export->notes.entries.count < NOTES_MAX ? text : "further notes went to stderr only",
                    &id);
}

void export_note_health(struct export *export, const uint64_t health[HEALTH_COUNT]) {
    if (health[HEALTH_DROPPED_FRAMES])
        export_note(export, "%" PRIu64 " intervals are missing from the recording",
                    health[HEALTH_DROPPED_FRAMES]);
    if (health[HEALTH_MERGED_ROWS] || health[HEALTH_UNTRACKED_SWITCHES])
        export_note(export, "the collector's tables were full, so some threads were counted together");
    if (health[HEALTH_LOST_REGIONS])
        export_note(export, "some regions were left out, being too many or too deep");
    if (health[HEALTH_COUNTER_ERRORS])
        export_note(export, "%" PRIu64 " counter reads failed", health[HEALTH_COUNTER_ERRORS]);
}

static bool tells_apart(const struct thread_row *thread, const void *context) {
    const struct export *export = context;

    return (export->filter.pids.count > 0 || evaluator_tells_threads_apart(export->readout.probe)) &&
           filter_takes_thread(&export->filter, thread);
}

int export_merge(const struct export *export, struct frame *into, const struct frame *from) {
    int r = frame_merge_coarsely(into, from, tells_apart, export);
    if (r == -EPROTO)
        return log_error(r,
                         "the events change within the recording; export each part with --since and --until");
    return r < 0 ? log_errno(r, "cannot add up the frames") : 0;
}

static void put_names(FILE *stream, const char *option, const struct names *names) {
    for (uint64_t id = 1; id < names_count(names); id++)
        fprintf(stream, " --%s %s", option, names_get(names, id));
}

static void put_numbers(FILE *stream, const char *option, const struct table *numbers) {
    TABLE_FOREACH(const uint64_t, number, numbers)
        fprintf(stream, " --%s %" PRIu64, option, *number);
}

static void put_cpus(FILE *stream, const struct cpulist *cpus) {
    const char *separator = " --cpu ";

    CPULIST_FOREACH(cpu, cpus) {
        bool opens = cpu == 0 || !cpulist_has(cpus, cpu - 1);
        if (opens || !cpulist_has(cpus, cpu + 1))
            fprintf(stream, "%s%u", opens ? separator : "-", cpu);
        separator = ",";
    }
}

static int describe_filter(const struct filter *filter, struct table *about) {
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);

    if (!stream)
        return -ENOMEM;
    if (filter->job)
        fputs(" the recorded command", stream);
    put_names(stream, "cgroup", &filter->cgroups);
    put_names(stream, "unit", &filter->units);
    put_numbers(stream, "pid", &filter->pids);
    put_numbers(stream, "user", &filter->uids);
    put_cpus(stream, &filter->cpus);
    if (fclose(stream) != 0)
        return -ENOMEM;
    return size ? pairs_set(about, "only", text + 1) : 0;
}

static int describe_start(uint64_t wall_ns, struct table *about) {
    time_t seconds = (time_t)(wall_ns / NS_PER_S);
    struct tm utc;
    char text[32];

    gmtime_r(&seconds, &utc);
    strftime(text, sizeof(text), "%F %T", &utc);
    return pairs_setf(about, "start", "%s.%03" PRIu64 " UTC", text, wall_ns % NS_PER_S / NS_PER_MS);
}

int export_describe(struct export *export) {
    static const char *const keys[] = { "host", "cpu", "kernel", "command", "filter" };

    int r = describe_start(export->extent.wall_start_ns, &export->about);
    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(keys); i++) {
        const char *value = pairs_get(&export->metadata->entries, keys[i]);
        r = value && *value ? pairs_set(&export->about, keys[i], value) : 0;
    }
    if (r >= 0)
        r = describe_filter(&export->filter, &export->about);
    TABLE_FOREACH(const struct pair, tag, &export->metadata->tags) {
        char key[LABEL_SIZE];
        snprintf(key, sizeof(key), "tag %s", tag->key);
        if (r >= 0 && export->about.count < PAIRS_MAX)
            r = pairs_set(&export->about, key, tag->value);
    }
    return r < 0 ? log_errno(r, "cannot describe the recording") : 0;
}
