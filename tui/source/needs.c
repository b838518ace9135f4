#include "tui/source/needs.h"

#include <string.h>
#include <strings.h>

#include "lib/base/time.h"
#include "lib/events/preset.h"
#include "lib/frame/samples.h"
#include "lib/query/metric.h"

static int check_interval(const struct epoch *epoch, uint64_t wanted_ns, struct reason *lack) {
    if (wanted_ns && wanted_ns < epoch->interval_ns)
        return reason_set(lack, -ENOENT, "the running daemon's interval is %gs",
                          ns_to_seconds(epoch->interval_ns));
    return 0;
}

static int check_options(const struct epoch *epoch, const struct options *options, struct reason *lack) {
    const struct names *implied = &options->source.implied_events;
    struct metric metric;

    TABLE_FOREACH(struct event_option, event, &options->source.events) {
        const struct series *series = epoch_find_series(epoch, event->name);
        if (!series || strcasecmp(series->event, event->event) != 0)
            return reason_set(lack, -ENOENT, "the running daemon does not count %s", event->event);
    }
    for (uint64_t id = 1; id < names_count(implied); id++)
        if (metric_find(epoch, names_get(implied, id), &metric, lack) < 0)
            return reason_set(lack, -ENOENT, "the running daemon does not count %s", names_get(implied, id));
    if (options->record.trace)
        return reason_set(lack, -ENOENT, "the running daemon does not trace");
    if (options->source.sample && samples_why_missing(epoch))
        return reason_set(lack, -ENOENT, "the running daemon does not sample, which takes " SAMPLE_SETTING);
    if (names_count(&options->source.probes) > 1)
        return reason_set(lack, -ENOENT, "the running daemon does not probe functions");
    if (options->source.needs_regions && !epoch->has_regions)
        return reason_set(lack, -ENOENT, "the running daemon lacks 'markers = yes' in [collect]");
    if (options_for_private_daemon(options))
        return reason_set(lack, -ENOENT, "%s does not change the running daemon",
                          options_for_private_daemon(options));
    return check_interval(epoch, options->interval_ns, lack);
}

/* An epoch tells only the interval. Who names a socket is taken to mean that daemon, with its other settings.
 */
static int check_collect(const struct epoch *epoch, const struct config_section *section, bool names_socket,
                         struct reason *lack) {
    TABLE_FOREACH(const struct config_entry, entry, &section->entries) {
        uint64_t interval_ns = 0;
        bool is_interval =
            strcmp(entry->key, "interval") == 0 && duration_parse(entry->value, &interval_ns) >= 0;
        if (entry->inherited)
            continue;
        if (check_interval(epoch, interval_ns, lack) < 0)
            return -ENOENT;
        if (!is_interval && !names_socket)
            return config_error(lack, entry->origin, "'%s' does not change the running daemon", entry->key);
    }
    return 0;
}

static int check_section(const struct epoch *epoch, const struct config_section *section,
                         struct reason *lack) {
    bool is_source = section->kind == SECTION_SOURCE;

    if (!is_source && (section->kind != SECTION_EVENT || preset_is_default(section, lack) == 0))
        return 0;
    TABLE_FOREACH(const struct series, series, &epoch->series)
        if (strcasecmp(is_source ? series->source : series->name, section->name) == 0)
            return 0;
    return config_error(lack, section->origin, "the running daemon lacks %s", section->name);
}

static int check_files(const struct epoch *epoch, const struct options *options, struct reason *lack) {
    int r = 0;

    TABLE_FOREACH(const struct config_section, section, &options->definitions.config->sections) {
        if (r >= 0 && section->kind == SECTION_COLLECT)
            r = check_collect(epoch, section, options->source.socket != NULL, lack);
        else if (r >= 0 && !section->inherited)
            r = check_section(epoch, section, lack);
    }
    return r;
}

bool daemon_collects_enough(const struct epoch *epoch, const struct options *options) {
    struct reason lack;

    /* A command without definitions, such as doctor, measures nothing. */
    if (!options->definitions.config)
        return true;
    int r = check_options(epoch, options, &lack);
    if (r >= 0)
        r = check_files(epoch, options, &lack);
    if (r < 0)
        log_notice("%s; starting a private one", lack.text);
    return r >= 0;
}

int remote_daemon_check(const struct epoch *epoch, const struct options *options) {
    const char *host = options->source.host;
    struct reason lack;

    if (check_options(epoch, options, &lack) < 0)
        return log_error(ERROR_USAGE,
                         "%s: %s; change its configuration, or run all of it there: ssh %s topotop ...", host,
                         lack.text, host);
    if (check_files(epoch, options, &lack) < 0)
        log_notice("%s on %s", lack.text, host);
    return 0;
}
