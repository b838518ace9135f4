#include "daemon/serve/journal_plan.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "daemon/serve/journal_entry.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

#define EVERY_MIN_NS (10 * NS_PER_MS)
#define DAY_NS (86400 * NS_PER_S)

enum {
    TOP_OF_TASKS = 20
};

/* The quality's field has the longest name that is made from a metric's. */
static bool quality_field(const char *metric, char out[JOURNAL_NAME_MAX + 1]) {
    char name[JOURNAL_NAME_MAX + 1];

    (void)snprintf(name, sizeof(name), "QUALITY_%s", metric);
    return journal_field_name(name, out);
}

static int add_metric(struct log_plan *plan, const char *name, struct config_origin origin,
                      struct reason *why) {
    char field[JOURNAL_NAME_MAX + 1];
    char earlier_field[JOURNAL_NAME_MAX + 1];
    uint64_t id = 0;

    if (!quality_field(name, field))
        return config_error(why, origin, "'%s' is too long for a field's name; wrap it in a monitor", name);
    for (id = 1; id < names_count(&plan->metrics); id++) {
        const char *earlier = names_get(&plan->metrics, id);
        if (strcasecmp(earlier, name) == 0)
            return 0;
        if (quality_field(earlier, earlier_field) && strcmp(field, earlier_field) == 0)
            return config_error(why, origin, "'%s' and '%s' would share a field; wrap one in a monitor",
                                earlier, name);
    }
    if (id > LOG_METRICS_MAX)
        return config_error(why, origin, "more than the limit of %d metrics", LOG_METRICS_MAX);
    return names_add(&plan->metrics, name, &id) < 0 ? reason_set(why, -ENOMEM, "out of memory") : 0;
}

static int parse_metrics(struct log_plan *plan, const struct config_entry *entry, struct reason *why) {
    struct config_words words;
    int r = 0;

    for (char *word = config_first_word(&words, entry); r >= 0 && word; word = config_next_word(&words))
        r = add_metric(plan, word, entry->origin, why);
    return r;
}

static bool parse_threshold(char *text, double *ret) {
    char *end = NULL;
    uint64_t ns = 0;

    *ret = strtod(text, &end);
    if (end == text || !isfinite(*ret))
        return false;
    if (strcmp(text_trim(end), "%") == 0)
        *ret /= 100;
    else if (*end && duration_parse(text, &ns) < 0)
        return false;
    else if (*end)
        *ret = ns_to_seconds(ns);
    return true;
}

static unsigned parse_relations(const char *text, size_t length) {
    static const char *const signs[] = {
        [RELATION_BELOW] = "<",
        [RELATION_EQUAL] = "==",
        [RELATION_ABOVE] = ">",
        [RELATION_BELOW | RELATION_EQUAL] = "<=",
        [RELATION_ABOVE | RELATION_EQUAL] = ">=",
        [RELATION_BELOW | RELATION_ABOVE] = "!=",
    };

    for (unsigned relations = 1; relations < ARRAY_SIZE(signs); relations++)
        if (strlen(signs[relations]) == length && text_starts_with(text, signs[relations]))
            return relations;
    return 0;
}

static int parse_when(struct log_plan *plan, const struct config_entry *entry, struct reason *why) {
    static const char sign_letters[] = "<>=!";
    char text[CONFIG_LINE_MAX + 1];

    (void)snprintf(text, sizeof(text), "%s", entry->value);
    char *sign = text + strcspn(text, sign_letters);
    size_t length = strspn(sign, sign_letters);
    plan->relations = length ? parse_relations(sign, length) : RELATION_BELOW | RELATION_ABOVE;
    bool is_valid = plan->relations && (!length || parse_threshold(sign + length, &plan->threshold));
    *sign = '\0';
    const char *name = text_trim(text);
    if (!is_valid || !*name || strpbrk(name, " \t("))
        return config_error(why, entry->origin,
                            "when takes a name, alone or compared with a number, as in 'busy > 90%%'; put a "
                            "longer expression in a [monitor]");
    return add_metric(plan, name, entry->origin, why);
}

static int parse_by(struct log_plan *plan, const struct config_entry *entry, struct reason *why) {
    struct config_words words;
    struct reason cause;

    for (char *word = config_first_word(&words, entry); word; word = config_next_word(&words))
        if (grouping_parse(&plan->grouping, word, &cause) < 0)
            return config_error(why, entry->origin, "%s", cause.text);
    return 0;
}

static int parse_priority(struct log_plan *plan, const struct config_entry *entry, struct reason *why) {
    static const char *const names[] = {
        [LOG_CRIT] = "crit",     [LOG_ERR] = "err",   [LOG_WARNING] = "warning",
        [LOG_NOTICE] = "notice", [LOG_INFO] = "info", [LOG_DEBUG] = "debug",
    };

    for (plan->priority = LOG_CRIT; plan->priority <= LOG_DEBUG; plan->priority++)
        if (strcasecmp(entry->value, names[plan->priority]) == 0)
            return 0;
    return config_error(why, entry->origin, "priority is crit, err, warning, notice, info or debug, not '%s'",
                        entry->value);
}

static int parse_entry(struct log_plan *plan, const struct config_entry *entry, struct reason *why) {
    const char *key = entry->key;
    const char *value = entry->value;

    if (strcmp(key, "metrics") == 0)
        return parse_metrics(plan, entry, why);
    if (strcmp(key, "by") == 0)
        return parse_by(plan, entry, why);
    if (strcmp(key, "priority") == 0)
        return parse_priority(plan, entry, why);
    if (strcmp(key, "enabled") == 0) {
        int r = config_yes_or_no(entry, why);
        plan->enabled = r > 0;
        return r;
    }
    if (strcmp(key, "every") == 0 && (duration_parse(value, &plan->every_ns) < 0 ||
                                      plan->every_ns < EVERY_MIN_NS || plan->every_ns > DAY_NS))
        return config_error(why, entry->origin, "every takes a duration from 10ms to 24h, not '%s'", value);
    if (strcmp(key, "for") == 0 && (!plan->relations || duration_parse(value, &plan->for_ns) < 0))
        return config_error(why, entry->origin, "for takes a duration, and needs the key when");
    if (strcmp(key, "top") == 0 && plan->relations)
        return config_error(why, entry->origin, "top does not go with when, which watches every row");
    if (strcmp(key, "top") == 0 && strcasecmp(value, "all") != 0 &&
        (text_to_u64(value, UINT32_MAX, &plan->top) < 0 || plan->top == 0))
        return config_error(why, entry->origin, "top takes a number of rows or all, not '%s'", value);
    return 0;
}

static void fill_in_defaults(struct log_plan *plan, const struct config_section *section,
                             const struct monitors *monitors) {
    for (uint64_t id = 1; !config_entry(section, "by") && id < names_count(&plan->metrics); id++) {
        const struct monitor *monitor = monitors_find(monitors, names_get(&plan->metrics, id));
        if (monitor && monitor->has_level)
            (void)grouping_add(&plan->grouping, monitor->level);
    }
    for (size_t i = 0; !config_entry(section, "top") && i < plan->grouping.count; i++)
        if (!dimension_is_place(plan->grouping.dimensions[i]))
            plan->top = TOP_OF_TASKS;
}

int log_plan_parse(struct log_plan *plan, const struct config_section *section,
                   const struct monitors *monitors, struct reason *why) {
    const struct config_entry *when = config_entry(section, "when");

    *plan = (struct log_plan){
        .enabled = true,
        .metrics = names_empty(),
        .every_ns = (when ? 10 : 60) * NS_PER_S,
        .priority = when ? LOG_WARNING : LOG_INFO,
    };
    int r = when ? parse_when(plan, when, why) : 0;
    TABLE_FOREACH(const struct config_entry, entry, &section->entries)
        if (r >= 0)
            r = parse_entry(plan, entry, why);
    if (r < 0)
        return r;
    if (plan->enabled && names_count(&plan->metrics) == 1)
        return config_error(why, section->origin, "[log %s] needs metrics or when", section->name);
    fill_in_defaults(plan, section, monitors);
    return cgroup_scope_parse(&plan->scope, section, why);
}

int log_plan_check(const struct log_plan *plan, const struct config_section *section,
                   const struct monitors *monitors, const struct epoch *epoch, struct reason *why) {
    struct reason cause;

    for (uint64_t id = 1; plan->enabled && id < names_count(&plan->metrics); id++) {
        const struct config_entry *entry =
            config_entry(section, id == 1 && plan->relations ? "when" : "metrics");
        if (monitors_check_name(monitors, epoch, names_get(&plan->metrics, id), &cause) < 0)
            return config_error(why, entry->origin, "%s", cause.text);
    }
    return 0;
}

void log_plan_release(struct log_plan *plan) {
    names_release(&plan->metrics);
    cgroup_scope_release(&plan->scope);
}

int log_plans_add_events(const struct monitors *monitors, struct names *events) {
    TABLE_FOREACH(const struct config_section, section, &monitors->config->sections) {
        CLEANUP(log_plan_release) struct log_plan plan = { 0 };
        struct reason why;

        if (section->kind != SECTION_LOG || log_plan_parse(&plan, section, monitors, &why) < 0)
            continue;
        for (uint64_t id = 1; plan.enabled && id < names_count(&plan.metrics); id++)
            if (monitors_add_events(monitors, names_get(&plan.metrics, id), events) < 0)
                return -ENOMEM;
    }
    return 0;
}
