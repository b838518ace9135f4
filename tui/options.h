/* The command line. Options come in groups, and each command names the groups that it takes. */
#pragma once

#include <errno.h>

#include "lib/query/dimension.h"
#include "lib/query/filter.h"
#include "tui/definitions.h"
#include "tui/source/moment.h"

/* The error, already logged, that main() turns into exit status 2. No system call of ours returns it. */
#define ERROR_USAGE (-EBADRQC)

enum option_group {
    OPTIONS_SOURCE = 1 << 0,
    OPTIONS_FILTER = 1 << 1,
    OPTIONS_SPAN = 1 << 2,
    OPTIONS_INTERVAL = 1 << 3,
    OPTIONS_GROUPING = 1 << 4,
    OPTIONS_METRICS = 1 << 5,
    OPTIONS_OUTPUT = 1 << 6,
    OPTIONS_OPERANDS = 1 << 7, /* words that are no options, anywhere among them */
    OPTIONS_DOCTOR = 1 << 8,
    OPTIONS_CONFIG = 1 << 9, /* --config alone; OPTIONS_SOURCE and OPTIONS_METRICS include it */
    OPTIONS_RUNS = 1 << 10,
    OPTIONS_DIFF = 1 << 11,
    OPTIONS_EXPORT = 1 << 12,
    OPTIONS_RANGE = 1 << 14, /* --since, --until and --whole-machine; OPTIONS_SPAN includes them */
    OPTIONS_RECORD = 1 << 15,
    OPTIONS_JOB_FILES = 1 << 13, /* --replay takes several */
};

/* One -e [ALIAS=]EVENT. */
struct event_option {
    char *spec;        /* as typed */
    char *name;        /* the metric's: the alias, or else the event */
    const char *event; /* points into `spec` */
};

/* One of the files given to --replay. */
struct replay_file {
    const char *path;
    size_t host; /* numbered by joined_open() */
};

struct source_options {
    const char *socket;          /* --socket, or NULL */
    char *host;                  /* --host, or NULL */
    const char *replay;          /* --replay, or NULL */
    struct table replays;        /* of struct replay_file; several are one job */
    struct table events;         /* of struct event_option */
    struct names implied_events; /* those that -m needs beside them */
    bool sample;                 /* --sample, or a view that needs it */
    const char *undisturbed;     /* --undisturbed, or NULL */
    bool exact;                  /* --exact */
    bool needs_regions;          /* by --markers, --region or --by region */
    bool welcomes_regions;       /* a private daemon is to watch them, but any source will do */
    struct names probes;         /* what --region resolved to */
};

struct span_options {
    uint64_t duration_ns; /* -d, or 0 */
    char **command;       /* what follows --, or NULL */
    struct instant since;
    struct instant until;
};

struct record_options {
    const char *path;  /* "-" for stdout */
    struct table tags; /* PAIRS */
    bool force;
    bool anonymize;
    bool trace;
    uint64_t trace_size_max; /* or 0 */
};

enum output_format {
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_COUNT
};

struct output_options {
    enum output_format format;
    const char *path; /* NULL for stdout */
};

/* Of runs and diff. The tables are of char *. */
struct compare_options {
    struct table where;
    struct table sort;
    struct table fail_on;
    const char *threshold; /* or NULL */
    bool rates;
    bool all;
};

struct export_options {
    const char *to;    /* or NULL */
    uint64_t size_max; /* or 0 */
};

struct options {
    struct source_options source;
    struct filter filter;      /* checked against this machine, or the replay */
    struct names user_names;   /* --user, as typed */
    struct names cgroup_paths; /* --cgroup, as typed */
    bool whole_machine;
    struct replay *replay; /* once replay_open() has been called */
    struct remote *remote; /* once remote_open() has been called */
    struct record_options record;
    struct export_options export;
    struct span_options span;
    uint64_t interval_ns; /* -i, or 0 */
    struct grouping grouping;
    struct table metrics;      /* of char *: the names given to -m, not yet looked up */
    struct table config_paths; /* of const char * */
    struct definitions definitions;
    struct output_options output;
    struct compare_options compare;
    struct table operands; /* of const char *, as typed */
    bool calibrate;
    bool help;
    bool version;
};

/* The groups of commands that read the configuration. */
#define OPTIONS_DEFINITIONS (OPTIONS_CONFIG | OPTIONS_SOURCE | OPTIONS_METRICS)

struct options options_empty(void);
void options_release(struct options *options);

/* Reads the words after argv[0], and borrows them. `groups` is a set of enum option_group. */
int options_parse(struct options *options, unsigned groups, int argc, char **argv);
/* Of what stands before the = in ALIAS=EVENT or NAME=EXPRESSION; 0 when there is no such part. */
size_t options_alias_length(const char *item);
/* NULL past the last one. */
const char *options_operand(const struct options *options, size_t index);
void options_print_help(unsigned groups, FILE *stream);

/* An option that was given and that only a private daemon can obey, or NULL. */
const char *options_for_private_daemon(const struct options *options);
