/* The runs that a search found, in each output format. */
#pragma once

#include <jansson.h>

#include "tui/commands/runs_search.h"
#include "tui/output/output.h"

/* The search's first `chosen` keys are the columns; with none, the tags and a few others are. Logs errors. */
int runs_write(struct search *search, size_t chosen, const struct output_options *where);

/* Its file, status, start, length, tags and metadata. NULL when out of memory. */
json_t *run_to_json(const struct run *run);
/* One line for each inexact quality in a set of bits. */
void qualities_print_legend(unsigned qualities, FILE *stream);
/* Flushes and closes. `printed` is the printer's result, which is logged if it is an error. */
int output_finish(struct output *output, int printed);
