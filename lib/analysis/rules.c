#include <errno.h>
#include <string.h>
#include <strings.h>

#include "lib/analysis/rule.h"
#include "lib/base/suggest.h"
#include "lib/base/time.h"
#include "lib/monitor/levels.h"

static const char *const expression_keys[RULE_FIGURES] = { "when", "lost", "severity", "confidence",
                                                           "blame" };

/* An empty value is as good as none. */
static const struct config_entry *entry_of(const struct rule *rule, const char *key) {
    const struct config_entry *entry = config_entry(rule->section, key);
    return entry && *entry->value ? entry : NULL;
}

static int read_level(const struct config_entry *entry, struct dimension *ret, struct reason *why) {
    struct reason cause;

    *ret = LEVEL_MACHINE;
    return entry && monitor_level_parse(entry->value, ret, &cause) < 0
               ? config_error(why, entry->origin, "%s", cause.text)
               : 0;
}

static int read_task_level(const struct config_entry *entry, enum task_level *ret, struct reason *why) {
    if (!entry)
        return 0;
    *ret = strcasecmp(entry->value, "cgroup") == 0 ? TASK_CGROUP : TASK_PROCESS;
    if (*ret == TASK_PROCESS && strcasecmp(entry->value, "process") != 0)
        return config_error(why, entry->origin, "%s takes cgroup or process%s, not '%s'", entry->key,
                            strcasecmp(entry->key, "culprit") == 0 ? ", or waker" : "", entry->value);
    return 0;
}

static int read_scope(struct rule *rule, struct reason *why) {
    const struct config_entry *where = entry_of(rule, "where");
    const struct config_entry *held = entry_of(rule, "for");
    const struct config_entry *culprit = entry_of(rule, "culprit");

    rule->blames_waker = culprit && strcasecmp(culprit->value, "waker") == 0;
    if (read_level(entry_of(rule, "on"), &rule->on, why) < 0 || read_level(where, &rule->where, why) < 0 ||
        read_task_level(rule->blames_waker ? NULL : culprit, &rule->culprit, why) < 0 ||
        read_task_level(entry_of(rule, "narrow"), &rule->narrow, why) < 0)
        return -EINVAL;
    if (where && !dimension_is_place(rule->where))
        return config_error(why, where->origin, "where takes a level of the machine, such as pu or l3");
    if (where && dimension_is_place(rule->on) && !level_may_enclose(rule->on, rule->where))
        return config_error(why, where->origin, "wrong level: %s is not below %s",
                            dimension_name(rule->where), dimension_name(rule->on));
    if (held && duration_parse(held->value, &rule->for_ns) < 0)
        return config_error(why, held->origin, "for takes a duration such as 5s, not '%s'", held->value);
    if (entry_of(rule, "blame") && !rule->culprit)
        return config_error(why, entry_of(rule, "blame")->origin,
                            "blame needs culprit = cgroup or culprit = process");
    return 0;
}

static int read_texts(struct monitors *monitors, struct rule *rule, struct reason *why) {
    struct template_reader reader = { monitors, rule->section, &rule->expressions[RULE_FIGURES], 0 };
    const struct config_entry *message = entry_of(rule, "message");
    const struct config_entry *advice = entry_of(rule, "advice");

    rule->reports = message != NULL;
    if (advice && !message)
        return config_error(why, advice->origin, "the rule %s has advice, so it needs a message", rule->name);
    int r = message ? template_parse(&rule->message, message, &reader, why) : 0;
    return r >= 0 && advice ? template_parse(&rule->advice, advice, &reader, why) : r;
}

static int read_rule(struct monitors *monitors, struct rule *rule, struct reason *why) {
    const struct config_entry *enabled = entry_of(rule, "enabled");

    for (size_t i = 0; i < RULE_EXPRESSIONS_MAX; i++)
        rule->expressions[i] = NO_EXPRESSION;
    int r = enabled ? config_yes_or_no(enabled, why) : 1;
    rule->enabled = r > 0;
    if (r <= 0)
        return r;
    if (!entry_of(rule, "when"))
        return config_error(why, rule->section->origin, "the rule %s needs a condition: when = ...",
                            rule->name);
    r = entry_of(rule, "across_hosts") ? config_yes_or_no(entry_of(rule, "across_hosts"), why) : 0;
    rule->across_hosts = r > 0;
    if (r >= 0)
        r = read_scope(rule, why);
    for (size_t i = 0; r >= 0 && i < RULE_FIGURES; i++) {
        const struct config_entry *entry = entry_of(rule, expression_keys[i]);
        if (entry)
            r = monitors_add_expression(monitors, rule->section, entry->origin, entry->value,
                                        &rule->expressions[i], why);
    }
    return r < 0 ? r : read_texts(monitors, rule, why);
}

static int find_rule(const struct rules *rules, const char *name, struct config_origin origin,
                     const struct rule **ret, struct reason *why) {
    struct suggestions nearest = { .typed = name };

    TABLE_FOREACH(const struct rule, rule, &rules->all)
        if (strcasecmp(rule->name, name) == 0) {
            *ret = rule;
            return 0;
        }
    TABLE_FOREACH(const struct rule, rule, &rules->all)
        suggestions_offer(&nearest, rule->name);
    return config_error(why, origin, "unknown rule '%s'; nearest: %s", name, suggestions_text(&nearest));
}

static int link_rule(const struct rules *rules, struct rule *rule, struct reason *why) {
    const struct config_entry *refines = entry_of(rule, "refines");
    const struct config_entry *hides = entry_of(rule, "hides");
    char list[CONFIG_LINE_MAX + 1];
    char *rest = NULL;

    if (refines && find_rule(rules, refines->value, refines->origin, &rule->parent, why) < 0)
        return -EINVAL;
    if (!hides)
        return 0;
    snprintf(list, sizeof(list), "%s", hides->value);
    for (char *name = strtok_r(list, ", \t", &rest); name; name = strtok_r(NULL, ", \t", &rest)) {
        const struct rule *hidden = NULL;
        if (find_rule(rules, name, hides->origin, &hidden, why) < 0)
            return -EINVAL;
        if (table_extend(&rule->hides, (const void *)&hidden, 1) < 0)
            return reason_set(why, -ENOMEM, "out of memory");
    }
    return 0;
}

static bool rows_lie_within(const struct rule *rule, struct dimension level) {
    return level_may_enclose(level, rule->on) || level_may_enclose(level, rule->where);
}

static int check_ancestry(struct rule *rule, struct reason *why) {
    const struct config_entry *refines = entry_of(rule, "refines");

    for (const struct rule *above = rule->parent; refines && above; above = above->parent) {
        if (above == rule)
            return config_error(why, refines->origin, "the rule %s ends up refining itself", rule->name);
        if (++rule->depth > RULE_DEPTH_MAX)
            return config_error(why, refines->origin, "refines forms a cycle or passes the limit of %d rules",
                                RULE_DEPTH_MAX);
        rule->enabled &= above->enabled;
    }
    if (refines && rule->parent && rule->enabled &&
        !(rows_lie_within(rule, rule->parent->on) && rows_lie_within(rule, rule->parent->where)))
        return config_error(why, refines->origin, "wrong level: the rows of %s do not lie within those of %s",
                            rule->name, rule->parent->name);
    return 0;
}

static int check_expression_levels(const struct rules *rules, const struct rule *rule, struct reason *why) {
    /* A user's monitor may take a name that a shipped rule uses. That rule is then not checked. */
    for (size_t i = 0; !rule->section->shipped && i < RULE_EXPRESSIONS_MAX; i++) {
        if (rule->expressions[i] == NO_EXPRESSION || i == RULE_BLAME)
            continue;
        const struct monitor *expression = table_at(&rules->monitors->all, rule->expressions[i]);
        if (expression->has_level && !rows_lie_within(rule, expression->level))
            return config_error(why, expression->origin,
                                "wrong level: this has a value for each %s, but the rule is on %s",
                                dimension_name(expression->level), dimension_name(rule->on));
    }
    return 0;
}

static int relate_rules(struct rules *rules, struct reason *why) {
    int r = monitors_check_levels(rules->monitors, why);

    TABLE_FOREACH(struct rule, rule, &rules->all)
        if (r >= 0 && rule->enabled)
            r = link_rule(rules, rule, why);
    TABLE_FOREACH(struct rule, rule, &rules->all) {
        if (r >= 0)
            r = check_ancestry(rule, why);
        if (r >= 0)
            r = check_expression_levels(rules, rule, why);
        if (r >= 0 && rule->enabled && rule->reports &&
            table_extend(&rules->reporting, (const void *)&rule, 1) < 0)
            r = reason_set(why, -ENOMEM, "out of memory");
    }
    return r;
}

int rules_new(const struct config *config, const struct table *functions, struct rules **ret,
              struct reason *why) {
    CLEANUP(rules_freep) struct rules *rules = malloc(sizeof(*rules));
    if (!rules)
        return reason_set(why, -ENOMEM, "out of memory");
    *rules = (struct rules){ .all = ARRAY_OF(struct rule), .reporting = ARRAY_OF(const struct rule *) };

    int r = monitors_new(config, functions, &rules->monitors, why);
    TABLE_FOREACH(const struct config_section, section, &config->sections) {
        if (r < 0 || section->kind != SECTION_RULE)
            continue;
        struct rule *rule = table_append(&rules->all, 1);
        if (!rule)
            return reason_set(why, -ENOMEM, "out of memory");
        *rule = (struct rule){ section, section->name, .hides = ARRAY_OF(const struct rule *) };
        r = read_rule(rules->monitors, rule, why);
    }
    if (r >= 0)
        r = relate_rules(rules, why);
    if (r >= 0)
        *ret = TAKE(rules);
    return r;
}

void rules_free(struct rules *rules) {
    if (!rules)
        return;
    TABLE_FOREACH(struct rule, rule, &rules->all) {
        table_release(&rule->hides);
        template_release(&rule->message);
        template_release(&rule->advice);
    }
    table_release(&rules->all);
    table_release(&rules->reporting);
    monitors_free(rules->monitors);
    free(rules);
}

const struct monitors *rules_monitors(const struct rules *rules) {
    return rules->monitors;
}

size_t rules_count(const struct rules *rules) {
    return rules->reporting.count;
}

const char *rules_name(const struct rules *rules, size_t index) {
    return (*(const struct rule **)table_at(&rules->reporting, index))->name;
}

struct grouping rule_grouping(const struct rule *rule) {
    struct grouping grouping = { 0 };

    if (!dimension_equal(rule->where, LEVEL_MACHINE))
        (void)grouping_add(&grouping, rule->where);
    if (!dimension_equal(rule->on, LEVEL_MACHINE))
        (void)grouping_add(&grouping, rule->on);
    return grouping;
}

bool rule_blames_suspect(const struct rules *rules, const struct rule *rule) {
    if (rule->expressions[RULE_BLAME] == NO_EXPRESSION)
        return false;
    const struct monitor *blame = table_at(&rules->monitors->all, rule->expressions[RULE_BLAME]);
    const struct function *function = forest_node(&rules->monitors->forest, blame->root)->function;
    return function && function->question;
}

bool rule_hides(const struct rule *rule, const struct rule *other) {
    for (const struct rule *above = rule->parent; above; above = above->parent)
        if (above == other)
            return true;
    TABLE_FOREACH(const struct rule *, hidden, &rule->hides)
        if (*hidden == other)
            return true;
    return false;
}
