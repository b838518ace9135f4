/* Findings in the log. What the budget holds back is tried again, so that each begin gets its end. */
#pragma once

#include "lib/analysis/explainer.h"

struct finding_log {
    struct table begun; /* the ids of those that go on as far as the log says */
    struct table ends;  /* entries that wait for room; none begins meanwhile, which bounds them */
    bool said_limit;
};

struct finding_log finding_log_empty(void);

void finding_log_begin(struct finding_log *log, const struct finding *finding);
void finding_log_end(struct finding_log *log, const struct finding *finding);
/* After each frame. */
void finding_log_catch_up(struct finding_log *log, const struct explainer *explainer);
/* Ends those that go on as unwatched, and releases the log. `explainer` may be NULL. */
void finding_log_close(struct finding_log *log, const struct explainer *explainer);
