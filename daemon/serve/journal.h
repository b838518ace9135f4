/*
 * The daemon's log: entries with fields, for the journal or as JSON lines. Any thread may log, and none ever
 * waits for the output. Until journal_direct() has been called, an entry is just its message on stderr.
 */
#pragma once

#include "daemon/serve/journal_entry.h"
#include "daemon/serve/journal_writer.h"

enum {
    JOURNAL_WINDOW_S = 30, /* journald's own */
    JOURNAL_CHANGES_PER_WINDOW = 500,
    JOURNAL_FINDINGS_PER_WINDOW = 200,
};

/* Each has a budget of its own, so that a flood of one cannot hide another. */
enum journal_class {
    JOURNAL_SAMPLES,
    JOURNAL_CONDITIONS,
    JOURNAL_FINDINGS,
    JOURNAL_CHANGES,
    JOURNAL_CLASS_COUNT,
};

/* Pairs of a field's name, without TOPOTOP_, and its text. */
#define JOURNAL_FIELDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/*
 * Logs a change of state. `priority` is syslog's, and `fields` may be NULL. What lasts is logged twice, with
 * the field STATE as "begin" and as "end".
 */
void journal_change(int priority, const char *event, const char *const *fields, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Releases the entry. False when it was held back, which is counted and said. */
bool journal_send(struct journal_entry *entry, enum journal_class class);
/* For those who try again: whether an entry would be taken now. */
bool journal_has_room(enum journal_class class);

/* Sends the log, and log.h's messages, to `output` from now on. Takes over its descriptor in every case. */
int journal_direct(struct journal_output output, uint64_t samples_per_window);
/* Says what has been held back, at most once a window. Call it regularly. */
void journal_tick(void);
/* Gives the output a moment to take what is left. */
void journal_finish(void);
