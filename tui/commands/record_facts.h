/* The metadata that a recording gets unasked. docs/recordings.md lists it. */
#pragma once

#include "lib/store/recording.h"
#include "tui/options.h"

/* Of this machine, this process's environment and the command. `program` is its path, or NULL. */
int facts_of_run(struct metadata *metadata, const struct options *options, const char *program);
/* Of the recording that is being replayed. */
int facts_of_replay(struct metadata *metadata, const struct options *options);
/* Adds the filter, as options, to the entry of that name. */
int facts_of_filter(struct metadata *metadata, const struct options *options);
/* Adds the name that user_name() gives, unless the PAIRS have that user or are full. */
int facts_of_user(struct table *users, uint64_t uid);
