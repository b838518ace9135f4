#include "daemon/doctor/event_listing.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "daemon/doctor/trial.h"
#include "daemon/events/catalog.h"
#include "daemon/events/choose.h"
#include "daemon/events/probe.h"
#include "daemon/events/resolve.h"

/* Closing a tracepoint takes the kernel tens of milliseconds, so a few stand for the thousands. */
enum {
    TRACEPOINTS_TRIED = 4
};

struct listing {
    const char *pattern;
    json_t *records;
    struct event_chooser chooser;
    unsigned tracepoints_tried;
    struct reason tracepoints_missing; /* "" once any has opened */
};

struct listed {
    const char *name;
    const char *origin;
    const char *aliases;
    const char *description;
};

static bool matches(const char *pattern, const struct listed *event) {
    if (!pattern || strcasecmp(pattern, event->origin) == 0)
        return true;
    if (strpbrk(pattern, "*?["))
        return fnmatch(pattern, event->name, FNM_CASEFOLD) == 0 ||
               (event->aliases && fnmatch(pattern, event->aliases, FNM_CASEFOLD) == 0);
    return strcasestr(event->name, pattern) || (event->aliases && strcasestr(event->aliases, pattern)) ||
           (event->description && strcasestr(event->description, pattern));
}

static int add(struct listing *listing, const struct listed *event, bool tried, const char *missing) {
    json_t *record =
        json_pack("{so ss sb sb so so so}", "name", record_text(event->name), "origin", event->origin,
                  "opens", !*missing, "tried", tried, "description", record_text(event->description),
                  "aliases", record_text(event->aliases), "reason", record_text(missing));
    return json_array_append_new(listing->records, record) < 0 ? -ENOMEM : 0;
}

static int list_preset(struct listing *listing, const struct config_section *preset) {
    CLEANUP(event_release) struct event event = event_empty();
    struct listed listed = { preset->name, "preset", config_value(preset, "aliases"),
                             config_value(preset, "description") };
    struct reason why;

    if (!matches(listing->pattern, &listed))
        return 0;
    if (event_choose(&listing->chooser, preset->name, &event, &why) < 0)
        return add(listing, &listed, true, why.text);
    /* This one also names the alternative that won. */
    if (!*event.missing.text)
        listed.description = event.description;
    return add(listing, &listed, true, event.missing.text);
}

static int list_entry(const struct catalog_entry *entry, void *context) {
    CLEANUP(event_release) struct event event = event_empty();
    struct listed listed = { entry->name, event_origin_name(entry->origin), NULL, entry->description };
    struct listing *listing = context;
    bool is_tracepoint = entry->origin == ORIGIN_TRACEPOINT;
    struct reason why;

    /* A preset takes the name from the plain event. */
    if (!matches(listing->pattern, &listed) ||
        config_find(listing->chooser.config, SECTION_EVENT, entry->name))
        return 0;
    if (is_tracepoint && listing->tracepoints_tried == TRACEPOINTS_TRIED)
        return add(listing, &listed, false, listing->tracepoints_missing.text);

    if (event_resolve(listing->chooser.sources, entry->name, &event, &why) < 0)
        event.missing = why;
    bool opens = event_probe(&event, listing->chooser.online);
    if (is_tracepoint && (listing->tracepoints_tried++ == 0 || opens))
        listing->tracepoints_missing = event.missing;
    return add(listing, &listed, true, event.missing.text);
}

static int list_all(struct listing *listing) {
    uint64_t id = 0;
    int r = 0;

    TABLE_FOREACH(const struct config_section, section, &listing->chooser.config->sections)
        if (r >= 0 && section->kind == SECTION_EVENT)
            r = list_preset(listing, section);
    int reach = tracepoint_id(listing->chooser.sources, "sched:sched_switch", &id);
    if (reach < 0 && reach != -ENOENT)
        log_errno(reach, "tracepoints are left out, since tracefs is out of reach");
    return r < 0 ? r : catalog_visit(listing->chooser.sources, list_entry, listing);
}

int event_listing_run(const char *pattern, char **files, json_t *records, struct reason *why) {
    CLEANUP(config_freep) struct config *config = NULL;
    struct cpulist cpus;

    int r = trial_cpus(&cpus);
    if (r < 0)
        return reason_set(why, -EIO, "cannot list the CPUs (%s); is /sys mounted?", strerror(-r));
    r = config_new(&config, why);
    for (char **file = files; r >= 0 && *file; file++)
        r = config_read_file(config, *file, why);
    if (r < 0)
        return r;

    CLEANUP(event_sources_release) struct event_sources sources;
    struct listing listing = { .pattern = pattern,
                               .records = records,
                               .chooser = { &sources, config, &cpus } };
    r = event_sources_init(&sources, "/sys", why);
    if (r < 0)
        return r;
    r = list_all(&listing);
    return r < 0 ? reason_set(why, -EIO, "cannot list the events: %s", strerror(-r)) : 0;
}
