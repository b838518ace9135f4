/* --region BINARY:FUNCTION: finds where a function starts in its file, which the daemon never parses. */
#pragma once

#include "lib/base/log.h"
#include "lib/base/names.h"

/* Adds an argument for topotopd's --function for each function of that name. -EINVAL has a cause in `why`. */
int probes_resolve(const char *typed, struct names *arguments, struct reason *why);
