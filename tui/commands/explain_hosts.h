/* In a job across hosts, the rules about one machine are checked on each host's own recordings. */
#pragma once

#include "lib/analysis/explainer.h"
#include "tui/options.h"

/* Adds what they find to `whole`. Does nothing for a single host. Logs its errors. */
int explain_each_host(const struct options *options, struct explainer *whole);
