#include "daemon/serve/prometheus/sink.h"

#include <errno.h>

#include "daemon/serve/prometheus/findings.h"
#include "daemon/serve/prometheus/health.h"
#include "daemon/serve/prometheus/monitors.h"
#include "daemon/serve/prometheus/totals.h"
#include "lib/base/cgroupfs.h"

enum {
    SWEEPS_PER_EXPIRY = 10
};

struct exporter {
    struct sink sink;
    const struct settings *settings;
    struct prometheus_options options;
    struct registry registry;
    struct exported_totals *totals;
    struct exported_monitors *monitors;
    uint64_t epoch_id; /* of the monitors */
    struct frame *scoped;
    struct http *http;
    uint64_t swept_ns;
    char cgroup_mount[PATH_MAX]; /* or "" */
};

static bool cgroup_exists(const char *cgroup, void *mount) {
    char path[2 * PATH_MAX];

    snprintf(path, sizeof(path), "%s%s", (const char *)mount, cgroup);
    return *(const char *)mount && access(path, F_OK) == 0;
}

static int add_frame(struct exporter *exporter, const struct epoch *epoch, const struct frame *frame) {
    struct reason why;
    int r = 0;

    if (!cgroup_scope_is_whole(&exporter->options.scope)) {
        r = cgroup_scope_apply(&exporter->options.scope, epoch, frame, exporter->scoped);
        frame = exporter->scoped;
    }
    if (r >= 0)
        r = exported_totals_add(exporter->totals, epoch, frame);
    if (exporter->epoch_id != epoch->id)
        exported_monitors_free(TAKE(exporter->monitors));
    exporter->epoch_id = epoch->id;
    if (r >= 0 && !exporter->monitors)
        r = exported_monitors_new(&exporter->options, exporter->settings->monitors, epoch,
                                  &exporter->monitors, &why);
    return r < 0 ? r : exported_monitors_add(exporter->monitors, frame, &exporter->registry);
}

static void exporter_take(struct sink *sink, const struct epoch *epoch, const struct frame *frame) {
    struct exporter *exporter = (struct exporter *)sink;
    struct registry *registry = &exporter->registry;

    registry_begin_round(registry, frame->end_ns);
    registry->errors += add_frame(exporter, epoch, frame) < 0;
    if (findings_now())
        registry->errors +=
            exported_findings_add(registry, findings_now(), epoch, &exporter->options.scope) < 0;
    exported_health_add(registry, epoch, frame, http_take_dropped(exporter->http));
    if (frame->end_ns - exporter->swept_ns >= exporter->options.expire_ns / SWEEPS_PER_EXPIRY) {
        registry_expire(registry, exporter->options.expire_ns, cgroup_exists, exporter->cgroup_mount);
        exporter->swept_ns = frame->end_ns;
    }
    http_page_changed(exporter->http);
}

static void exporter_free(struct sink *sink) {
    struct exporter *exporter = (struct exporter *)sink;

    http_free(exporter->http);
    exported_monitors_free(exporter->monitors);
    exported_totals_free(exporter->totals);
    frame_free(exporter->scoped);
    registry_release(&exporter->registry);
    prometheus_options_release(&exporter->options);
    free(exporter);
}

static void write_page(FILE *out, void *registry) {
    registry_write(registry, out);
}

static int start_listening(struct exporter *exporter, sd_event *loop, struct reason *why) {
    http_free(TAKE(exporter->http));
    return http_new(&exporter->options.address, loop, write_page, &exporter->registry, &exporter->http, why);
}

/* A cgroup's counters stay while it exists. Those that nothing feeds any more would pass for idle ones. */
static bool feed_same_counters(const struct settings *a, const struct settings *b) {
    static const char *const scope[] = { CGROUP_SCOPE_KEYS, NULL };
    static const char *const shape[] = { CGROUP_SCOPE_KEYS, "level", "max_cgroup_series", NULL };

    return settings_count_alike(a, b) && config_alike(a->config, b->config, SECTION_COLLECT, scope) &&
           config_alike(a->config, b->config, SECTION_PROMETHEUS, shape) &&
           config_alike(a->config, b->config, SECTION_SOURCE, NULL) &&
           config_alike(a->config, b->config, SECTION_PLUGIN, NULL);
}

static int exporter_follow(struct sink *sink, const struct settings *settings, sd_event *loop,
                           struct reason *why) {
    CLEANUP(prometheus_options_release) struct prometheus_options options = { 0 };
    struct exporter *exporter = (struct exporter *)sink;

    int r = prometheus_options_parse(&options, settings, why);
    if (r < 0)
        return r;
    if (!options.enabled || !feed_same_counters(exporter->settings, settings))
        return 0;
    struct prometheus_options old = exporter->options;
    bool stays = exporter->http && http_address_equal(&old.address, &options.address);
    exported_monitors_free(TAKE(exporter->monitors));
    exporter->settings = settings;
    exporter->options = options;
    options = old;
    r = stays ? 0 : start_listening(exporter, loop, why);
    return r < 0 ? r : 1;
}

static int exporter_start(struct exporter *exporter, sd_event *loop, struct reason *why) {
    exporter->registry = registry_empty(exporter->options.max_cgroup_series);
    if (cgroupfs_mount_point(exporter->cgroup_mount) < 0)
        exporter->cgroup_mount[0] = '\0';
    if (frame_new(&exporter->scoped) < 0 ||
        exported_totals_new(&exporter->registry, exporter->options.level, &exporter->totals) < 0)
        return reason_set(why, -ENOMEM, "out of memory");
    return start_listening(exporter, loop, why);
}

static int exporter_open(const struct settings *settings, sd_event *loop, struct sink **ret,
                         struct reason *why) {
    struct exporter *exporter = malloc(sizeof(*exporter));
    if (!exporter)
        return reason_set(why, -ENOMEM, "out of memory");
    *exporter = (struct exporter){
        .sink = { .take = exporter_take, .follow = exporter_follow, .free = exporter_free },
        .settings = settings
    };

    int r = prometheus_options_parse(&exporter->options, settings, why);
    if (r >= 0 && exporter->options.enabled)
        r = exporter_start(exporter, loop, why);
    if (r >= 0 && exporter->options.enabled)
        *ret = &exporter->sink;
    else
        exporter_free(&exporter->sink);
    return r;
}

static int exporter_check(const struct settings *settings, const struct epoch *epoch, struct reason *why) {
    CLEANUP(prometheus_options_release) struct prometheus_options options = { 0 };

    (void)epoch;
    int r = prometheus_options_parse(&options, settings, why);
    return r < 0 ? r : exported_monitors_check(&options, settings->monitors, why);
}

const struct sink_kind prometheus_sink = { .check = exporter_check, .open = exporter_open };
