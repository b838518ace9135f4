/* Lists of flat JSON objects, such as checks or events, in each output format. */
#pragma once

#include <jansson.h>

#include "tui/options.h"

enum field_kind {
    FIELD_TEXT,
    FIELD_NUMBER,
    FIELD_SIGNED_SHARE, /* in a table, as a percentage with its sign */
};

/* Where a table shows a field. JSON and CSV have them all. */
enum field_place {
    PLACE_COLUMN,
    PLACE_BELOW, /* text, on a line of its own in the last column, unless it is null */
    PLACE_NOWHERE,
};

struct record_field {
    const char *name; /* NULL ends the list */
    enum field_kind kind;
    enum field_place place;
};

/*
 * Opens the output, writes and closes it, and logs errors. JSON is one object with the records under `name`.
 * In a table a missing number is "-"; on a terminal the last column wraps.
 */
int records_write(json_t *records, const char *name, const struct record_field *fields,
                  const struct output_options *where);
