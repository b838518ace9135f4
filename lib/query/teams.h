/*
 * Splits run time into work and spinning, and finds in each team of threads the one that the others spin for.
 * A team is the ranks of an MPI job, or else one process. Private to this directory.
 */
#pragma once

#include "lib/query/groups.h"

/* After the sums of work. Both leave a frame without samples alone. */
int query_sum_runtimes(struct query *query);
int query_find_stragglers(struct query *query, const struct filter *filter);

struct value team_useful(const struct query *query, const struct group *group);
struct value team_runtime(const struct query *query, const struct group *group);
struct value team_size(const struct query *query, const struct group *group);
struct value team_peers(const struct query *query, const struct group *group);
struct value team_peer_useful(const struct query *query, const struct group *group);
struct value team_peer_runtime(const struct query *query, const struct group *group);
