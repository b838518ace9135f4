#include "daemon/sources/sources.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/serve/journal.h"
#include "daemon/sources/readings.h"
#include "lib/base/time.h"
#include "lib/query/metric.h"

enum {
    SOURCES_MAX = 256
};

/* How long a frame that has ended waits for the sources that were quick the last time. */
#define PATIENCE_NS (25 * NS_PER_MS)
#define LOG_GAP_NS (60 * NS_PER_S)

struct running {
    struct sampler *sampler;
    size_t first_series;
    bool settled; /* the epoch has what the source found unsupported */
    bool idle;    /* that was everything */
    bool failing;
    uint64_t told_ns;
};

struct sources {
    struct epoch *epoch;
    uint64_t objects_epoch; /* the id for which the samplers' objects hold */
    struct cpulist isolated;
    bool may_log;
    uint64_t patience_ns;
    struct table running;
};

static int add_notice(struct epoch *epoch, const char *text) {
    AUTO_FREE char *joined = NULL;
    if (asprintf(&joined, "%s%s%s", epoch->notice, *epoch->notice ? "; " : "", text) < 0)
        return -ENOMEM;
    return epoch_set_text(&epoch->notice, joined);
}

static int add_series(struct epoch *epoch, const struct instance *instance, struct instance_metric *metric,
                      struct config_origin origin, struct reason *why) {
    static const enum series_across across[] = {
        [TOPOTOP_SUM] = ACROSS_SUM, [TOPOTOP_MEAN] = ACROSS_MEAN, [TOPOTOP_MAX] = ACROSS_MAX
    };
    struct reason missing = { "" };
    struct metric taken;

    if (metric_find(epoch, metric->declared.name, &taken, why) >= 0)
        return config_error(why, origin, "[source %s]: there already is a metric '%s'", instance->host.name,
                            taken.name);
    if (!instance->enabled)
        reason_set(&missing, 0, "[source %s] is turned off", instance->host.name);
    else if (epoch->topology && !metric->of_cgroups && topology_count(epoch->topology, metric->level) == 0)
        reason_set(&missing, 0, "this machine has no %s", level_name(metric->level));
    if (*missing.text)
        metric->missing = "";

    /* Never per_cgroup: a cgroup that a source leaves out is unknown, not 0. */
    struct series series = {
        .name = metric->declared.name,
        .unit = metric->declared.unit,
        .description = metric->declared.description,
        .missing = missing.text,
        .source = instance->enabled ? instance->host.name : "",
        .kind = metric->declared.kind == TOPOTOP_COUNTER ? SERIES_DELTA : SERIES_GAUGE,
        .across = across[metric->declared.across],
    };
    return epoch_add_series(epoch, &series) < 0 ? reason_set(why, -ENOMEM, "out of memory") : 0;
}

/* Takes the instance over. */
static int start(struct sources *sources, struct instance *instance, struct reason *why) {
    struct running *running = table_append(&sources->running, 1);
    if (!running) {
        instance_free(instance);
        return reason_set(why, -ENOMEM, "out of memory");
    }
    running->first_series = sources->epoch->series.count - instance->metrics.count;
    int r = sampler_new(instance, sources->patience_ns, &sources->isolated, &running->sampler);
    if (r >= 0)
        return 0;
    table_truncate(&sources->running, sources->running.count - 1);
    return reason_set(why, -EIO, "cannot start a thread for a source: %s", strerror(-r));
}

static int add_section(const struct config_section *section, const struct plugins *plugins,
                       struct epoch *epoch, struct sources *sources, struct reason *why) {
    CLEANUP(instance_freep) struct instance *instance = NULL;

    int r = instance_new(section, plugins, &instance, why);
    if (r == -ENOENT && plugins_skipped(plugins)) {
        reason_set(why, 0, "[source %s] is left out: %s", section->name, plugins_skipped(plugins));
        return add_notice(epoch, why->text) < 0 ? reason_set(why, -ENOMEM, "out of memory") : 0;
    }
    if (r < 0)
        return r == -ENOENT ? -EINVAL : r;
    TABLE_FOREACH(struct instance_metric, metric, &instance->metrics) {
        r = add_series(epoch, instance, metric, section->origin, why);
        if (r < 0)
            return r;
    }
    return sources && instance_has_work(instance) ? start(sources, TAKE(instance), why) : 0;
}

/* Without `sources`, nothing is started. */
static int add_sections(const struct config *config, const struct plugins *plugins, struct epoch *epoch,
                        struct sources *sources, struct reason *why) {
    size_t count = 0;

    TABLE_FOREACH(const struct config_section, section, &config->sections) {
        if (section->kind != SECTION_SOURCE)
            continue;
        if (++count > SOURCES_MAX)
            return config_error(why, section->origin, "more than the limit of %d sources", SOURCES_MAX);
        int r = add_section(section, plugins, epoch, sources, why);
        if (r < 0)
            return r;
    }
    return 0;
}

int sources_describe(const struct config *config, const struct plugins *plugins, struct epoch *epoch,
                     struct reason *why) {
    return add_sections(config, plugins, epoch, NULL, why);
}

static int hand_out_objects(struct sources *sources) {
    TABLE_FOREACH(struct running, running, &sources->running) {
        uint64_t levels = 0;
        TABLE_FOREACH(const struct instance_metric, metric, &running->sampler->instance->metrics)
            levels |= metric->of_cgroups ? 0 : UINT64_C(1) << metric->level;
        struct objects *objects = objects_new(sources->epoch->topology, levels, &sources->isolated);
        if (!objects)
            return -ENOMEM;
        sampler_set_objects(running->sampler, objects);
    }
    sources->objects_epoch = sources->epoch->id;
    return 0;
}

int sources_new(const struct config *config, const struct plugins *plugins, struct epoch *epoch,
                const char *sysfs, bool may_log, struct sources **ret, struct reason *why) {
    static const char *const isolating[] = { "isolated", "nohz_full" };
    CLEANUP(sources_freep) struct sources *sources = calloc(1, sizeof(*sources));

    if (!sources)
        return reason_set(why, -ENOMEM, "out of memory");
    sources->epoch = epoch;
    sources->may_log = may_log;
    sources->patience_ns = MIN(PATIENCE_NS, epoch->interval_ns / 4);
    sources->running = ARRAY_OF(struct running);
    for (size_t i = 0; i < ARRAY_SIZE(isolating); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s/devices/system/cpu/%s", sysfs, isolating[i]);
        (void)cpulist_read(&sources->isolated, path);
    }
    int r = add_sections(config, plugins, epoch, sources, why);
    if (r < 0)
        return r;
    if (hand_out_objects(sources) < 0)
        return reason_set(why, -ENOMEM, "out of memory");
    *ret = TAKE(sources);
    return 0;
}

void sources_free(struct sources *sources) {
    if (!sources)
        return;
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + 4 * PATIENCE_NS;
    TABLE_FOREACH(struct running, running, &sources->running)
        sampler_stop(running->sampler);
    TABLE_FOREACH(struct running, running, &sources->running)
        sampler_free(running->sampler, deadline_ns);
    table_release(&sources->running);
    free(sources);
}

static int settle(struct epoch *epoch, struct running *running) {
    const struct instance *instance = running->sampler->instance;
    size_t series = running->first_series;

    running->settled = true;
    running->idle = !instance_has_work(instance);
    TABLE_FOREACH(const struct instance_metric, metric, &instance->metrics) {
        if (metric->missing && *metric->missing) {
            if (epoch_set_missing(epoch, series, metric->missing) < 0)
                return -ENOMEM;
            epoch->id++;
        }
        series++;
    }
    return 0;
}

static int tell_of_failure(struct sources *sources, struct running *running, const char *cause,
                           uint64_t now_ns) {
    const char *name = running->sampler->instance->host.name;
    bool failing = *cause;
    struct reason line;

    if (failing == running->failing ||
        (running->told_ns && (!sources->may_log || now_ns < running->told_ns + LOG_GAP_NS)))
        return 0;
    running->failing = failing;
    running->told_ns = now_ns;
    reason_set(&line, 0, "[source %s] %s%s", name, failing ? "failed: " : "works again", cause);
    if (sources->may_log) {
        journal_change(failing ? LOG_WARNING : LOG_NOTICE, "source",
                       JOURNAL_FIELDS("STATE", failing ? "begin" : "end", "SUBJECT", name), "%s", line.text);
        return 0;
    }
    sources->epoch->id++;
    return add_notice(sources->epoch, line.text);
}

static int collect_one(struct sources *sources, struct running *running, const struct cpulist *online,
                       struct frame *frame, uint64_t deadline_ns) {
    struct sampler *sampler = running->sampler;

    struct closing closing = sampler_lock(sampler, frame, deadline_ns);
    int r = sampler->settled && !running->settled ? settle(sources->epoch, running) : 0;
    if (r >= 0)
        r = readings_post(sampler, sources->epoch, running->first_series, closing, online, frame);
    /* A shared daemon opens its log after the baseline frame. */
    if (r >= 0 && (frame->sequence > 0 || !sources->may_log))
        r = tell_of_failure(sources, running, sampler->failure.text, frame->end_ns);
    ledger_next_frame(&sampler->ledger, closing);
    sampler_unlock(sampler);
    return r;
}

int sources_collect(struct sources *sources, const struct cpulist *online, struct frame *frame) {
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + sources->patience_ns;
    int r = sources->objects_epoch == sources->epoch->id ? 0 : hand_out_objects(sources);

    TABLE_FOREACH(struct running, running, &sources->running)
        if (!running->idle)
            sampler_ask(running->sampler);
    TABLE_FOREACH(struct running, running, &sources->running)
        if (r >= 0 && !running->idle)
            r = collect_one(sources, running, online, frame, deadline_ns);
    sources->objects_epoch = frame->epoch = sources->epoch->id;
    return r;
}
