/* Every option: its names, its help, and what it does to struct options. */
#pragma once

#include "tui/options.h"

enum {
    OPTION_SPECS_MAX = 64
};

/* How an argument reaches take(). Only the first two may be kept; the others are trimmed copies. */
enum argument_form {
    ARGUMENT_VERBATIM,
    ARGUMENT_FILES, /* also the words that follow it: the rest of what a shell made of a pattern */
    ARGUMENT_WORD,
    ARGUMENT_LIST,        /* one call for each item between commas */
    ARGUMENT_EXPRESSIONS, /* a list whose items can be NAME=EXPRESSION */
};

struct option_action {
    enum argument_form form;
    /* Logs every error but -ENOMEM. */
    int (*take)(struct options *options, const char *argument);
    /* Without take(): the offset of the string that gets the argument, or of the bool that is set. */
    size_t member;
};

struct option_spec {
    unsigned group; /* 0 for an option of every command */
    char letter;
    const char *name;
    const char *argument;
    struct option_action action;
    const char *help;
};

extern const struct option_spec option_specs[];
extern const size_t option_spec_count;

#define OPTION_SPECS_FOREACH(spec)                                                                           \
    for (const struct option_spec *(spec) = option_specs; (spec) < option_specs + option_spec_count; (spec)++)
