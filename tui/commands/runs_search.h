/* The recordings that meet some conditions, each with its value of some keys. */
#pragma once

#include "tui/commands/runs_file.h"
#include "tui/options.h"
#include "tui/output/units.h"

/* A run's value of a tag, a key of its metadata, a metric or a monitor. */
struct run_cell {
    const char *text; /* borrowed from the run; NULL for a metric, or when it has no such key */
    bool is_metric;
    bool is_count;
    struct value value;
    char shown[VALUE_TEXT_SIZE]; /* of a metric, for people */
};

struct found_run {
    struct run *run;
    struct run_cell *cells; /* one for each of the search's keys */
};

struct search {
    const struct monitors *monitors;
    struct table conditions; /* of struct condition */
    struct names keys;       /* to look up in each run that is found; the first is number 1 */
    struct table found;      /* of struct found_run */
    struct table ranks;      /* of struct run: those that wait for search_jobs() */
    struct table unreadable; /* PAIRS: a file, and why */
    size_t examined;
    struct names known; /* the keys that some run had, and those that were asked for and found */
    struct epoch_cache cache;
    struct frame *totals;
};

struct search search_empty(const struct monitors *monitors);
void search_release(struct search *search);

/* A recording, or a folder of them. Logs its errors; a file in a folder is only noted as unreadable. */
int search_path(struct search *search, const char *path);
/* After all paths: considers the recordings of ranks, each job as one run. Logs its errors. */
int search_jobs(struct search *search);
/* Whether any examined run had the key, or it is a metric. If not, `why` has the nearest. */
bool search_knows(struct search *search, const char *key, struct reason *why);

/* What conditions and sorting go by. NULL when missing. */
const char *run_cell_text(const struct run_cell *cell, char buffer[VALUE_TEXT_SIZE]);
