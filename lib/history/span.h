/* Which part of a history a request means. */
#pragma once

#include "lib/history/reader.h"
#include "lib/store/protocol.h"

/* The span ends at `wall_now_ns` at the latest, and may be empty. There must be a segment. */
struct history_span history_find_span(const struct table *segments, const struct request *request,
                                      uint64_t wall_now_ns);
