/* The terms of pmu/terms/, encoded by the PMU's format/ and events/ directories in sysfs. */
#pragma once

#include "daemon/events/event.h"

/*
 * Takes "cas_count_read", "event=0x3c,umask=1,edge" or a mix. -ENOENT when the PMU lacks a name or a term,
 * -EINVAL for a wrong value. A named event's unit goes to `unit`.
 */
int terms_encode(const struct pmu *pmu, const char *terms, struct encoding *ret, char unit[EVENT_UNIT_SIZE],
                 struct reason *why);
