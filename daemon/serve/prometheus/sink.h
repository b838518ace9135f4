/* /metrics for Prometheus. */
#pragma once

#include "daemon/serve/sinks.h"

extern const struct sink_kind prometheus_sink;
