#include "daemon/serve/prometheus/monitors.h"

#include <errno.h>
#include <string.h>

#include "daemon/serve/sinks.h"
#include "lib/base/suggest.h"
#include "lib/monitor/evaluator.h"

struct gauge {
    struct measure measure;
    family_ref family; /* 0 until its first value */
    bool per_cgroup;   /* chosen by cgroup_monitors */
};

struct exported_monitors {
    const struct epoch *epoch;
    struct evaluator *evaluator;
    struct filter everything;
    struct table gauges;
    struct frame *pieces; /* of an interval that a client has cut */
};

static bool can_label(struct dimension level) {
    return dimension_is_place(level) || level.kind == DIMENSION_CGROUP;
}

static int add_gauge(struct exported_monitors *exported, const struct monitor *monitor, bool per_cgroup,
                     struct reason *why) {
    struct grouping grouping = { 0 };
    struct gauge gauge = { .per_cgroup = per_cgroup };

    if (per_cgroup)
        grouping = (struct grouping){ 1, { { .kind = DIMENSION_CGROUP } } };
    else if (monitor->has_level)
        grouping = (struct grouping){ 1, { monitor->level } };
    int r = evaluator_measure(exported->evaluator, &grouping, monitor->name, &gauge.measure, why);
    if (r < 0 || gauge.measure.metric.missing || gauge.measure.mismatch)
        return r;
    return table_extend(&exported->gauges, &gauge, 1) < 0 ? reason_set(why, -ENOMEM, "out of memory") : 0;
}

static int refuse_name(const struct monitors *monitors, const struct config_entry *entry, const char *name,
                       struct reason *why) {
    struct suggestions nearest = { .typed = name };

    TABLE_FOREACH(const struct monitor, monitor, &monitors->all)
        suggestions_offer(&nearest, monitor->name);
    return config_error(why, entry->origin, "unknown monitor '%s'; nearest: %s", name,
                        suggestions_text(&nearest));
}

/* Without `exported` it only checks the names. */
static int add_listed(struct exported_monitors *exported, const struct monitors *monitors,
                      const struct config_entry *entry, bool per_cgroup, struct reason *why) {
    struct config_words words;
    int r = 0;

    for (char *name = config_first_word(&words, entry); r >= 0 && name; name = config_next_word(&words)) {
        const struct monitor *monitor = monitors_find(monitors, name);
        if (!monitor)
            return refuse_name(monitors, entry, name, why);
        if (monitor->has_level &&
            (per_cgroup ? monitor->level.kind != DIMENSION_CGROUP : !can_label(monitor->level)))
            return config_error(why, entry->origin, "%s cannot take '%s', which is on %s", entry->key, name,
                                dimension_name(monitor->level));
        r = exported ? add_gauge(exported, monitor, per_cgroup, why) : 0;
    }
    return r;
}

int exported_monitors_check(const struct prometheus_options *options, const struct monitors *monitors,
                            struct reason *why) {
    int r = add_listed(NULL, monitors, options->monitors, false, why);
    return r < 0 ? r : add_listed(NULL, monitors, options->cgroup_monitors, true, why);
}

int exported_monitors_new(const struct prometheus_options *options, const struct monitors *monitors,
                          const struct epoch *epoch, struct exported_monitors **ret, struct reason *why) {
    CLEANUP(exported_monitors_freep) struct exported_monitors *exported = malloc(sizeof(*exported));
    if (!exported)
        return reason_set(why, -ENOMEM, "out of memory");
    *exported =
        (struct exported_monitors){ epoch, .everything = filter_empty(), .gauges = ARRAY_OF(struct gauge) };
    if (frame_new(&exported->pieces) < 0 ||
        evaluator_new(monitors, epoch, epoch->interval_ns, &exported->evaluator) < 0)
        return reason_set(why, -ENOMEM, "out of memory");

    int r = add_listed(exported, monitors, options->monitors, false, why);
    TABLE_FOREACH(const struct monitor, monitor, &monitors->all)
        if (r >= 0 && !options->monitors && (!monitor->has_level || can_label(monitor->level)))
            r = add_gauge(exported, monitor, false, why);
    if (r >= 0)
        r = add_listed(exported, monitors, options->cgroup_monitors, true, why);
    if (r >= 0)
        *ret = TAKE(exported);
    return r;
}

void exported_monitors_free(struct exported_monitors *exported) {
    if (!exported)
        return;
    evaluator_free(exported->evaluator);
    filter_release(&exported->everything);
    table_release(&exported->gauges);
    frame_free(exported->pieces);
    free(exported);
}

static void label_group(struct labels *labels, const struct topology *topology, const struct query *query,
                        size_t group) {
    struct dimension level = query_grouping(query)->dimensions[0];
    struct key key = query_key(query, group, 0);
    char number[24];

    if (level.kind == DIMENSION_CGROUP) {
        labels_add_cgroup(labels, "cgroup", key.text);
    } else if (level.kind == DIMENSION_LEVEL) {
        labels_add_object(labels, topology, topology_numbered(topology, level.level, key.number));
    } else {
        snprintf(number, sizeof(number), "%u", (unsigned)key.number);
        labels_add(labels, "kind", number);
    }
}

static void put_gauge(struct gauge *gauge, const struct topology *topology, struct registry *registry) {
    const struct monitor *monitor = gauge->measure.monitor;
    const struct query *query = gauge->measure.query;
    bool grouped = query_grouping(query)->count > 0;
    char name[METRIC_NAME_MAX];
    struct labels labels;

    if (!gauge->family) {
        metric_name_make(name, gauge->per_cgroup ? "topotop_cgroup_monitor_" : "topotop_monitor_",
                         monitor->name, monitor->unit, false);
        gauge->family = registry_family(registry, name, FAMILY_GAUGE, monitor->description);
        registry_set_help(registry, gauge->family, monitor->description);
    }
    for (size_t group = 0; group < query_group_count(query); group++) {
        if (grouped && !query_group_is_object(query, group))
            continue;
        labels_clear(&labels);
        if (grouped)
            label_group(&labels, topology, query, group);
        labels_add(&labels, "monitor", monitor->name);
        registry_put(registry, gauge->family, &labels,
                     (struct sample){ .value = measure_value(&gauge->measure, group) });
    }
}

int exported_monitors_add(struct exported_monitors *exported, const struct frame *frame,
                          struct registry *registry) {
    if (exported->gauges.count == 0)
        return 0;
    int r = frame_join_pieces(exported->pieces, exported->epoch, &frame);
    if (r == 0) {
        TABLE_FOREACH(const struct gauge, gauge, &exported->gauges)
            registry_carry(registry, gauge->family);
        return 0;
    }
    if (r >= 0)
        r = evaluator_sample(exported->evaluator, frame, &exported->everything);
    TABLE_FOREACH(struct gauge, gauge, &exported->gauges)
        if (r >= 0)
            put_gauge(gauge, exported->epoch->topology, registry);
    frame_reset(exported->pieces, exported->epoch->counter_count);
    return r;
}
