/* What the viewer knows beside its frames: the configuration, its plugins, monitors and rules. */
#pragma once

#include "lib/analysis/rules.h"
#include "lib/plugin/loader.h"

struct options;

struct definitions {
    struct config *config;
    struct plugins *plugins;
    struct monitors *monitors;
    struct rules *rules;
};

/*
 * Fills options->definitions from the shipped, the system's, the replay's and the user's files, --config and
 * -m NAME=EXPR. Leaves only names in options->metrics, and notes the events that those are made of. Both log
 * their errors.
 */
int definitions_load(struct options *options);
/* Refuses the user's monitors and rules if one has a name that means nothing. */
int definitions_check(const struct definitions *definitions, const struct epoch *epoch);
/* The [monitor] sections that are not shipped, as INI text that the caller frees. */
int definitions_monitors_text(const struct config *config, bool with_descriptions, char **ret);
void definitions_release(struct definitions *definitions);
