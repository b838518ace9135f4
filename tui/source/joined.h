/* Several recordings as one job: they are joined into a temporary one, which is then replayed. */
#pragma once

#include "tui/options.h"

/* As replay_open(), for all of options->source.replays. */
int joined_open(struct options *options);
/* After that, the number of hosts among them. */
size_t joined_host_count(const struct options *options);
/* A replay of one host's files alone, cut to the options' span. Free it with replay_free(). */
int joined_open_host(const struct options *options, size_t host, struct replay **ret);
