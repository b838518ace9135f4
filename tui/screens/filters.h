/* What the screen does with filters. */
#pragma once

#include "lib/base/log.h"
#include "lib/query/filter.h"

/* Adds all of `from` to an empty filter. */
int filter_copy(struct filter *to, const struct filter *from);
/* "cgroup /a or /b pid 12", with untrusted bytes; "" when it takes everything. */
void filter_describe(const struct filter *filter, struct reason *ret);
/* The CPUs on which something that both filters take ran or waited. Without any, only the CPUs of `within`
 * count. */
void filter_footprint(const struct filter *filter, const struct filter *within, const struct frame *frame,
                      struct cpulist *ret);
