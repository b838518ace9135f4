/* Lists of flat JSON objects, such as checks or events, in each output format. */
#pragma once

#include <jansson.h>

#include "tui/options.h"

enum field_kind {
    FIELD_TEXT,
    FIELD_NUMBER,
    FIELD_SIGNED_SHARE, /* in a table, as a percentage with its sign */
};

struct record_field {
    const char *name; /* NULL ends the list */
    enum field_kind kind;
    bool not_in_table;
};

/*
 * Opens the output, writes and closes it, and logs errors. JSON is one object with the records under `name`.
 * In a table null is "-" and an absent field is blank; on a terminal the last column wraps.
 */
int records_write(json_t *records, const char *name, const struct record_field *fields,
                  const struct output_options *where);
