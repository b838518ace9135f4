/* Where a command's results go: stdout or the file given to -o. Errors are logged here. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

/* The reader has gone, as `head` does. It is not logged, and it is not a failure. */
#define ERROR_OUTPUT_CLOSED (-EPIPE)

struct output {
    FILE *stream;
    const char *path; /* NULL for stdout */
};

/* Truncates the file, so call it once the arguments have proved valid. Borrows `path`. */
int output_open(struct output *output, const char *path);
/* Reports the errors of all writes so far. */
int output_flush(struct output *output);
/* Also fine if it was never opened. Some file systems report a failed write only here. */
int output_close(struct output *output);
