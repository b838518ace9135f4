/* The file that a recording goes to. Errors are logged here. */
#pragma once

#include "tui/options.h"

struct record_file {
    char *path; /* with %h and %r replaced */
    const char *label;
    int fd;
    bool created;
};

#define RECORD_FILE_NONE ((struct record_file){ .fd = -1 })

/* Refuses what must not be overwritten. For "-" it takes stdout, and leaves stderr in its place. */
int record_file_prepare(struct record_file *file, const struct options *options);
/* Only this changes the file, so call it once nothing else can be refused. */
int record_file_open(struct record_file *file, const struct options *options);
/* Gives the write errors that some file systems keep until now. */
int record_file_close(struct record_file *file);
/* Removes the file if it is new. */
void record_file_discard(struct record_file *file);
