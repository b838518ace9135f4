#include "daemon/events/resolve.h"

#include <errno.h>
#include <string.h>

#include "daemon/events/terms.h"
#include "daemon/events/vendor_encoding.h"
#include "lib/base/text.h"
#include "lib/events/generic.h"
#include "lib/events/known.h"
#include "lib/events/vendor.h"

static bool is_hybrid(const struct event_sources *sources) {
    return pmus_count(&sources->pmus, PMU_CORE) > 1;
}

/* Intel's hybrid PMUs are named in the upper bits. Arm's are found by the CPU; before 6.6 they refuse these.
 */
static struct encoding generic_on(const struct pmu *pmu, const struct generic_event *generic) {
    uint64_t which = pmu && text_starts_with(pmu->name, "cpu_") ? pmu->type : 0;
    return (struct encoding){
        .attr = { .type = generic->type, .config = generic->config | which << PERF_PMU_TYPE_SHIFT },
        .pmu = pmu,
        .scale = 1,
    };
}

static int add_generic(const struct event_sources *sources, const struct generic_event *generic,
                       struct event *event) {
    struct encoding encoding = generic_on(NULL, generic);
    int r = 0;

    stpcpy(event->description, generic->description);
    if (generic->type == PERF_TYPE_SOFTWARE && text_ends_with(generic->name, "-clock"))
        stpcpy(event->unit, "ns");
    if (generic->type == PERF_TYPE_SOFTWARE || !is_hybrid(sources))
        return event_add_encoding(event, &encoding);
    TABLE_FOREACH(const struct pmu, pmu, &sources->pmus) {
        encoding = generic_on(pmu, generic);
        if (r >= 0 && pmu->kind == PMU_CORE)
            r = event_add_encoding(event, &encoding);
    }
    return r;
}

/* PERF_TYPE_RAW reaches only one kind of core. */
static int add_raw(const struct event_sources *sources, uint64_t code, struct event *event) {
    int r = 0;

    if (!is_hybrid(sources))
        return event_add_encoding(event, &(struct encoding){ .attr = { PERF_TYPE_RAW, .config = code } });
    TABLE_FOREACH(const struct pmu, pmu, &sources->pmus)
        if (r >= 0 && pmu->kind == PMU_CORE)
            r = event_add_encoding(event, &(struct encoding){ { pmu->type, .config = code }, .pmu = pmu });
    return r;
}

/* Counts of unlike PMUs, or in different units, do not add up. */
static bool adds_up(const struct event *event, const struct encoding *encoding, const char *unit) {
    const struct encoding *first = table_first(&event->encodings);

    if (!first)
        return true;
    if (first->pmu->kind != encoding->pmu->kind || strcmp(event->unit, unit) != 0)
        return false;
    return first->pmu->kind == PMU_SHARED ||
           (first->pmu->kind == PMU_CORE && first->scale == encoding->scale);
}

/* A PMU that lacks the event adds nothing, and leaves the reason in `why`. */
static int add_terms(const struct pmu *pmu, const char *terms, struct event *event, struct reason *why) {
    struct generic_event generic;
    struct encoding encoding;
    char unit[EVENT_UNIT_SIZE] = "";

    int r = terms_encode(pmu, terms, &encoding, unit, why);
    if (r == -ENOENT && pmu->kind == PMU_CORE && generic_event_find(terms, &generic) &&
        generic.type != PERF_TYPE_SOFTWARE)
        encoding = generic_on(pmu, &generic);
    else if (r < 0)
        return r == -ENOENT ? 0 : r;
    if (!adds_up(event, &encoding, unit))
        return reason_set(why, -EINVAL, "it names unlike PMUs, whose counts do not add up");
    stpcpy(event->unit, unit);
    return event_add_encoding(event, &encoding);
}

static int add_sysfs(const struct event_sources *sources, char *base, struct event *event,
                     struct reason *why) {
    const char *pmu_name = text_trim(strsep(&base, "/"));
    const char *terms = text_trim(strsep(&base, "/"));
    struct suggestions nearest = { .typed = pmu_name };
    bool has_pmu = false;

    TABLE_FOREACH(const struct pmu, pmu, &sources->pmus) {
        suggestions_offer(&nearest, pmu->name);
        if (!pmu_is_called(pmu, pmu_name))
            continue;
        has_pmu = true;
        int r = add_terms(pmu, terms, event, why);
        if (r < 0)
            return r;
    }
    if (!has_pmu)
        reason_set(&event->missing, 0, "this machine has no PMU called %s%s%s", pmu_name,
                   nearest.count && nearest.distance[0] <= 2 ? "; nearest: " : "",
                   nearest.count && nearest.distance[0] <= 2 ? suggestions_text(&nearest) : "");
    else if (event->encodings.count == 0)
        event->missing = *why;
    return 0;
}

static int stop_at_name(const struct pmu *pmu, const char *name, void *wanted) {
    (void)pmu;
    return strcasecmp(name, wanted) == 0 ? -EEXIST : 0;
}

/* A sysfs event without its PMU: the cores' if they have it, else that of the first family that does. */
static int add_bare_sysfs(const struct event_sources *sources, char *name, struct event *event,
                          struct reason *why) {
    const struct pmu *chosen = NULL;
    int r = 0;

    TABLE_FOREACH(const struct pmu, pmu, &sources->pmus)
        if ((!chosen || pmu->kind == PMU_CORE) && pmu_visit_events(pmu, stop_at_name, name) == -EEXIST)
            chosen = pmu;
    if (!chosen)
        return -ENOENT;
    TABLE_FOREACH(const struct pmu, pmu, &sources->pmus)
        if (r >= 0 && (chosen->kind == PMU_CORE ? pmu->kind == PMU_CORE : pmu_same_family(pmu, chosen)))
            r = add_terms(pmu, name, event, why);
    if (r >= 0 && event->encodings.count == 0)
        event->missing = *why;
    return r;
}

static int offer_tracepoint(const char *name, void *nearest) {
    suggestions_offer(nearest, name);
    return 0;
}

static int add_tracepoint(struct event_sources *sources, const char *name, struct event *event) {
    struct suggestions nearest = { .typed = name };
    uint64_t id = 0;

    int r = tracepoint_id(sources, name, &id);
    if (r >= 0)
        return event_add_encoding(event,
                                  &(struct encoding){ .attr = { PERF_TYPE_TRACEPOINT, .config = id } });
    if (r != -ENOENT)
        return reason_set(&event->missing, 0,
                          "tracepoints take root, and tracefs: mount -t tracefs nodev /sys/kernel/tracing");
    if (vendor_event_exists(name))
        return -ENOENT;
    vendor_events_offer(&nearest);
    r = tracepoints_visit(sources, offer_tracepoint, &nearest);
    return reason_set(&event->missing, r, "this kernel has no tracepoint %s; nearest: %s", name,
                      suggestions_text(&nearest));
}

/* -ENOENT when nothing on this machine has that name. */
static int add_encodings(struct event_sources *sources, char *base, struct event *event, struct reason *why) {
    struct generic_event generic;
    uint64_t code = 0;

    if (generic_event_find(base, &generic))
        return add_generic(sources, &generic, event);
    if (spelling_is_raw(base, &code))
        return add_raw(sources, code, event);
    if (spelling_is_sysfs(base))
        return add_sysfs(sources, base, event, why);
    if (strchr(base, '/'))
        return reason_set(why, -EINVAL, "it is not of the form PMU/EVENT/ or PMU/TERM=VALUE,.../");
    if (strchr(base, ':') && strpbrk(base, "*?"))
        return reason_set(why, -EINVAL,
                          "tracepoints are named one by one; 'topotop list events' takes patterns");
    int r = vendor_encode(&sources->pmus, base, event, why);
    if (r == -ENOENT && spelling_is_tracepoint(base))
        return add_tracepoint(sources, base, event);
    return r == -ENOENT ? add_bare_sysfs(sources, base, event, why) : r;
}

static int offer_sysfs(const struct pmu *pmu, const char *name, void *nearest) {
    (void)pmu;
    suggestions_offer(nearest, name);
    return 0;
}

int event_resolve_or_offer(struct event_sources *sources, const char *spelling, struct event *ret,
                           struct suggestions *nearest, struct reason *why) {
    struct spelling parsed;
    struct reason cause = { "out of memory" };

    *ret = event_empty();
    if (spelling_parse(spelling, &parsed) < 0)
        return reason_set(why, -EINVAL, "an event's name takes at most %d bytes", EVENT_NAME_SIZE - 1);
    stpcpy(ret->name, spelling);
    stpcpy(ret->spelling, spelling);
    int r = add_encodings(sources, parsed.base, ret, &cause);
    if (r == -ENOENT && event_name_is_known(spelling, nearest))
        return reason_set(&ret->missing, 0, "libpfm4 knows no %s for this machine's CPUs", parsed.base);
    if (r == -ENOENT && nearest)
        TABLE_FOREACH(const struct pmu, pmu, &sources->pmus)
            (void)pmu_visit_events(pmu, offer_sysfs, nearest);
    if (r < 0)
        return reason_set(why, r, "event '%s': %s", spelling, cause.text);
    event_apply_modifiers(ret, parsed.modifiers);
    return 0;
}

int event_resolve(struct event_sources *sources, const char *spelling, struct event *ret,
                  struct reason *why) {
    struct suggestions nearest = { .typed = spelling };

    int r = event_resolve_or_offer(sources, spelling, ret, &nearest, why);
    if (r == -ENOENT)
        return reason_set(why, -EINVAL, "unknown event '%s'; nearest: %s", spelling,
                          suggestions_text(&nearest));
    return r;
}
