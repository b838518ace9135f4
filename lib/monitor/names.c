/* The names in expressions that are not monitors: metrics, readings and events. */
#include <errno.h>
#include <string.h>

#include "lib/events/known.h"
#include "lib/events/preset.h"
#include "lib/monitor/monitors.h"
#include "lib/query/metric.h"

static bool is_event(const struct monitors *monitors, const char *name, struct suggestions *nearest) {
    return preset_find(monitors->config, name) || event_name_is_known(name, nearest);
}

/* NULL for a node that is no name. */
static const char *name_at(const struct monitors *monitors, node_ref position) {
    const struct node *node = forest_node(&monitors->forest, position);
    return node->kind == NODE_NAME ? names_get(&monitors->forest.names, node->name) : NULL;
}

static int add_events(const struct monitors *monitors, const char *name, bool *visited,
                      struct names *events) {
    const struct monitor *monitor = monitors_find(monitors, name);
    uint64_t id = 0;

    if (!monitor)
        return !metric_is_built_in(name) && is_event(monitors, name, NULL) ? names_add(events, name, &id) : 0;
    if (visited[table_position(&monitors->all, monitor)])
        return 0;
    visited[table_position(&monitors->all, monitor)] = true;
    for (node_ref node = monitor->first_node; node <= monitor->root; node++)
        if (name_at(monitors, node) && add_events(monitors, name_at(monitors, node), visited, events) < 0)
            return -ENOMEM;
    return 0;
}

int monitors_add_events(const struct monitors *monitors, const char *name, struct names *events) {
    AUTO_FREE bool *visited = calloc(monitors->all.count + 1, sizeof(*visited));
    int r = !visited ? -ENOMEM : name ? add_events(monitors, name, visited, events) : 0;

    TABLE_FOREACH(const struct monitor, monitor, &monitors->all)
        for (node_ref node = monitor->first_node;
             !name && !monitor->section->shipped && node <= monitor->root; node++)
            if (r >= 0 && name_at(monitors, node))
                r = add_events(monitors, name_at(monitors, node), visited, events);
    TABLE_FOREACH(const struct config_section, section, &monitors->config->sections)
        if (r >= 0 && !name && section->kind == SECTION_SIGNAL && !section->shipped)
            r = add_events(monitors, section->name, visited, events);
    return r;
}

int monitors_check_name(const struct monitors *monitors, const struct epoch *epoch, const char *name,
                        struct reason *why) {
    struct suggestions nearest = { .typed = name };
    struct metric metric;
    char head[SUGGEST_NAME_SIZE];

    if (monitors_find(monitors, name) || metric_find(epoch, name, &metric, why) >= 0 ||
        is_event(monitors, name, NULL))
        return 0;
    for (size_t i = 0; i < metric_count(epoch); i++)
        suggestions_offer(&nearest, metric_at(epoch, i).name);
    TABLE_FOREACH(const struct monitor, monitor, &monitors->all)
        if (monitor->section->kind == SECTION_MONITOR)
            suggestions_offer(&nearest, monitor->name);
    presets_offer(monitors->config, &nearest);
    (void)event_name_is_known(name, &nearest);

    snprintf(head, sizeof(head), "%.*s", (int)strcspn(name, "-"), name);
    bool subtracts = strchr(name, '-') && (monitors_find(monitors, head) || metric_is_built_in(head) ||
                                           epoch_find_series(epoch, head));
    return reason_set(why, -ENOENT, "unknown metric '%s'; %snearest: %s", name,
                      subtracts ? "subtraction takes spaces around the -; " : "", suggestions_text(&nearest));
}

int monitors_check_names(const struct monitors *monitors, const struct epoch *epoch, struct reason *why) {
    struct reason cause;

    TABLE_FOREACH(const struct monitor, monitor, &monitors->all)
        for (node_ref node = monitor->first_node; !monitor->section->inherited && node <= monitor->root;
             node++)
            if (name_at(monitors, node) &&
                monitors_check_name(monitors, epoch, name_at(monitors, node), &cause) < 0)
                return config_error(why, monitor->origin, "%s", cause.text);
    TABLE_FOREACH(const struct config_section, section, &monitors->config->sections)
        if (section->kind == SECTION_SIGNAL && !section->inherited &&
            monitors_check_name(monitors, epoch, section->name, &cause) < 0)
            return config_error(why, section->origin, "%s", cause.text);
    return 0;
}
