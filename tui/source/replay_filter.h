/* Whether the things that a filter names are in a recording. Those that are not are ERROR_USAGE, and logged.
 */
#pragma once

#include "lib/store/recording_reader.h"
#include "tui/options.h"

/* `typed` holds names or numbers, `users` is the recording's. Logs every error. */
int replay_add_users(struct filter *filter, const struct names *typed, const struct table *users);
/*
 * Reads frames, first those after `from_ns`, until it has met everything; sets *moved if it read any. A glob
 * that matches nothing only gives a warning. Of a pipe only the CPUs are checked.
 */
int replay_check_filter(struct recording *recording, const struct filter *filter, uint64_t from_ns,
                        bool *moved);
