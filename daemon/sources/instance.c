#include "daemon/sources/instance.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "daemon/sources/builtin/builtin.h"
#include "lib/base/suggest.h"
#include "lib/base/time.h"

#define PERIOD_MIN_NS (10 * NS_PER_MS)
#define PERIOD_MAX_NS (24 * (3600 * NS_PER_S))

static struct instance *instance_of(struct topotop_host *host) {
    return (struct instance *)host;
}

/* The first cause is the one that counts. */
PRINTF_LIKE(3, 4) static int host_fail(struct topotop_host *host, const char *key, const char *format, ...) {
    struct instance *instance = instance_of(host);
    va_list arguments;

    if (*instance->failure.text)
        return -1;
    snprintf(instance->failed_key, sizeof(instance->failed_key), "%s", key ? key : "");
    va_start(arguments, format);
    vsnprintf(instance->failure.text, sizeof(instance->failure.text), format, arguments);
    va_end(arguments);
    return -1;
}

static const char *keep(struct instance *instance, const char *text) {
    char **slot = table_append(&instance->strings, 1);
    if (slot && (*slot = strdup(text)))
        return *slot;
    host_fail(&instance->host, NULL, "out of memory");
    return "";
}

static const char *keep_or_empty(struct instance *instance, const char *text) {
    return keep(instance, text ? text : "");
}

static const char *host_setting(struct topotop_host *host, const char *key) {
    TABLE_FOREACH(const struct config_entry, entry, &instance_of(host)->settings)
        if (strcmp(entry->key, key) == 0)
            return entry->value;
    return NULL;
}

static int parse_level(struct topotop_host *host, const char *name, struct instance_metric *metric) {
    struct suggestions nearest = { .typed = name };

    metric->of_cgroups = strcasecmp(name, "cgroup") == 0;
    if (metric->of_cgroups || level_parse(name, &metric->level) >= 0)
        return 0;
    suggestions_offer(&nearest, "cgroup");
    for (hwloc_obj_type_t type = 0; type < HWLOC_OBJ_TYPE_MAX; type++)
        if (level_name(type))
            suggestions_offer(&nearest, level_name(type));
    return host_fail(host, "on", "unknown level '%s'; nearest: %s", name, suggestions_text(&nearest));
}

static int host_declare(struct topotop_host *host, const struct topotop_metric *declared) {
    struct instance *instance = instance_of(host);
    struct instance_metric metric = { .declared = *declared };

    if (instance->phase != PHASE_DESCRIBE)
        return host_fail(host, NULL, "only describe() may declare metrics");
    if (instance->metrics.count == INSTANCE_METRICS_MAX)
        return host_fail(host, NULL, "more than the limit of %d metrics", INSTANCE_METRICS_MAX);
    metric.declared.name = keep_or_empty(instance, declared->name);
    metric.declared.level = keep_or_empty(instance, declared->level);
    metric.declared.unit = keep_or_empty(instance, declared->unit);
    metric.declared.description = keep_or_empty(instance, declared->description);
    if (!plugin_name_is_valid(metric.declared.name))
        return host_fail(host, NULL,
                         "'%s' is no name for a metric: use a letter, then letters, digits, _ and -",
                         metric.declared.name);
    if (declared->kind > TOPOTOP_COUNTER || declared->across > TOPOTOP_MAX)
        return host_fail(host, NULL, "'%s' has an unknown kind or across", declared->name);
    if (parse_level(host, metric.declared.level, &metric) < 0)
        return -1;
    if (table_extend(&instance->metrics, &metric, 1) < 0)
        return host_fail(host, NULL, "out of memory");
    return (int)instance->metrics.count - 1;
}

static struct instance_metric *metric_of(struct topotop_host *host, int metric) {
    const struct table *metrics = &instance_of(host)->metrics;
    if (metric >= 0 && (size_t)metric < metrics->count)
        return table_at(metrics, (size_t)metric);
    host_fail(host, NULL, "the source uses metric %d, which it did not declare", metric);
    return NULL;
}

static void host_unsupported(struct topotop_host *host, int which, const char *reason) {
    struct instance *instance = instance_of(host);

    if (instance->phase != PHASE_FIRST_OPEN)
        return;
    TABLE_FOREACH(struct instance_metric, metric, &instance->metrics)
        if (!metric->missing && (which == TOPOTOP_ALL_METRICS || metric == metric_of(host, which)))
            metric->missing = keep(instance, reason && *reason ? reason : "this machine lacks it");
}

static const struct topotop_object *host_object(struct topotop_host *host, int which, size_t index) {
    const struct instance_metric *metric = metric_of(host, which);
    const struct objects *objects = instance_of(host)->objects;

    if (!metric || metric->of_cgroups || !objects || index >= objects->of_level[metric->level].count)
        return NULL;
    return table_at(&objects->of_level[metric->level], index);
}

static void add_value(struct topotop_host *host, int which, uint64_t anchor, const char *cgroup,
                      double value) {
    const struct instance_metric *metric = metric_of(host, which);
    struct sample *sample = &instance_of(host)->sample;

    if (!metric || !isfinite(value) || *instance_of(host)->failure.text)
        return;
    if (metric->of_cgroups != (cgroup != NULL))
        host_fail(host, NULL, "'%s' is declared for the level %s", metric->declared.name,
                  metric->declared.level);
    else if (sample_add(sample, (unsigned)which, metric->declared.kind, anchor, cgroup, value) < 0)
        host_fail(host, NULL, "out of memory");
    else if (sample->cgroups.entries.count > INSTANCE_CGROUPS_MAX)
        host_fail(host, NULL, "more than the limit of %d cgroups", INSTANCE_CGROUPS_MAX);
}

static void host_report(struct topotop_host *host, int which, const struct topotop_object *object,
                        double value) {
    if (object)
        add_value(host, which, ((const struct object *)object)->anchor, NULL, value);
}

static void host_report_cgroup(struct topotop_host *host, int which, const char *path, double value) {
    if (path && *path == '/')
        add_value(host, which, 0, path, value);
    else
        host_fail(host, NULL, "a cgroup's path starts with a slash, unlike '%s'", path ? path : "");
}

static int find_type(struct instance *instance, const struct config_section *section,
                     const struct plugins *plugins, struct reason *why) {
    const struct config_entry *entry = config_entry(section, "type");
    struct suggestions nearest = { .typed = entry ? entry->value : section->name };
    const struct table *loaded = plugins_sources(plugins);

    /* A plugin comes first, so that a later release's built-in source cannot take its name. */
    for (size_t i = 0;; i++) {
        const struct topotop_source *type =
            i < loaded->count ? table_at(loaded, i) : builtin_sources[i - loaded->count];
        if (!type)
            break;
        if (strcasecmp(type->name, nearest.typed) == 0) {
            instance->type = *type;
            return 0;
        }
        suggestions_offer(&nearest, type->name);
    }
    config_error(why, entry ? entry->origin : section->origin, "unknown type of source '%s'%s; nearest: %s",
                 nearest.typed, entry ? "" : ", and no 'type =' names another", suggestions_text(&nearest));
    return -ENOENT;
}

static int parse_enabled(const struct config_entry *entry, bool *ret, struct reason *why) {
    static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (strcasecmp(entry->value, words[i]) == 0) {
            *ret = i % 2;
            return 0;
        }
    }
    return config_error(why, entry->origin, "enabled takes yes or no, not '%s'", entry->value);
}

static int apply_entry(struct instance *instance, const struct config_entry *entry, struct reason *why) {
    struct suggestions nearest = { .typed = entry->key };

    if (strcmp(entry->key, "type") == 0)
        return 0;
    if (strcmp(entry->key, "enabled") == 0)
        return parse_enabled(entry, &instance->enabled, why);
    if (strcmp(entry->key, "period") == 0) {
        if (duration_parse(entry->value, &instance->period_ns) < 0 || instance->period_ns < PERIOD_MIN_NS ||
            instance->period_ns > PERIOD_MAX_NS)
            return config_error(why, entry->origin, "period takes a duration from 10ms to 24h, not '%s'",
                                entry->value);
        return 0;
    }
    for (const char *const *key = instance->type.keys; key && *key; key++) {
        suggestions_offer(&nearest, *key);
        if (strcmp(*key, entry->key) != 0)
            continue;
        struct config_entry copy = { .key = *key, .value = keep(instance, entry->value) };
        return table_extend(&instance->settings, &copy, 1) < 0 ? reason_set(why, -ENOMEM, "out of memory")
                                                               : 0;
    }
    suggestions_offer(&nearest, "type");
    suggestions_offer(&nearest, "enabled");
    suggestions_offer(&nearest, "period");
    return config_error(why, entry->origin, "unknown key '%s' in [source %s]; nearest: %s", entry->key,
                        instance->host.name, suggestions_text(&nearest));
}

/* Whether a call to the source failed, by its result or by what it told the host. */
static bool failed(struct instance *instance, int result) {
    if (result < 0)
        host_fail(&instance->host, NULL, "it failed without saying why");
    return *instance->failure.text;
}

int instance_new(const struct config_section *section, const struct plugins *plugins, struct instance **ret,
                 struct reason *why) {
    CLEANUP(instance_freep) struct instance *instance = malloc(sizeof(*instance));
    if (!instance)
        return reason_set(why, -ENOMEM, "out of memory");
    *instance = (struct instance){
        .host = { .setting = host_setting,
                  .fail = host_fail,
                  .declare = host_declare,
                  .unsupported = host_unsupported,
                  .object = host_object,
                  .report = host_report,
                  .report_cgroup = host_report_cgroup },
        .enabled = true,
        .settings = ARRAY_OF(struct config_entry),
        .metrics = ARRAY_OF(struct instance_metric),
        .strings = ARRAY_OF(char *),
        .sample = sample_empty(),
    };
    instance->host.name = keep(instance, section->name);

    int r = find_type(instance, section, plugins, why);
    for (size_t i = 0; r >= 0 && i < section->entries.count; i++)
        r = apply_entry(instance, table_at(&section->entries, i), why);
    if (r < 0)
        return r;
    if (failed(instance, instance->type.describe(&instance->host))) {
        const struct config_entry *entry = config_entry(section, instance->failed_key);
        return config_error(why, entry ? entry->origin : section->origin, "[source %s]: %s", section->name,
                            instance->failure.text);
    }
    instance->phase = PHASE_FIRST_OPEN;
    *ret = TAKE(instance);
    return 0;
}

void instance_set_objects(struct instance *instance, struct objects *objects) {
    if (instance->is_open && instance->type.close)
        instance->type.close(instance->state);
    instance->is_open = false;
    objects_free(instance->objects);
    instance->objects = objects;
}

void instance_free(struct instance *instance) {
    if (!instance)
        return;
    instance_set_objects(instance, NULL);
    TABLE_FOREACH(char *, text, &instance->strings)
        free(*text);
    table_release(&instance->strings);
    table_release(&instance->settings);
    table_release(&instance->metrics);
    sample_release(&instance->sample);
    free(instance);
}

bool instance_has_work(const struct instance *instance) {
    TABLE_FOREACH(const struct instance_metric, metric, &instance->metrics)
        if (!metric->missing)
            return true;
    return false;
}

static void open_source(struct instance *instance) {
    instance->state = NULL;
    int r = instance->type.open ? instance->type.open(&instance->host, &instance->state) : 0;
    instance->is_open = r >= 0;
    if (instance->is_open || !instance_has_work(instance))
        instance->phase = PHASE_RUN;
    if (instance_has_work(instance))
        failed(instance, r);
}

void instance_sample(struct instance *instance) {
    *instance->failure.text = '\0';
    sample_clear(&instance->sample);
    if (!instance->is_open)
        open_source(instance);
    if (instance->is_open && instance_has_work(instance) &&
        failed(instance, instance->type.sample(&instance->host, instance->state)))
        sample_clear(&instance->sample);
}
