/* Rows of CSV, quoted as RFC 4180 says and ended by a line feed. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "lib/base/log.h"

struct csv {
    FILE *stream;
    bool in_row;
};

/* Takes any bytes. What a spreadsheet would run as a formula gets an apostrophe in front. */
void csv_text(struct csv *csv, const char *text);
void csv_number(struct csv *csv, const char *format, ...) PRINTF_LIKE(2, 3);
void csv_end_row(struct csv *csv);
