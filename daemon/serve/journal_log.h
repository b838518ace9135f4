/* A [log NAME] section at work: it adds frames up to periods, and logs their rows or its condition. */
#pragma once

#include "daemon/settings.h"
#include "lib/frame/frame.h"

struct metric_log;

/* Borrows nothing, so it can outlast a reload. Leaves `*ret` NULL for a section that is turned off. */
int metric_log_new(const struct config_section *section, const struct monitors *monitors,
                   struct metric_log **ret, struct reason *why);
void metric_log_free(struct metric_log *log); /* accepts NULL */
DEFINE_CLEANUP(struct metric_log *, metric_log_free)

/* Whether their sections say the same. */
bool metric_log_equal(const struct metric_log *a, const struct metric_log *b);

/* Borrows the monitors and the epoch until metric_log_detach(), or until the epoch's id changes. */
void metric_log_take(struct metric_log *log, const struct monitors *monitors, const struct epoch *epoch,
                     const struct frame *frame);
void metric_log_detach(struct metric_log *log);
