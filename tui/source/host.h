/* Whether the things that a filter names exist on this machine. Those that do not are ERROR_USAGE. */
#pragma once

#include "tui/options.h"

/* By name, or any number: the users of containers have no name here. */
int host_find_user(const char *name, uint64_t *ret_uid);
/* A glob that matches nothing yet only gives a warning. */
int host_check_filter(const struct filter *filter);
