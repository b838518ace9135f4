/* topotop list events: the names that this machine knows, and whether each opens. */
#pragma once

#include "daemon/doctor/findings.h"

/* Appends a record for each event that `pattern` matches, or for all when it is NULL. `files` are those of
 * the configuration, and end with NULL. */
int event_listing_run(const char *pattern, char **files, json_t *records, struct reason *why);
