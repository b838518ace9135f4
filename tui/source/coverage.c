#include "tui/source/coverage.h"

#include <sys/param.h>

#include "lib/base/time.h"
#include "tui/options.h"

#define JUMP_MIN_NS (500 * NS_PER_MS)

struct words {
    char text[40];
};

static struct words time_words(uint64_t wall_ns) {
    time_t seconds = (time_t)(wall_ns / NS_PER_S);
    struct tm local = { 0 };
    struct words words;

    localtime_r(&seconds, &local);
    strftime(words.text, sizeof(words.text), "%F %T", &local);
    return words;
}

static struct words length_words(uint64_t ns) {
    double seconds = ns_to_seconds(ns);
    struct words words;

    if (seconds < 60)
        snprintf(words.text, sizeof(words.text), "%.3gs", seconds);
    else if (seconds < 2 * 3600)
        snprintf(words.text, sizeof(words.text), "%.3gmin", seconds / 60);
    else
        snprintf(words.text, sizeof(words.text), "%.1fh", seconds / 3600);
    return words;
}

/* A hash of where each CPU is. The XML would also differ with a machine's memory or kernel. */
static uint64_t layout_of(const struct topology *topology) {
    static const hwloc_obj_type_t levels[] = { HWLOC_OBJ_CORE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_NUMANODE,
                                               HWLOC_OBJ_PACKAGE, HWLOC_OBJ_PU };
    uint64_t hash = 1;

    for (unsigned cpu = 0; cpu < topology_cpu_limit(topology); cpu++)
        for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
            hwloc_obj_t object = topology_object_of(topology, levels[i], cpu);
            hash = hash * 1000003 + (object ? topology_number(object) + 1 : 0);
        }
    return hash;
}

static void follow_layout(struct coverage *coverage, const struct epoch *epoch, const struct frame *frame) {
    uint64_t layout = layout_of(epoch->topology);

    if (coverage->extent.frames && layout != coverage->layout)
        coverage->wall_changed_ns = frame->wall_start_ns;
    coverage->layout = layout;
    coverage->epoch_id = epoch->id;
}

void coverage_add(struct coverage *coverage, const struct epoch *epoch, const struct frame *frame) {
    struct gap gap = { coverage->wall_end_ns, frame->wall_start_ns,
                       saturating_sub(frame->start_ns, coverage->extent.end_ns) };
    uint64_t jump_ns = MAX(gap.wall_start_ns, gap.wall_end_ns) - MIN(gap.wall_start_ns, gap.wall_end_ns);
    bool first = coverage->extent.frames == 0;

    if (first || epoch->id != coverage->epoch_id)
        follow_layout(coverage, epoch, frame);
    if (!first && (gap.length_ns >= NS_PER_MS || jump_ns >= JUMP_MIN_NS) &&
        coverage->gap_count++ < GAPS_NAMED_MAX)
        coverage->gaps[coverage->gap_count - 1] = gap;
    coverage->step_min_ns = first ? epoch->interval_ns : MIN(coverage->step_min_ns, epoch->interval_ns);
    coverage->step_max_ns = MAX(coverage->step_max_ns, epoch->interval_ns);
    coverage->wall_end_ns = frame_wall_end_ns(frame);
    extent_add(&coverage->extent, frame);
}

static void report_gaps(const struct coverage *coverage) {
    for (size_t i = 0; i < MIN(coverage->gap_count, (size_t)GAPS_NAMED_MAX); i++) {
        const struct gap *gap = &coverage->gaps[i];
        if (gap->length_ns)
            log_notice("history has a gap of %s, from %s to %s", length_words(gap->length_ns).text,
                       time_words(gap->wall_start_ns).text, time_words(gap->wall_end_ns).text);
        else
            log_notice("the clock jumped from %s to %s: it was set, or the machine slept",
                       time_words(gap->wall_start_ns).text, time_words(gap->wall_end_ns).text);
    }
    if (coverage->gap_count > GAPS_NAMED_MAX)
        log_notice("history has %zu more gaps or jumps", coverage->gap_count - GAPS_NAMED_MAX);
}

int coverage_report(const struct coverage *coverage, const struct history_answer *answer,
                    uint64_t interval_ns) {
    const struct extent *extent = &coverage->extent;
    bool mixed = coverage->step_min_ns != coverage->step_max_ns;

    if (extent->frames == 0)
        return log_error(ERROR_USAGE, "history has nothing in that span; it reaches from %s to %s",
                         time_words(answer->kept_wall_start_ns).text,
                         time_words(answer->kept_wall_end_ns).text);
    /* Steps are whole, so they may reach past the span's ends. */
    uint64_t span_ns = MAX(answer->until_ns, extent->end_ns) - MIN(answer->from_ns, extent->start_ns);
    log_notice("history covers %s of %s, from %s to %s, in steps of %s%s%s",
               length_words(extent->covered_ns).text, length_words(span_ns).text,
               time_words(extent->wall_start_ns).text, time_words(coverage->wall_end_ns).text,
               length_words(coverage->step_min_ns).text, mixed ? " to " : "",
               mixed ? length_words(coverage->step_max_ns).text : "");
    report_gaps(coverage);
    if (coverage->wall_changed_ns)
        log_notice("the CPUs changed, last at %s; a report across a change places them as they were after it",
                   time_words(coverage->wall_changed_ns).text);
    if (interval_ns && interval_ns < coverage->step_max_ns)
        log_notice("steps that are longer than -i cannot be divided");
    return 0;
}
