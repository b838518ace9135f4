/* What an MPI launcher told this process, and the metadata that keep it. */
#pragma once

#include "lib/store/recording.h"

#define RANK_KEY "rank"
#define RANKS_KEY "ranks"
#define LAUNCH_KEY "launch"

/* Sets the keys above, as far as the environment tells them. */
int launch_describe(struct table *entries);

/* From a recording's entries: one more than its rank; the number of ranks. 0 when it does not say. */
uint64_t launch_rank(const struct table *entries);
uint64_t launch_size(const struct table *entries);
/* Replaces %h, %r and %%. Logs its errors. */
int launch_expand_path(const char *pattern, char **ret);
