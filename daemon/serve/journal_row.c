#include "daemon/serve/journal_row.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/base/time.h"
#include "lib/query/cgroup_label.h"

PRINTF_LIKE(2, 3) static void append(struct row_words *words, const char *format, ...) {
    size_t used = strlen(words->text);
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(words->text + used, sizeof(words->text) - used, format, arguments);
    va_end(arguments);
}

/* What a reader knows a key by: a task's name, or a container's. "" when there is none. */
static const char *key_name(struct key key, struct dimension dimension, char buffer[CGROUP_LABEL_SIZE]) {
    if (dimension_is_cgroup(dimension) && key.type == KEY_TEXT)
        return cgroup_label(key.text, buffer);
    return key.name ? key.name : "";
}

const char *row_subject(const struct log_period *period, size_t group, struct row_words *out) {
    const struct grouping *grouping = query_grouping(period->query);
    char buffer[CGROUP_LABEL_SIZE];

    (void)snprintf(out->text, sizeof(out->text), "%s", grouping->count ? "" : "machine");
    for (size_t i = 0; i < grouping->count; i++) {
        struct key key = query_key(period->query, group, i);
        const char *name = key_name(key, grouping->dimensions[i], buffer);

        append(out, "%s%s ", i ? ", " : "", dimension_name(grouping->dimensions[i]));
        if (key.type == KEY_NUMBER)
            append(out, "%" PRIu64, key.number);
        else
            append(out, "%s", key.type == KEY_TEXT ? key.text : "none");
        if (*name)
            append(out, *name == '(' ? " %s" : " (%s)", name);
    }
    return out->text;
}

static const char *metric_name(const struct log_period *period, const struct measure *measure) {
    return names_get(period->metrics, table_position(period->measures, measure) + 1);
}

static struct value logged_value(const struct measure *measure, size_t group) {
    struct value value = measure_value(measure, group);

    if (value_present(value) && !isfinite(value.number))
        return value_missing(QUALITY_UNDEFINED);
    if (measure->metric.unit == UNIT_COUNT)
        value.number = round(value.number);
    return value;
}

const char *row_summary(const struct log_period *period, size_t group, struct row_words *out) {
    *out->text = '\0';
    TABLE_FOREACH(const struct measure, measure, period->measures) {
        struct value value = logged_value(measure, group);

        append(out, "%s%s=", *out->text ? " " : "", metric_name(period, measure));
        if (value_present(value))
            append(out, fabs(value.number) >= 1e3 && fabs(value.number) < 1e15 ? "%.0f" : "%.4g",
                   value.number);
        if (value.quality != QUALITY_EXACT)
            append(out, value_present(value) ? "(%s)" : "%s", quality_name(value.quality));
    }
    return out->text;
}

void row_add_keys(struct journal_entry *entry, const struct log_period *period, size_t group) {
    const struct grouping *grouping = query_grouping(period->query);
    char buffer[CGROUP_LABEL_SIZE];
    char field[JOURNAL_NAME_MAX];

    journal_entry_text(entry, "LOG", period->name);
    for (size_t i = 0; i < grouping->count; i++) {
        struct key key = query_key(period->query, group, i);
        const char *dimension = dimension_name(grouping->dimensions[i]);
        const char *name = key_name(key, grouping->dimensions[i], buffer);

        if (key.type == KEY_NUMBER)
            journal_entry_count(entry, dimension, key.number);
        if (key.type == KEY_TEXT)
            journal_entry_text(entry, dimension, key.text);
        (void)snprintf(field, sizeof(field), "%s_NAME", dimension);
        if (*name)
            journal_entry_text(entry, field, name);
    }
}

void row_add_values(struct journal_entry *entry, const struct log_period *period, size_t group) {
    char field[JOURNAL_NAME_MAX];

    journal_entry_time(entry, "START", period->frame->wall_start_ns);
    journal_entry_number(entry, "SECONDS", ns_to_seconds(period->frame->covered_ns));
    TABLE_FOREACH(const struct measure, measure, period->measures) {
        struct value value = logged_value(measure, group);

        (void)snprintf(field, sizeof(field), "VALUE_%s", metric_name(period, measure));
        if (value_present(value))
            journal_entry_number(entry, field, value.number);
        (void)snprintf(field, sizeof(field), "QUALITY_%s", metric_name(period, measure));
        if (value.quality != QUALITY_EXACT)
            journal_entry_text(entry, field, quality_name(value.quality));
    }
}

bool row_is_worth_logging(const struct log_period *period, size_t group) {
    const struct grouping *grouping = query_grouping(period->query);
    unsigned readings = 0;

    for (size_t i = 0; i < grouping->count; i++) {
        struct key key = query_key(period->query, group, i);
        if (!dimension_is_culprit(grouping->dimensions[i]) && key.type == KEY_NONE && key.name &&
            strcmp(key.name, "(idle)") == 0)
            return false;
    }
    TABLE_FOREACH(const struct measure, measure, period->measures)
        readings |= measure->readings;
    return (readings & READS_CGROUPS) || !query_group_has_only_readings(period->query, group);
}

struct value row_first_value(const struct log_period *period, size_t group) {
    return measure_value(table_first(period->measures), group);
}
