/* Who shared each place, for a query that is grouped by places and by tasks. */
#pragma once

#include "lib/query/query.h"

/* Shares are of the frame's length. */
struct company {
    uint64_t place; /* the same number in every frame */
    double run;     /* above 1 on several CPUs at once */
    double crowd;   /* what others ran on its own CPUs, as a mean weighted by its run time */
};

/* Replaces `rows` with a struct company for each group of the last run. */
int query_company(struct query *query, struct table *rows);
