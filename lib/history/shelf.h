/* A history's directory: appends frames to each tier's segment, and deletes what the limits have no room for.
 */
#pragma once

#include "lib/history/segments.h"

struct history_limits {
    uint64_t age_ns;
    uint64_t size;
};

struct shelf;

/* Touches no file. Copies `directory`. */
int shelf_new(const char *directory, struct history_limits limits, struct shelf **ret);
void shelf_free(struct shelf *shelf); /* accepts NULL */

/* Makes the directory, locks it and lists it. -EBUSY while another writer has it. It can be tried again. */
int shelf_open(struct shelf *shelf);
/* After a failure the tier goes on in a new segment. -EMSGSIZE if the frame alone exceeds the tier's share.
 */
int shelf_append(struct shelf *shelf, unsigned tier, const struct epoch *epoch, const struct frame *frame);
/* Ends the tier's segment, if one is open. */
void shelf_seal(struct shelf *shelf, unsigned tier);
/* Above 1, frames as large as its last would fill the tier's share before they reach its age. */
double shelf_load(const struct shelf *shelf, unsigned tier);
/* Whether the file system's free space, and not the limit of size, made the last append delete segments. */
bool shelf_is_cramped(const struct shelf *shelf);

/* Any thread may call these two. They never wait for the disk. */
const char *shelf_directory(const struct shelf *shelf);
/* Appends to a SEGMENTS table. */
int shelf_list(struct shelf *shelf, struct table *segments);
