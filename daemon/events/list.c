#include "daemon/events/list.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "daemon/events/probe.h"
#include "daemon/events/resolve.h"
#include "lib/base/text.h"
#include "lib/frame/frame.h"

static const struct {
    const char *name;
    unsigned group;
} defaults[] = { { "cycles", 1 },
                 { "instructions", 1 },
                 { "cache-references", 2 },
                 { "cache-misses", 2 },
                 { "page-faults", 0 } };

static struct event *find_or_add(struct event_list *list, const char *name) {
    TABLE_FOREACH(struct event, event, &list->events)
        if (strcasecmp(event->name, name) == 0)
            return event;
    return table_append(&list->events, 1);
}

static int add_event(struct event_list *list, const char *request, const struct cpulist *online,
                     struct reason *why) {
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
    event_release(event);
    int r = event_resolve(&list->sources, text_trim(spelling), event, why);
    stpcpy(event->name, name);
    if (r >= 0)
        event_probe(event, online);
    return r;
}

int event_list_init(struct event_list *list, const struct settings *settings, const char *sysfs,
                    const struct cpulist *online, struct reason *why) {
    list->events = ARRAY_OF(struct event);
    int r = event_sources_init(&list->sources, sysfs, why);
    if (r < 0)
        return r;

    for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
        r = add_event(list, defaults[i].name, online, why);
        if (r < 0)
            return r;
        struct event *event = table_at(&list->events, i);
        event->group = defaults[i].group;
        if (!*event->missing.text && event_is_hollow(event))
            reason_set(&event->missing, 0, "%s opens, but this machine's PMU does not count it", event->name);
    }
    for (uint64_t i = 1; r >= 0 && i < names_count(&settings->events); i++)
        r = add_event(list, names_get(&settings->events, i), online, why);
    return r;
}

void event_list_release(struct event_list *list) {
    TABLE_FOREACH(struct event, event, &list->events)
        event_release(event);
    table_release(&list->events);
    event_sources_release(&list->sources);
}

int event_add_series(const struct event *event, const char *missing, struct epoch *epoch) {
    const struct encoding *first = table_first(&event->encodings);
    bool is_shared = event_is_shared(event);
    struct series series = {
        .name = event->name,
        .event = event->spelling,
        .unit = event->unit,
        .description = event->description,
        .missing = missing && !is_shared ? missing : event->missing.text,
        .kind = is_shared ? SERIES_DELTA : SERIES_COUNTER,
        .scale = first && !is_shared ? first->scale : 1,
    };
    return epoch_add_series(epoch, &series);
}
