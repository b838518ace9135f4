/* What `explain` found, in each output format. */
#pragma once

#include "lib/analysis/explainer.h"
#include "lib/analysis/instances.h"
#include "lib/analysis/phases.h"
#include "tui/options.h"

struct explanation {
    struct explainer *explainer;
    struct phases *phases;
    struct table unchecked; /* of struct unchecked */
    struct instances *instances;
    struct table regions; /* of struct repeated_region */
    bool has_regions;     /* they were watched */
    size_t rule_count;
    char host[256];
    enum collector_kind collector;
    uint64_t wall_start_ns;
    uint64_t covered_ns;
    uint64_t health[HEALTH_COUNT];
    uint64_t unattributed_ns; /* in the frames that had much of it */
};

/* -ENOMEM is the only error: those of the stream are left for its flush. */
int explanation_print(const struct explanation *explanation, enum output_format format, FILE *stream);
