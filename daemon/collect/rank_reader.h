/* The ranks of processes whose start the hooks did not see, from /proc/PID/environ. */
#pragma once

#include "lib/frame/frame.h"

/* In thread_row.rank, between the backend and rank_reader_complete(). */
#define RANK_UNREAD UINT64_C(0xffffff)

struct rank_reader;

int rank_reader_new(struct rank_reader **ret);
void rank_reader_free(struct rank_reader *reader); /* accepts NULL */

/* Replaces every RANK_UNREAD. With `foreign_pids` nothing can be looked up, and those have no rank. */
int rank_reader_complete(struct rank_reader *reader, struct frame *frame, bool foreign_pids);
