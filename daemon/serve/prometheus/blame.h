/* Who waited behind whom, by cgroup. */
#pragma once

#include "daemon/serve/prometheus/registry.h"
#include "lib/base/time.h"
#include "lib/frame/frame.h"

int exported_blame_add(struct registry *registry, const struct frame *frame);

/* `flags` are those of the rows that were summed. */
static inline struct value wait_value(uint64_t ns, uint64_t flags) {
    return (struct value){ ns_to_seconds(ns),
                           flags & (ROW_ESTIMATED | ROW_WAIT_ESTIMATED) ? QUALITY_ESTIMATED : QUALITY_EXACT };
}
