/* The chosen monitors, as gauges of the latest whole interval. */
#pragma once

#include "daemon/serve/prometheus/options.h"
#include "daemon/serve/prometheus/registry.h"

struct exported_monitors;

/* -EINVAL with "FILE:LINE: cause" for a wrong name in the options. */
int exported_monitors_check(const struct prometheus_options *options, const struct monitors *monitors,
                            struct reason *why);

/* For one epoch. Borrows all. */
int exported_monitors_new(const struct prometheus_options *options, const struct monitors *monitors,
                          const struct epoch *epoch, struct exported_monitors **ret, struct reason *why);
void exported_monitors_free(struct exported_monitors *exported); /* accepts NULL */
DEFINE_CLEANUP(struct exported_monitors *, exported_monitors_free)

int exported_monitors_add(struct exported_monitors *exported, const struct frame *frame,
                          struct registry *registry);
