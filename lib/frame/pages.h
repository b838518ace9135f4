/* Sets where processes ran against where their pages are. */
#pragma once

#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"

/* The series of an epoch whose frames have page rows. Its readings count the addresses looked up. */
#define PAGE_PROBES "page_probes"

enum {
    PLACEMENT_NODES_MAX = 64, /* nodes with higher numbers are left out */
};

/* A process, and a sample of its pages. */
struct placement {
    uint64_t pid;
    uint64_t process_start_ns;
    uint32_t pages[PLACEMENT_NODES_MAX]; /* by the node's number */
};

#define PLACEMENTS TABLE_OF(struct placement, pages)

/* The nodes that have both CPUs and memory, a bit for each. On no other can a thread be near its pages. */
uint64_t pages_home_nodes(const struct topology *topology);
static inline bool pages_can_be_remote(const struct topology *topology) {
    return __builtin_popcountll(pages_home_nodes(topology)) > 1;
}

/* `missing` is why pages are not sampled, or "". */
int pages_declare(struct epoch *epoch, const char *missing);
/* Why the epoch's frames have no page rows, or NULL. */
const char *pages_why_missing(const struct epoch *epoch);

/* Adds the rows of the processes in `placements`, and the reading of PAGE_PROBES. */
int pages_add(struct frame *frame, const struct topology *topology, struct table *placements,
              uint64_t probes);
