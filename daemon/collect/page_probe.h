/* Finds the nodes of a sample of one process's pages. */
#pragma once

#include "lib/frame/pages.h"

enum {
    PAGE_PROBES_MAX = 8192, /* in one call */
};

/*
 * Fills in placement->pages through its thread `tid`, and adds the addresses looked up to `probes`. -ENODATA
 * for a process whose memory is too small to matter, or too sparse or scattered to sample within the limits.
 * It blocks while another holds that process's memory map.
 */
int page_probe(struct placement *placement, uint64_t tid, uint64_t *probes);
