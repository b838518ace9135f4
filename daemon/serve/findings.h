/* The daemon's one explainer. It tells the journal of its findings, and the sinks after it can read them. */
#pragma once

#include "daemon/serve/sinks.h"
#include "lib/analysis/explainer.h"

/* What one rule has found. The growths are those of the latest frame. */
struct rule_account {
    const char *rule;
    const char *unchecked; /* why it lacked data, or NULL */
    bool has_no_data;
    unsigned going_on;
    unsigned began;
    double lost_growth_s;
    double lost_s;       /* by all its findings */
    double ended_lost_s; /* by those that have ended */
};

struct findings {
    struct explainer *explainer;
    struct table accounts; /* of struct rule_account */
};

extern const struct sink_kind findings_sink;

/* As of the frame that the sinks are taking. NULL when findings are turned off. */
const struct findings *findings_now(void);
