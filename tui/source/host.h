/* Whether the things that a filter names exist on this machine. Those that do not are ERROR_USAGE. */
#pragma once

#include "tui/options.h"

/* Adds options->user_names to the filter. */
int host_add_users(struct options *options);
/* Also adds the users. A glob that matches nothing yet only gives a warning. */
int host_check_filter(struct options *options);
