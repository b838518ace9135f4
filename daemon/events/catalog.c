#include "daemon/events/catalog.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/base/names.h"
#include "lib/events/generic.h"
#include "lib/events/spelling.h"
#include "lib/events/vendor.h"

struct walk {
    int (*visit)(const struct catalog_entry *, void *);
    void *context;
    struct names seen;
};

const char *event_origin_name(enum event_origin origin) {
    static const char *const names[] = { "hardware", "cache", "software", "sysfs", "libpfm4", "tracepoint" };
    return names[origin];
}

/* The instances of a PMU all have the same events, and one name stands for their sum. */
static int visit_once(struct walk *walk, const struct catalog_entry *entry) {
    uint64_t id = 0;

    if (names_find(&walk->seen, entry->name, &id))
        return 0;
    return names_add(&walk->seen, entry->name, &id) < 0 ? -ENOMEM : walk->visit(entry, walk->context);
}

static int visit_generic(struct walk *walk, const struct generic_event *generic) {
    struct catalog_entry entry = { generic->name, ORIGIN_HARDWARE, "", generic->description };

    if (generic->type != PERF_TYPE_HARDWARE)
        entry.origin = generic->type == PERF_TYPE_SOFTWARE ? ORIGIN_SOFTWARE : ORIGIN_CACHE;
    return walk->visit(&entry, walk->context);
}

static int visit_sysfs(const struct pmu *pmu, const char *event, void *walk) {
    char family[sizeof(pmu->name)];
    char name[sizeof(family) + NAME_MAX + 2];
    char terms[EVENT_NAME_SIZE];
    char unit[64];
    char description[sizeof(terms) + sizeof(unit) + 8];

    (void)snprintf(family, sizeof(family), "%.*s", (int)pmu_family_length(pmu), pmu->name);
    (void)snprintf(name, sizeof(name), "%s/%s/", family, event);
    if (file_read(terms, sizeof(terms), "%s/events/%s", pmu->path, event) < 0)
        *terms = '\0';
    if (file_read(unit, sizeof(unit), "%s/events/%s.unit", pmu->path, event) < 0)
        *unit = '\0';
    (void)snprintf(description, sizeof(description), "%s%s%s", terms, *unit ? ", in " : "", unit);
    return visit_once(walk, &(struct catalog_entry){ name, ORIGIN_SYSFS, family, description });
}

static int visit_vendor(const struct vendor_event *event, void *walk) {
    return visit_once(
        walk, &(struct catalog_entry){ event->name, ORIGIN_VENDOR, event->table, event->description });
}

static int visit_tracepoint(const char *name, void *context) {
    const struct walk *walk = context;
    return walk->visit(&(struct catalog_entry){ name, ORIGIN_TRACEPOINT, "", "" }, walk->context);
}

int catalog_visit(struct event_sources *sources, int (*visit)(const struct catalog_entry *, void *context),
                  void *context) {
    struct walk walk = { visit, context, names_empty() };
    struct generic_event generic;
    int r = 0;

    for (size_t i = 0; r >= 0 && generic_event_at(i, &generic); i++)
        r = visit_generic(&walk, &generic);
    TABLE_FOREACH(const struct pmu, pmu, &sources->pmus)
        r = r < 0 ? r : pmu_visit_events(pmu, visit_sysfs, &walk);
    if (r >= 0)
        r = vendor_events_visit(visit_vendor, &walk);
    names_release(&walk.seen);
    return r < 0 ? r : tracepoints_visit(sources, visit_tracepoint, &walk);
}
