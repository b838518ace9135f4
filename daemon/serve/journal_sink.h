/* The sink behind the [journal] and [log NAME] sections. */
#pragma once

#include "daemon/serve/sinks.h"

extern const struct sink_kind journal_sink;
