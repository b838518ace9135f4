#include "daemon/collect/events.h"

#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>
#include <strings.h>

#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "lib/frame/frame.h"

static const struct {
    const char *name;
    const char *description;
    bool joins_previous;
} defaults[] = {
    { "cycles", "CPU cycles", false },
    { "instructions", "Instructions retired", true },
    { "cache-references", "Accesses to the last-level cache", false },
    { "cache-misses", "Misses in the last-level cache", true },
    { "page-faults", "Page faults", false },
};

static int report_unknown(const char *spelling, struct reason *why) {
    struct suggestions nearest = { .typed = spelling };

    for (pfm_pmu_t pmu = 0; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t about = { .size = sizeof(about) };
        if (pfm_get_pmu_info(pmu, &about) != PFM_SUCCESS || !about.is_present)
            continue;
        for (int i = about.first_event; i != -1; i = pfm_get_event_next(i)) {
            pfm_event_info_t event = { .size = sizeof(event) };
            if (pfm_get_event_info(i, PFM_OS_PERF_EVENT, &event) == PFM_SUCCESS)
                suggestions_offer(&nearest, event.name);
        }
    }
    return reason_set(why, -EINVAL, "unknown event '%s'; nearest: %s", spelling, suggestions_text(&nearest));
}

static int encode(struct event *event, struct reason *why) {
    pfm_perf_encode_arg_t argument = { .attr = &event->attr, .size = sizeof(argument) };

    event->attr = (struct perf_event_attr){ .size = sizeof(event->attr) };
    int r = pfm_get_os_event_encoding(event->spelling, PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT,
                                      &argument);
    if (r == PFM_ERR_NOTFOUND)
        return report_unknown(event->spelling, why);
    if (r != PFM_SUCCESS)
        return reason_set(why, -EINVAL, "event '%s': %s", event->spelling, pfm_strerror(r));
    /* libpfm4 would leave out the work of a host's guests. */
    event->attr.exclude_guest = 0;
    return 0;
}

static struct event *find_or_add(struct event_list *list, const char *name) {
    TABLE_FOREACH(struct event, event, &list->events)
        if (strcasecmp(event->name, name) == 0)
            return event;
    return table_append(&list->events, 1);
}

static int add_event(struct event_list *list, const char *request, struct reason *why) {
    char text[EVENT_NAME_SIZE];

    if (snprintf(text, sizeof(text), "%s", request) >= EVENT_NAME_SIZE)
        return reason_set(why, -EINVAL, "an event's name takes at most %d bytes", EVENT_NAME_SIZE - 1);
    char *spelling = text + strcspn(text, "=/:");
    if (*spelling == '=')
        *spelling++ = '\0';
    else
        spelling = text;
    const char *name = text_trim(text);
    if (*name == '\0')
        return reason_set(why, -EINVAL, "event '%s' lacks the alias before its '='", request);

    struct event *event = find_or_add(list, name);
    if (!event)
        return reason_set(why, -ENOMEM, "out of memory");
    if (list->events.count > COUNTERS_MAX)
        return reason_set(why, -EINVAL, "at most %d events can be counted, the defaults included",
                          COUNTERS_MAX);
    stpcpy(event->name, name);
    stpcpy(event->spelling, text_trim(spelling));
    return encode(event, why);
}

int event_list_init(struct event_list *list, const struct settings *settings, struct reason *why) {
    list->events = ARRAY_OF(struct event);
    int r = pfm_initialize();
    if (r != PFM_SUCCESS)
        return reason_set(why, -EIO, "libpfm4 does not start: %s", pfm_strerror(r));

    for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
        r = add_event(list, defaults[i].name, why);
        if (r < 0)
            return r;
        struct event *event = table_at(&list->events, i);
        event->description = defaults[i].description;
        event->joins_previous = defaults[i].joins_previous;
        event->must_count = true;
    }
    for (uint64_t i = 1; r >= 0 && i < names_count(&settings->events); i++)
        r = add_event(list, names_get(&settings->events, i), why);
    return r;
}

void event_list_release(struct event_list *list) {
    table_release(&list->events);
    pfm_terminate();
}

int event_add_series(const struct event *event, const char *missing, struct epoch *epoch) {
    struct series series = {
        .name = event->name,
        .event = event->spelling,
        .description = event->description,
        .missing = missing ? missing : event->missing.text,
        .kind = SERIES_COUNTER,
    };
    return epoch_add_series(epoch, &series);
}
