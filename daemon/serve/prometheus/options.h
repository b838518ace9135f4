/* --listen and the [prometheus] section. */
#pragma once

#include "daemon/serve/prometheus/http.h"
#include "daemon/settings.h"

struct prometheus_options {
    bool enabled;
    union http_address address;
    struct cgroup_scope scope;
    hwloc_obj_type_t level; /* at which cgroups are split */
    uint64_t max_cgroup_series;
    uint64_t expire_ns;
    const struct config_entry *monitors;        /* NULL for all */
    const struct config_entry *cgroup_monitors; /* NULL for none */
};

/* They borrow the settings. Release them in every case. */
int prometheus_options_parse(struct prometheus_options *options, const struct settings *settings,
                             struct reason *why);
void prometheus_options_release(struct prometheus_options *options);
