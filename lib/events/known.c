#include "lib/events/known.h"

#include <string.h>

#include "lib/events/generic.h"
#include "lib/events/spelling.h"
#include "lib/events/vendor.h"

static bool names_a_table(const char *base) {
    const char *colons = strstr(base, "::");
    return colons && colons > base && colons[2] != '\0';
}

bool event_name_is_known(const char *name, struct suggestions *nearest) {
    struct spelling spelling;
    struct generic_event generic;

    if (spelling_parse(name, &spelling) < 0)
        return false;
    const char *base = spelling.base;
    if (generic_event_find(base, &generic) || spelling_is_sysfs(base) || names_a_table(base) ||
        spelling_is_tracepoint(base) || vendor_event_exists(base))
        return true;
    if (!nearest)
        return false;
    for (size_t i = 0; generic_event_at(i, &generic); i++)
        suggestions_offer(nearest, generic.name);
    vendor_events_offer(nearest);
    return false;
}
