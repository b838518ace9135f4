/* One entry of the log, and its two encodings. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <syslog.h>

#include "lib/base/cleanup.h"
#include "lib/base/log.h"
#include "lib/base/table.h"

enum {
    JOURNAL_TEXT_MAX = 8192, /* of a value, before it is escaped; twice the longest path */
    JOURNAL_NAME_MAX = 64,   /* journald drops a field with a longer name */
};

struct journal_entry {
    int priority;
    bool is_diagnostic;  /* also for stderr, when the log goes to a file or nowhere */
    bool incomplete;     /* memory ran out */
    struct table fields; /* of char: for each a letter for its type, NAME=VALUE and a terminator */
};

struct journal_entry journal_entry_new(int priority, const char *event, const char *format, ...)
    PRINTF_LIKE(3, 4);
void journal_entry_release(struct journal_entry *entry);

/* The field's name becomes TOPOTOP_ and `name` in capitals, with _ for what journald does not take. */
void journal_entry_text(struct journal_entry *entry, const char *name, const char *untrusted);
void journal_entry_number(struct journal_entry *entry, const char *name, double number);
void journal_entry_count(struct journal_entry *entry, const char *name, uint64_t count);
void journal_entry_time(struct journal_entry *entry, const char *name, uint64_t wall_ns);
/* That name. False when it is too long. */
bool journal_field_name(const char *name, char out[JOURNAL_NAME_MAX + 1]);

/* These need a complete entry. */
const char *journal_entry_message(const struct journal_entry *entry);
/* Blocks while journald is behind. */
int journal_entry_submit(const struct journal_entry *entry);
/* A line with its newline, to be freed; NULL when out of memory. */
char *journal_entry_json(const struct journal_entry *entry);
