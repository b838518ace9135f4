/* What the collector and the export say of themselves. */
#pragma once

#include "daemon/serve/prometheus/registry.h"
#include "lib/frame/epoch.h"
#include "lib/frame/frame.h"

/* Call it last in a round. It moves the registry's own counts into their series, and clears them. */
void exported_health_add(struct registry *registry, const struct epoch *epoch, const struct frame *frame,
                         uint64_t dropped_connections);
