/* The names in libpfm4's tables of vendor events. A build of it holds those of one architecture. */
#pragma once

#include <stdbool.h>

#include "lib/base/suggest.h"

struct vendor_event {
    const char *table; /* "skx", as in skx::INST_RETIRED */
    const char *name;  /* EVENT or EVENT:MASK; valid during the visit only */
    const char *description;
};

/* Starts libpfm4, once. False when it does not start. */
bool vendor_tables_load(void);

/* The events of this machine's tables, each mask apart. Ends at the first negative result, and returns it. */
int vendor_events_visit(int (*visit)(const struct vendor_event *event, void *context), void *context);

/* Whether some table, for this machine or not, has the event with all its masks. */
bool vendor_event_exists(const char *name);
void vendor_events_offer(struct suggestions *nearest);
