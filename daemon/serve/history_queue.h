/* Takes frames from the event loop to a thread that stores them, so that no disk can hold up the loop. */
#pragma once

#include <time.h>

#include "lib/history/writer.h"

struct history_queue;

/* Borrows the writer, which only the thread uses from now on. */
int history_queue_new(struct history_writer *writer, struct history_queue **ret);
/*
 * Waits until CLOCK_REALTIME is `deadline` for all to be stored. False if the disk hangs: the thread then
 * lives on, and the writer with it. Accepts NULL.
 */
bool history_queue_free(struct history_queue *queue, const struct timespec *deadline);

/* Copies. Frames that clients' cuts have made short are put together again. */
void history_queue_add(struct history_queue *queue, const struct epoch *epoch, const struct frame *frame);
/* For other threads. False if the history has not been listed by then. */
bool history_queue_await_open(struct history_queue *queue, const struct timespec *deadline);
