/* Making up for the time in which counters were not counting. */
#pragma once

#include "lib/frame/frame.h"

/*
 * Scales each count by run time over counted time, once, so that frames can simply be added afterwards.
 * A row that was never counted gets the rate of its peers on that CPU, or sums would lack it.
 */
int scale_counts(struct frame *frame);
