/*
 * The configuration: INI files laid over the shipped ones. This checks sections and keys; whoever uses a
 * value checks that, and reports with config_error().
 */
#pragma once

#include <stdbool.h>

#include "lib/base/cleanup.h"
#include "lib/base/log.h"
#include "lib/base/table.h"

enum {
    CONFIG_FILE_MAX = 4 << 20,
    CONFIG_LINE_MAX = 8192,
    CONFIG_SECTIONS_MAX = 8192,
    CONFIG_KEYS_MAX = 64,   /* in one section */
    CONFIG_HEADER_MAX = 49, /* between the brackets; inih cuts there */
};

/* Their names and keys are in sections.c. */
enum section_kind {
    SECTION_COLLECT,
    SECTION_EVENT,
    SECTION_MONITOR,
    SECTION_SOURCE,
    SECTION_PLUGIN,
    SECTION_HISTORY,
    SECTION_ACCESS,
    SECTION_PROMETHEUS,
    SECTION_JOURNAL,
    SECTION_LOG,
    SECTION_RULE,
    SECTION_SIGNAL,
    SECTION_FINDINGS,
    SECTION_KIND_COUNT,
};

struct config_origin {
    const char *file;
    unsigned line; /* 0 for what does not come from a file */
};

struct config_entry {
    const char *key; /* in lower case */
    const char *value;
    struct config_origin origin;
    bool inherited;
};

struct config_section {
    enum section_kind kind;
    const char *name; /* "" for a kind that takes none */
    struct config_origin origin;
    bool shipped;
    bool inherited;       /* from a file that is not this user's to mend */
    struct table entries; /* of struct config_entry */
};

struct config {
    struct table sections; /* of struct config_section, in the order of their first definition */
    struct table paths;    /* of const char *: the files that were read, in order */
    struct table strings;
    struct table index;
};

/* Holds the shipped files. */
int config_new(struct config **ret, struct reason *why);
void config_free(struct config *config); /* accepts NULL */
DEFINE_CLEANUP(struct config *, config_free)

/*
 * A named section replaces an earlier file's of the same kind and name; in the others, keys replace keys. All
 * of these fail with -EINVAL and "FILE:LINE: cause" in `why`.
 */
int config_read_file(struct config *config, const char *path, struct reason *why);
int config_read_text(struct config *config, const char *label, const char *text, size_t size,
                     struct reason *why);
/* topotopd.conf and the conf.d folder, in /etc/topotop or $TOPOTOP_CONFIG_DIR. They need not exist. */
int config_read_system(struct config *config, struct reason *why);
/* topotop.conf and the conf.d folder, in $XDG_CONFIG_HOME/topotop. Likewise. */
int config_read_user(struct config *config, struct reason *why);

/* Adds a monitor that was given on the command line. */
int config_define_monitor(struct config *config, const char *name, const char *value, struct reason *why);
/* Marks all that has been read so far as inherited. */
void config_inherit(struct config *config);

/* Names are found in any letter case; pass "" for a kind without. NULL when there is none. */
const struct config_section *config_find(const struct config *config, enum section_kind kind,
                                         const char *name);
/* Both accept a NULL section, and give NULL for an absent key. */
const struct config_entry *config_entry(const struct config_section *section, const char *key);
const char *config_value(const struct config_section *section, const char *key);

/* Whether both give these keys, or all if `keys` is NULL, the same text in every section of the kind. */
bool config_alike(const struct config *a, const struct config *b, enum section_kind kind,
                  const char *const *keys);

/* The words of a list, which commas or blanks separate. Both give NULL at the end; `entry` may be NULL. */
struct config_words {
    char text[CONFIG_LINE_MAX + 1];
    char *rest;
};
char *config_first_word(struct config_words *words, const struct config_entry *entry);
char *config_next_word(struct config_words *words);

/* 1 for yes, true, on or 1 in any letter case, and 0 for their opposites. Else as config_error(). */
int config_yes_or_no(const struct config_entry *entry, struct reason *why);

/* Sets `why` to "FILE:LINE: ..." and returns -EINVAL. */
int config_error(struct reason *why, struct config_origin origin, const char *format, ...) PRINTF_LIKE(3, 4);
