/* The counts of the slices that the overhead budget left unread; see bpf/budget.h. */
#pragma once

#include "daemon/collect/programs.h"

/* Adds them to the rows of a side at rest, by what each row's samples say. The side's total stays exact. */
void unread_share_out(const struct programs *programs, size_t side_number, const struct sched_side *side);
