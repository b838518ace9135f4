#include "lib/events/vendor.h"

#include <perfmon/pfmlib.h>
#include <string.h>
#include <strings.h>

#include "lib/events/spelling.h"

/* libpfm4 takes either between an event and its masks. */
#define SEPARATORS ":."

struct cursor {
    pfm_pmu_info_t table;
    pfm_event_info_t event;
    pfm_pmu_t next_table;
    int next_event;
};

#define CURSOR_START ((struct cursor){ .next_event = -1 })

bool vendor_tables_load(void) {
    return pfm_initialize() == PFM_SUCCESS;
}

static bool next_event(struct cursor *at) {
    while (at->next_event == -1) {
        if (at->next_table == PFM_PMU_MAX || !vendor_tables_load())
            return false;
        at->table = (pfm_pmu_info_t){ .size = sizeof(at->table) };
        if (pfm_get_pmu_info(at->next_table++, &at->table) == PFM_SUCCESS)
            at->next_event = at->table.first_event;
    }
    at->event = (pfm_event_info_t){ .size = sizeof(at->event) };
    int r = pfm_get_event_info(at->next_event, PFM_OS_NONE, &at->event);
    at->next_event = pfm_get_event_next(at->next_event);
    if (r != PFM_SUCCESS)
        at->event = (pfm_event_info_t){ .name = "", .desc = "" };
    return true;
}

static bool get_attribute(const struct cursor *at, int index, pfm_event_attr_info_t *ret) {
    *ret = (pfm_event_attr_info_t){ .size = sizeof(*ret) };
    return pfm_get_event_attr_info(at->event.idx, index, PFM_OS_NONE, ret) == PFM_SUCCESS;
}

/* libpfm4's own copy of the generic names is in capitals, and generic.c has them as people type them. */
static bool is_vendors(const struct cursor *at) {
    return at->table.type != PFM_PMU_TYPE_OS_GENERIC && *at->event.name;
}

static int visit_masks(const struct cursor *at, int (*visit)(const struct vendor_event *, void *),
                       void *context) {
    char name[EVENT_NAME_SIZE];
    struct vendor_event event = { .table = at->table.name, .name = name };
    pfm_event_attr_info_t mask;
    bool has_masks = false;

    for (int i = 0; i < at->event.nattrs; i++) {
        if (!get_attribute(at, i, &mask) || mask.type != PFM_ATTR_UMASK)
            continue;
        has_masks = true;
        (void)snprintf(name, sizeof(name), "%s:%s", at->event.name, mask.name);
        event.description = mask.desc ? mask.desc : "";
        int r = visit(&event, context);
        if (r < 0)
            return r;
    }
    event.name = at->event.name;
    event.description = at->event.desc ? at->event.desc : "";
    return has_masks ? 0 : visit(&event, context);
}

int vendor_events_visit(int (*visit)(const struct vendor_event *event, void *context), void *context) {
    int r = 0;

    for (struct cursor at = CURSOR_START; r >= 0 && next_event(&at);) {
        if (!at.table.is_present)
            at.next_event = -1;
        else if (is_vendors(&at))
            r = visit_masks(&at, visit, context);
    }
    return r;
}

static bool is_word(const char *name, const char *text, size_t length) {
    return strncasecmp(name, text, length) == 0 && name[length] == '\0';
}

static bool has_attribute(const struct cursor *at, const char *text) {
    pfm_event_attr_info_t attribute;

    for (int i = 0; i < at->event.nattrs; i++)
        if (get_attribute(at, i, &attribute) && is_word(attribute.name, text, strcspn(text, SEPARATORS "=")))
            return true;
    return false;
}

static bool names_event(const struct cursor *at, const char *name) {
    return *at->event.name && is_word(at->event.name, name, strcspn(name, SEPARATORS));
}

bool vendor_event_exists(const char *name) {
    for (struct cursor at = CURSOR_START; next_event(&at);) {
        if (!names_event(&at, name))
            continue;
        const char *rest = strpbrk(name, SEPARATORS);
        while (rest && has_attribute(&at, rest + 1))
            rest = strpbrk(rest + 1, SEPARATORS);
        if (!rest)
            return true;
    }
    return false;
}

static int offer(const struct vendor_event *event, void *nearest) {
    suggestions_offer(nearest, event->name);
    return 0;
}

/* Of other machines' tables, only the masks of an event that was itself typed right. */
void vendor_events_offer(struct suggestions *nearest) {
    (void)vendor_events_visit(offer, nearest);
    for (struct cursor at = CURSOR_START; next_event(&at);)
        if (is_vendors(&at) && names_event(&at, nearest->typed))
            (void)visit_masks(&at, offer, nearest);
}
