/* The daemon's findings: totals for each rule, and the severity of the costliest that go on. */
#pragma once

#include "daemon/serve/findings.h"
#include "daemon/serve/prometheus/registry.h"

enum {
    EXPORTED_FINDINGS_MAX = 32
};

int exported_findings_add(struct registry *registry, const struct findings *findings,
                          const struct epoch *epoch, const struct cgroup_scope *scope);
