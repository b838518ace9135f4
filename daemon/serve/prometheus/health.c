#include "daemon/serve/prometheus/health.h"

#include "lib/base/time.h"
#include "lib/query/metric.h"

static const struct labels no_labels;

static void count(struct registry *registry, const char *name, const char *help, uint64_t growth) {
    registry_put_number(registry, name, FAMILY_COUNTER, help, &no_labels, (double)growth);
}

static void add_losses(struct registry *registry, const struct frame *frame) {
    count(registry, "topotop_merged_rows_total", "Charges that went to a merged row, as a table was full",
          frame->health[HEALTH_MERGED_ROWS]);
    count(registry, "topotop_merged_details_total", "Blame, histogram and move entries that lost detail",
          frame->health[HEALTH_MERGED_DETAILS]);
    count(registry, "topotop_untracked_switches_total", "Switches to threads beyond the thread table",
          frame->health[HEALTH_UNTRACKED_SWITCHES]);
    count(registry, "topotop_missed_switches_total", "Switches for which the kernel skipped the hook",
          frame->health[HEALTH_MISSED_SWITCHES]);
    count(registry, "topotop_event_read_errors_total", "Reads of perf counters that failed",
          frame->health[HEALTH_COUNTER_ERRORS]);
    count(registry, "topotop_unread_slices_total", "Slices whose counters the overhead budget left unread",
          frame->health[HEALTH_UNREAD_SLICES]);
    registry_put_number(registry, "topotop_hooks_cpu_seconds_total", FAMILY_COUNTER,
                        "CPU time of topotopd's BPF programs", &no_labels,
                        ns_to_seconds(frame->health[HEALTH_HOOKS_NS]));
}

static void add_region_losses(struct registry *registry, const struct frame *frame) {
    count(registry, "topotop_unbalanced_markers_total", "Ends without a begin, and regions without an end",
          frame->health[HEALTH_UNBALANCED_MARKERS]);
    count(registry, "topotop_lost_regions_total", "Times that a region or an instance found no room",
          frame->health[HEALTH_LOST_REGIONS]);
}

static void add_qualities(struct registry *registry) {
    family_ref inexact = registry_family(registry, "topotop_inexact_frames_total", FAMILY_COUNTER,
                                         "Frames by the worst quality of what they gave to a metric");
    struct labels labels;

    for (family_ref ref = 1; ref <= registry->families.count; ref++) {
        struct family *family = registry_family_at(registry, ref);
        if (family->worst != QUALITY_EXACT)
            family->was_inexact = true;
        for (enum quality quality = QUALITY_SCALED; family->was_inexact && quality <= QUALITY_STALE;
             quality++) {
            labels_clear(&labels);
            labels_add(&labels, "metric", names_get(&registry->family_names, ref));
            labels_add(&labels, "quality", quality_name(quality));
            registry_put(registry, inexact, &labels,
                         (struct sample){ .value = { .number = family->worst == quality } });
        }
    }
}

static void add_descriptions(struct registry *registry, const struct epoch *epoch) {
    struct labels labels;

    labels_clear(&labels);
    labels_add(&labels, "version", TOPOTOP_VERSION);
    labels_add(&labels, "collector", collector_name(epoch->collector));
    registry_put_number(registry, "topotop_build_info", FAMILY_GAUGE, "The version, and how it measures",
                        &labels, 1);
    for (size_t i = 0; i < metric_count(epoch); i++) {
        struct metric metric = metric_at(epoch, i);
        if (!metric.missing)
            continue;
        labels_clear(&labels);
        labels_add(&labels, "metric", metric.name);
        labels_add(&labels, "reason", metric.missing);
        registry_put_number(registry, "topotop_unsupported_info", FAMILY_GAUGE,
                            "What cannot be measured here", &labels, 1);
    }
}

static uint64_t take(uint64_t *counter) {
    uint64_t taken = *counter;
    *counter = 0;
    return taken;
}

void exported_health_add(struct registry *registry, const struct epoch *epoch, const struct frame *frame,
                         uint64_t dropped_connections) {
    add_qualities(registry);
    add_descriptions(registry, epoch);
    if (epoch->collector != COLLECTOR_PROC)
        add_losses(registry, frame);
    if (epoch->has_regions)
        add_region_losses(registry, frame);
    registry_put_number(registry, "topotop_measured_seconds_total", FAMILY_COUNTER,
                        "Time that the counters cover", &no_labels, ns_to_seconds(frame->covered_ns));
    registry_put_number(registry, "topotop_last_frame_timestamp_seconds", FAMILY_GAUGE,
                        "When the latest frame ended", &no_labels,
                        ns_to_seconds(frame->wall_start_ns + (frame->end_ns - frame->start_ns)));
    registry_put_number(registry, "topotop_daemon_cpu_seconds_total", FAMILY_COUNTER,
                        "CPU time of topotopd, without its hooks", &no_labels,
                        ns_to_seconds(frame->health[HEALTH_DAEMON_CPU_NS]));
    registry_put_number(registry, "topotop_export_cgroup_series", FAMILY_GAUGE,
                        "Series that count towards the cap", &no_labels, (double)registry->capped);
    registry_put_number(registry, "topotop_export_cgroup_series_limit", FAMILY_GAUGE,
                        "The cap: max_cgroup_series", &no_labels, (double)registry->cap);
    count(registry, "topotop_export_overflows_total", "Times that the cap refused a new series",
          take(&registry->refused));
    count(registry, "topotop_export_expired_series_total", "Series that were dropped for their age",
          take(&registry->expired));
    count(registry, "topotop_export_errors_total", "Times that values were lost for lack of memory",
          take(&registry->errors));
    count(registry, "topotop_export_dropped_connections_total", "HTTP connections that a limit ended",
          dropped_connections);
}
