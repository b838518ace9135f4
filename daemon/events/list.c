#include "daemon/events/list.h"

#include <errno.h>
#include <string.h>

#include "daemon/events/choose.h"
#include "lib/base/text.h"
#include "lib/events/preset.h"
#include "lib/frame/frame.h"
#include "lib/query/metric.h"

enum {
    EVENTS_MAX = 256
};

struct builder {
    struct event_list *list;
    struct event_chooser chooser;
    struct names groups;
    struct names requested; /* the names that -e has given */
    unsigned braces_seen;
    bool in_braces;
    struct reason *why;
};

static struct event *find_event(const struct event_list *list, const char *name) {
    TABLE_FOREACH(struct event, event, &list->events)
        if (strcasecmp(event->name, name) == 0)
            return event;
    return NULL;
}

/* Groups stay small: PAPI_TOT_INS pairs with PAPI_TOT_CYC, and instructions:u with cycles:u. */
static int assign_group(struct builder *builder, struct event *event) {
    struct spelling spelling;
    char key[EVENT_NAME_SIZE];
    uint64_t id = 0;

    (void)spelling_parse(event->spelling, &spelling);
    const struct config_section *preset = preset_find(builder->chooser.config, spelling.base);
    const char *group = config_value(preset, "group");
    if (builder->in_braces)
        (void)snprintf(key, sizeof(key), "{%u", builder->braces_seen);
    else if (group && *group && strcmp(event->name, event->spelling) == 0)
        (void)snprintf(key, sizeof(key), "%d %u %s", strcasecmp(spelling.base, preset->name) == 0,
                       spelling.modifiers, group);
    else
        return 0;
    if (names_add(&builder->groups, key, &id) < 0)
        return reason_set(builder->why, -ENOMEM, "out of memory");
    event->group = (unsigned)id;
    return 0;
}

/* Metrics are looked up before events, so an event of such a name could never be shown. */
static bool is_reserved(const char *name) {
    const struct epoch without_events = { .series = ARRAY_OF(struct series) };
    struct metric metric;
    struct reason ignored;

    return metric_find(&without_events, name, &metric, &ignored) >= 0;
}

/* An event takes the place of an earlier one of its name. */
static int add_event(struct builder *builder, const char *name, const char *spelling) {
    struct event *event = find_event(builder->list, name);

    if (!event && builder->list->events.count == EVENTS_MAX)
        return reason_set(builder->why, -EINVAL, "at most %d events can be asked for", EVENTS_MAX);
    if (!event)
        event = table_append(&builder->list->events, 1);
    if (!event)
        return reason_set(builder->why, -ENOMEM, "out of memory");
    event_release(event);
    int r = event_choose(&builder->chooser, spelling, event, builder->why);
    (void)snprintf(event->name, sizeof(event->name), "%s", name);
    return r < 0 ? r : assign_group(builder, event);
}

static int add_preset(struct builder *builder, const struct config_section *preset) {
    struct event_chooser checker = { builder->chooser.sources, builder->chooser.config, .online = NULL };
    CLEANUP(event_release) struct event unused = event_empty();

    int r = preset_is_default(preset, builder->why);
    if (r >= 0 && is_reserved(preset->name))
        return config_error(builder->why, preset->origin, "'%s' is a built-in name; choose another",
                            preset->name);
    if (r > 0)
        return add_event(builder, preset->name, preset->name);
    return r < 0 || preset->shipped ? r : event_choose(&checker, preset->name, &unused, builder->why);
}

/* After a slash or a colon, an equals sign belongs to the event: cpu/event=0x3c/ or cycles:c=1. */
static int add_request(struct builder *builder, char *request) {
    char *spelling = request + strcspn(request, "=/:");
    uint64_t id = 0;

    if (strlen(request) >= EVENT_NAME_SIZE)
        return reason_set(builder->why, -EINVAL, "an event's name takes at most %d bytes",
                          EVENT_NAME_SIZE - 1);
    if (*spelling == '=')
        *spelling++ = '\0';
    else
        spelling = request;
    const char *name = text_trim(request);
    spelling = text_trim(spelling);
    if (!*name || !*spelling)
        return reason_set(builder->why, -EINVAL, "'%s=%s' is not of the form [ALIAS=]EVENT", name, spelling);
    const struct config_section *monitor = config_find(builder->chooser.config, SECTION_MONITOR, name);
    if (name != spelling && (is_reserved(name) || (monitor && monitor->shipped)))
        return reason_set(builder->why, -EINVAL, "'%s' is a built-in name; choose another alias for %s", name,
                          spelling);

    const struct event *earlier = find_event(builder->list, name);
    if (earlier && names_find(&builder->requested, earlier->name, &id) &&
        strcasecmp(earlier->spelling, spelling) != 0)
        return reason_set(builder->why, -EINVAL, "'%s' is the name of both %s and %s", name,
                          earlier->spelling, spelling);
    if (names_add(&builder->requested, name, &id) < 0)
        return reason_set(builder->why, -ENOMEM, "out of memory");
    return add_event(builder, name, spelling);
}

/* The braces of {a,b} may arrive in different options, since the list is cut at its commas on the way. */
static int add_item(struct builder *builder, char *item) {
    bool opens = *item == '{';
    bool closes = text_ends_with(item, "}");

    if (closes)
        item[strlen(item) - 1] = '\0';
    if ((opens && builder->in_braces) || (closes && !opens && !builder->in_braces) ||
        strpbrk(item + opens, "{}"))
        return reason_set(builder->why, -EINVAL,
                          "a group is written {EVENT,EVENT}, with modifiers on each event");
    builder->braces_seen += opens;
    builder->in_braces |= opens;
    int r = item[opens] ? add_request(builder, item + opens) : 0;
    builder->in_braces &= !closes;
    return r;
}

static int add_requests(struct builder *builder, const struct names *requests) {
    int r = 0;

    for (uint64_t i = 1; r >= 0 && i < names_count(requests); i++) {
        AUTO_FREE char *copy = strdup(names_get(requests, i));
        if (!copy)
            return reason_set(builder->why, -ENOMEM, "out of memory");
        for (char *rest = copy, *item; r >= 0 && (item = spelling_next(&rest));)
            r = add_item(builder, item);
    }
    return r >= 0 && builder->in_braces ? reason_set(builder->why, -EINVAL, "a group lacks its '}'") : r;
}

static int check_counter_count(const struct event_list *list, struct reason *why) {
    size_t count = 0;

    TABLE_FOREACH(const struct event, event, &list->events)
        count += !*event->missing.text && !event_is_shared(event);
    if (count > COUNTERS_MAX)
        return reason_set(why, -EINVAL, "at most %d events can be counted, the defaults included",
                          COUNTERS_MAX);
    return 0;
}

int event_list_init(struct event_list *list, const struct settings *settings, const char *sysfs,
                    const struct cpulist *online, struct reason *why) {
    struct builder builder = {
        list, { &list->sources, settings->config, online }, names_empty(), names_empty(), .why = why
    };

    if (getenv("LIBPFM_FORCE_PMU"))
        log_warning("LIBPFM_FORCE_PMU is set, so vendors' event names may count something else");
    list->events = ARRAY_OF(struct event);
    int r = event_sources_init(&list->sources, sysfs, why);
    TABLE_FOREACH(const struct config_section, section, &settings->config->sections)
        if (r >= 0 && section->kind == SECTION_EVENT)
            r = add_preset(&builder, section);
    if (r >= 0)
        r = add_requests(&builder, &settings->events);
    names_release(&builder.groups);
    names_release(&builder.requested);
    return r < 0 ? r : check_counter_count(list, why);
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
