#include "daemon/check.h"

#include <errno.h>

#include "daemon/collect/cgroups.h"
#include "daemon/events/list.h"
#include "daemon/serve/sinks.h"
#include "daemon/sources/sources.h"

int check_against_epoch(const struct settings *settings, const struct epoch *epoch, struct reason *why) {
    int r = monitors_check_names(rules_monitors(settings->rules), epoch, why);
    return r < 0 ? r : sinks_check(settings, epoch, why);
}

int check_configuration(const struct settings *settings, struct reason *why) {
    CLEANUP(event_list_release) struct event_list events = { 0 };
    CLEANUP(epoch_freep) struct epoch *epoch = NULL;

    int r = event_list_init(&events, settings, "/sys", NULL, why);
    if (r < 0)
        return r;
    r = epoch_new(&epoch);
    TABLE_FOREACH(const struct event, event, &events.events)
        if (r >= 0)
            r = event_add_series(event, "not opened", epoch);
    if (r < 0 || throttling_add_series(NULL, epoch) < 0)
        return reason_set(why, -ENOMEM, "out of memory");
    r = sources_describe(settings->config, settings->plugins, epoch, why);
    return r < 0 ? r : check_against_epoch(settings, epoch, why);
}
