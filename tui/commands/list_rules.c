#include "tui/commands/list_rules.h"

#include <fnmatch.h>
#include <string.h>

#include "lib/analysis/explainer.h"
#include "lib/analysis/rule.h"
#include "tui/output/json.h"
#include "tui/output/records.h"
#include "tui/source/source.h"

static json_t *key_or_null(const struct rule *rule, const char *key) {
    const char *value = config_value(rule->section, key);
    return value && *value ? json_text(value) : json_null();
}

static bool matches(const struct rule *rule, const char *pattern) {
    const char *description = config_value(rule->section, "description");
    return !pattern || strcasestr(rule->name, pattern) || (description && strcasestr(description, pattern)) ||
           fnmatch(pattern, rule->name, FNM_CASEFOLD) == 0;
}

static json_t *describe(const struct rule *rule, const struct table *unchecked) {
    const char *reason = rule->enabled ? NULL : "it is turned off, or refines a rule that is";

    TABLE_FOREACH(const struct unchecked, entry, unchecked)
        if (entry->rule == rule->name)
            reason = entry->why;
    return json_pack("{so ss ss sb so so so so so}", "name", json_text(rule->name), "kind",
                     rule->reports || !rule->enabled ? "finding" : "gate", "on",
                     rule->enabled ? dimension_name(rule->on) : "", "available", reason == NULL,
                     "description", key_or_null(rule, "description"), "refines", key_or_null(rule, "refines"),
                     "when", key_or_null(rule, "when"), "lost", key_or_null(rule, "lost"), "reason",
                     reason ? json_text(reason) : json_null());
}

int list_rules(const struct options *options, const char *pattern) {
    enum field_place details = pattern ? PLACE_BELOW : PLACE_NOWHERE;
    const struct record_field fields[] = {
        { .name = "name" },
        { .name = "kind" },
        { .name = "on" },
        { .name = "available" },
        { .name = "description" },
        { "refines", .place = details },
        { "when", .place = details },
        { "lost", .place = details },
        { "reason", .place = PLACE_BELOW },
        { 0 },
    };
    CLEANUP(source_freep) struct source *source = NULL;
    const struct rules *rules = options->definitions.rules;
    CLEANUP(explainer_freep) struct explainer *explainer = NULL;
    CLEANUP(table_release) struct table unchecked = ARRAY_OF(struct unchecked);
    json_auto_t *records = json_array();

    int r = source_open(options, &source);
    if (r < 0)
        return r;
    bool failed = explainer_new(rules, NULL, &explainer) < 0 ||
                  explainer_set_epoch(explainer, source_epoch(source)) < 0 ||
                  explainer_list_unchecked(explainer, &unchecked) < 0;
    TABLE_FOREACH(const struct rule, rule, &rules->all)
        failed |= matches(rule, pattern) && json_array_append_new(records, describe(rule, &unchecked)) < 0;
    if (failed)
        return log_errno(-ENOMEM, "cannot list the rules");
    if (pattern && json_array_size(records) == 0)
        log_notice("no rule matches '%s'", pattern);
    return records_write(records, "rules", fields, &options->output);
}
