/* Puts a daemon's frames on the history's clock and into every tier. It deals with its own failures. */
#pragma once

#include "lib/history/shelf.h"

struct history_writer;

/* Borrows the shelf, and touches no file. */
int history_writer_new(struct shelf *shelf, struct history_writer **ret);
/* Stores the intervals that are under way. Accepts NULL. */
void history_writer_free(struct history_writer *writer);

/* Opens the shelf now, for its readers, and not only with the first frame. */
void history_writer_open(struct history_writer *writer);
/* Comes before the first frame. The epoch is borrowed until the next such call has returned. */
void history_set_epoch(struct history_writer *writer, const struct epoch *epoch);
/* Changes the frame's monotonic times. It may wait for the disk. Trouble is logged once while it lasts. */
void history_write(struct history_writer *writer, struct frame *frame);
/* What kept the last frame from being stored in full, or NULL. Any thread may ask. */
const char *history_trouble(const struct history_writer *writer, struct reason *why);
