/* Keeps track of where the pages of busy processes are, on a thread of its own and within a budget. */
#pragma once

#include "lib/frame/pages.h"

struct page_sampler;

int page_sampler_new(struct page_sampler **ret);
/* Accepts NULL. It does not wait for a look-up that is under way. */
void page_sampler_free(struct page_sampler *sampler);

/*
 * Adds the page rows of the processes that have been sampled, and asks for samples of this frame's busy ones.
 * It never waits for a sample. The frame's pids must be those of our pid namespace.
 */
int page_sampler_collect(struct page_sampler *sampler, const struct topology *topology, struct frame *frame);
