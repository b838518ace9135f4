/* What a [log NAME] section asks for. */
#pragma once

#include "daemon/settings.h"
#include "lib/query/cgroup_scope.h"
#include "lib/query/dimension.h"

enum {
    LOG_METRICS_MAX = 64,
    LOG_SECTIONS_MAX = 64,
};

enum relation {
    RELATION_BELOW = 1 << 0,
    RELATION_EQUAL = 1 << 1,
    RELATION_ABOVE = 1 << 2,
};

struct log_plan {
    bool enabled;
    struct names metrics; /* a condition's own comes first */
    struct grouping grouping;
    struct cgroup_scope scope;
    uint64_t every_ns;
    uint64_t top; /* 0 for all rows */
    int priority;
    unsigned
        relations; /* of the first metric to the threshold, under which the condition holds; 0 for none */
    double threshold;
    uint64_t for_ns;
};

/* -EINVAL with "FILE:LINE: cause". Release the plan in every case. */
int log_plan_parse(struct log_plan *plan, const struct config_section *section,
                   const struct monitors *monitors, struct reason *why);
/* The same for names that mean nothing. */
int log_plan_check(const struct log_plan *plan, const struct config_section *section,
                   const struct monitors *monitors, const struct epoch *epoch, struct reason *why);
void log_plan_release(struct log_plan *plan);

/* Adds the events that the logs need counted. Mistakes are left for the checks. */
int log_plans_add_events(const struct monitors *monitors, struct names *events);
