/* Asks the kernel which CPUs the threads of a frame may run on. */
#pragma once

#include "lib/frame/frame.h"

/*
 * Reads one thread for each 50 µs of the interval, which bounds the cost. Beyond that, threads take turns
 * from frame to frame. The frame's tids must be those of our pid namespace.
 */
int affinity_collect(struct frame *frame);
