/* The thread that writes the log, behind a queue, so that only it ever waits for the output. */
#pragma once

#include "daemon/serve/journal_entry.h"

enum {
    JOURNAL_QUEUE_BYTES = 4 << 20
};

enum journal_target {
    JOURNAL_TO_NOWHERE,
    JOURNAL_TO_JOURNALD,
    JOURNAL_TO_TERMINAL, /* the messages alone, on stderr */
    JOURNAL_TO_STDERR,
    JOURNAL_TO_FILE,
};

struct journal_output {
    enum journal_target target;
    int fd; /* of a file, else -1 */
};

/* Starts the thread if need be. What is still queued goes to the new output, whose descriptor it takes. */
int journal_writer_direct(struct journal_output output);

/* Whether the queue holds less than `bytes`. */
bool journal_writer_has_room(size_t bytes);
/* Queues a copy, if so. */
bool journal_writer_offer(const struct journal_entry *entry, size_t bytes);
/* How many queued entries have been lost since the last call. */
uint64_t journal_writer_take_refused(void);
/* Waits until all is written, but no longer than this. */
void journal_writer_drain(uint64_t patience_ns);
