/* Reads the recording once, merges its frames into samples, and gives those and the traces to an exporter. */
#pragma once

#include "tui/export/export.h"
#include "tui/options.h"

/* Opens the output only once the metrics have proved valid. Logs every error. */
int feed_run(struct export *export, const struct exporter *exporter, const struct options *options);
