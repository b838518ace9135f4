/* Adds a frame's work, waits, blame and readings to the registry. */
#pragma once

#include "daemon/serve/prometheus/registry.h"
#include "lib/query/query.h"

struct exported_totals;

/* Cgroups are split by the objects of `level`. Borrows the registry. */
int exported_totals_new(struct registry *registry, hwloc_obj_type_t level, struct exported_totals **ret);
void exported_totals_free(struct exported_totals *totals); /* accepts NULL */

int exported_totals_add(struct exported_totals *totals, const struct epoch *epoch, const struct frame *frame);
