/* Which metrics a report shows: those given to -m, or else defaults that suit the grouping. */
#pragma once

#include "tui/options.h"
#include "tui/output/report.h"

/* The rows of a report: those of --by, or without it one for each object of the monitors given to -m. */
struct grouping columns_grouping(const struct options *options);
/* Fills `columns`, an ARRAY_OF(struct column), with at least one. Says why any asked for has no values. */
int columns_choose(struct table *columns, const struct options *options, struct evaluator *evaluator);
/* Finds the same metrics in a later epoch's evaluator. */
int columns_refresh(struct table *columns, const struct options *options, struct evaluator *evaluator);
void columns_release(struct table *columns);
