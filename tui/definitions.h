/* What the viewer knows beside its frames: the configuration, its plugins and its monitors. */
#pragma once

#include "lib/monitor/monitors.h"
#include "lib/plugin/loader.h"

struct options;

struct definitions {
    struct config *config;
    struct plugins *plugins;
    struct monitors *monitors;
};

/*
 * Fills options->definitions from the shipped, the system's and the user's files, --config and -m NAME=EXPR.
 * Leaves only names in options->metrics, and notes the events that those are made of. Both log their errors.
 */
int definitions_load(struct options *options);
/* Refuses the user's monitors if one has a name that means nothing. */
int definitions_check(const struct definitions *definitions, const struct epoch *epoch);
void definitions_release(struct definitions *definitions);
