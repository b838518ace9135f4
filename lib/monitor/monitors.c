#include "lib/monitor/monitors.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/include/topotop/plugin.h"
#include "lib/monitor/levels.h"
#include "lib/monitor/tokens.h"

static int read_place(struct monitor *monitor, const struct config_entry *on, struct reason *why) {
    char text[CONFIG_LINE_MAX + 1];
    char *number = text;
    struct reason cause;

    if (strpbrk(on->value, "#;"))
        return config_error(why, on->origin, "a comment takes a line of its own");
    snprintf(text, sizeof(text), "%s", on->value);
    if (monitor_level_parse(text_trim(strsep(&number, ":")), &monitor->level, &cause) < 0)
        return config_error(why, on->origin, "%s", cause.text);
    if (number &&
        (monitor->level.kind != DIMENSION_LEVEL || text_to_u64(number, UINT32_MAX, &monitor->object) < 0))
        return config_error(why, on->origin, "'%s' is not one object of the topology, such as l3:1",
                            on->value);
    monitor->placed = monitor->has_level = true;
    return 0;
}

static int read_range(struct monitor *monitor, const struct config_entry *range, struct reason *why) {
    char *first_end = NULL;
    char *end = NULL;

    monitor->calm = strtod(range->value, &first_end);
    const char *second = first_end + strspn(first_end, " \t,");
    monitor->hot = strtod(second, &end);
    monitor->has_range = first_end > range->value && second > first_end && end > second && *end == '\0' &&
                         isfinite(monitor->hot - monitor->calm) && monitor->hot != monitor->calm;
    return monitor->has_range
               ? 0
               : config_error(why, range->origin,
                              "range takes two different numbers, the calm end first, not '%s'",
                              range->value);
}

static int read_monitor(struct forest *forest, const struct config_section *section, struct monitor *monitor,
                        struct reason *why) {
    const struct config_entry *value = config_entry(section, "value");
    const struct config_entry *on = config_entry(section, "on");
    const struct config_entry *range = config_entry(section, "range");
    const char *unit = config_value(section, "unit");
    const char *description = config_value(section, "description");
    struct reason cause;

    if (!token_is_plain_name(section->name))
        return config_error(
            why, section->origin,
            "'%s' cannot name a monitor: start with a letter, then use letters, digits, _ and -",
            section->name);
    if (!value || !*value->value)
        return config_error(why, value ? value->origin : section->origin, "the monitor %s needs a value",
                            section->name);
    *monitor = (struct monitor){ .section = section,
                                 .name = section->name,
                                 .unit = unit ? unit : "",
                                 .description = description ? description : value->value,
                                 .origin = value->origin,
                                 .first_node = (node_ref)forest->nodes.count,
                                 .object = EVERY_OBJECT };
    if ((on && *on->value && read_place(monitor, on, why) < 0) ||
        (range && *range->value && read_range(monitor, range, why) < 0))
        return -EINVAL;
    if (expression_parse(forest, value->value, &monitor->root, &cause) < 0)
        return config_error(why, value->origin, "%s", cause.text);
    return 0;
}

static int add_plugin_functions(struct forest *forest, const struct table *functions, struct reason *why) {
    TABLE_FOREACH(const struct topotop_function, offered, functions) {
        struct function function = { offered->name, 1, FUNCTION_ACROSS, .of_array = offered->compute };
        if (function_find_pointwise(offered->name) || function_find_statistic(offered->name))
            return reason_set(why, -EINVAL, "a plugin's function %s() has the name of a built-in one",
                              offered->name);
        if (table_extend(&forest->plugin_functions, &function, 1) < 0)
            return reason_set(why, -ENOMEM, "out of memory");
    }
    return 0;
}

int monitors_new(const struct config *config, const struct table *functions, struct monitors **ret,
                 struct reason *why) {
    CLEANUP(monitors_freep) struct monitors *monitors = malloc(sizeof(*monitors));
    if (!monitors)
        return reason_set(why, -ENOMEM, "out of memory");
    *monitors = (struct monitors){ config, forest_empty(), ARRAY_OF(struct monitor), ARRAY_OF(size_t) };

    int r = functions ? add_plugin_functions(&monitors->forest, functions, why) : 0;
    TABLE_FOREACH(const struct config_section, section, &config->sections) {
        if (r >= 0 && table_extend(&monitors->of_section, &monitors->all.count, 1) < 0)
            r = reason_set(why, -ENOMEM, "out of memory");
        if (r < 0 || section->kind != SECTION_MONITOR)
            continue;
        struct monitor *monitor = table_append(&monitors->all, 1);
        r = monitor ? read_monitor(&monitors->forest, section, monitor, why)
                    : reason_set(why, -ENOMEM, "out of memory");
    }
    if (r >= 0)
        r = monitors_check_levels(monitors, why);
    if (r >= 0)
        *ret = TAKE(monitors);
    return r;
}

int monitors_add_expression(struct monitors *monitors, const struct config_section *section,
                            struct config_origin origin, const char *text, size_t *ret, struct reason *why) {
    struct monitor monitor = { .section = section,
                               .name = section->name,
                               .unit = "",
                               .description = "",
                               .origin = origin,
                               .first_node = (node_ref)monitors->forest.nodes.count,
                               .object = EVERY_OBJECT };
    struct reason cause;

    if (expression_parse(&monitors->forest, text, &monitor.root, &cause) < 0)
        return config_error(why, origin, "%s", cause.text);
    *ret = monitors->all.count;
    return table_extend(&monitors->all, &monitor, 1) < 0 ? reason_set(why, -ENOMEM, "out of memory") : 0;
}

void monitors_free(struct monitors *monitors) {
    if (!monitors)
        return;
    forest_release(&monitors->forest);
    table_release(&monitors->all);
    table_release(&monitors->of_section);
    free(monitors);
}

const struct monitor *monitors_find(const struct monitors *monitors, const char *name) {
    const struct config_section *section = config_find(monitors->config, SECTION_MONITOR, name);
    if (!section)
        return NULL;
    const size_t *position =
        table_at(&monitors->of_section, table_position(&monitors->config->sections, section));
    return table_at(&monitors->all, *position);
}
