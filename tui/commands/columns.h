/* Which metrics a report shows: those given to -m, or else defaults that suit the grouping. */
#pragma once

#include "tui/options.h"
#include "tui/output/report.h"

/* Fills `columns`, an ARRAY_OF(struct column), with at least one. Says why any asked for is unsupported. */
int columns_choose(struct table *columns, const struct options *options, const struct epoch *epoch);
/* Finds the same metrics in a later epoch. */
int columns_refresh(struct table *columns, const struct epoch *epoch);
void columns_release(struct table *columns);
