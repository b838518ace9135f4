#include "daemon/serve/prometheus/options.h"

#include <errno.h>

#include "lib/base/text.h"
#include "lib/base/time.h"

enum {
    SERIES_DEFAULT = 10000,
    SERIES_MAX = 200000,
};

static int parse_listen(struct prometheus_options *options, const char *flag,
                        const struct config_entry *entry, struct reason *why) {
    struct reason cause;

    if (entry && *entry->value) {
        if (http_address_parse(entry->value, &options->address, &cause) < 0)
            return config_error(why, entry->origin, "%s", cause.text);
        options->enabled = true;
    }
    if (flag) {
        if (http_address_parse(flag, &options->address, &cause) < 0)
            return reason_set(why, -EINVAL, "--%s", cause.text);
        options->enabled = true;
    }
    return 0;
}

int prometheus_options_parse(struct prometheus_options *options, const struct settings *settings,
                             struct reason *why) {
    const struct config_section *section = config_find(settings->config, SECTION_PROMETHEUS, "");
    const struct config_entry *level = config_entry(section, "level");
    const struct config_entry *cap = config_entry(section, "max_cgroup_series");
    const struct config_entry *expire = config_entry(section, "expire");

    *options = (struct prometheus_options){
        .level = HWLOC_OBJ_NUMANODE,
        .max_cgroup_series = SERIES_DEFAULT,
        .expire_ns = 600 * NS_PER_S,
        .monitors = config_entry(section, "monitors"),
        .cgroup_monitors = config_entry(section, "cgroup_monitors"),
    };
    if (level && level_parse(level->value, &options->level) < 0)
        return config_error(why, level->origin,
                            "level takes one such as machine, package, numa, l3, core or pu, not '%s'",
                            level->value);
    if (cap && text_to_u64(cap->value, SERIES_MAX, &options->max_cgroup_series) < 0)
        return config_error(why, cap->origin, "max_cgroup_series takes a number from 0 to %d, not '%s'",
                            SERIES_MAX, cap->value);
    if (expire && (duration_parse(expire->value, &options->expire_ns) < 0 || options->expire_ns < NS_PER_S))
        return config_error(why, expire->origin, "expire takes a duration of 1s or more, not '%s'",
                            expire->value);
    int r = parse_listen(options, settings->listen, config_entry(section, "listen"), why);
    return r < 0 ? r : cgroup_scope_parse(&options->scope, section, why);
}

void prometheus_options_release(struct prometheus_options *options) {
    cgroup_scope_release(&options->scope);
}
