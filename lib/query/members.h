/* From a frame's rows to the groups that a query put them in, for views that need more than sums. */
#pragma once

#include "lib/query/query.h"

/* Of the frame that the query last ran on. False when the filter left the row out. */
bool query_find_work(const struct query *query, const struct work_row *row, size_t *ret_group);
bool query_find_blame(const struct query *query, const struct blame_row *row, size_t *ret_group);
bool query_find_move(const struct query *query, const struct move_row *row, size_t *ret_group);
bool query_find_wake(const struct query *query, const struct wake_row *row, size_t *ret_group);
