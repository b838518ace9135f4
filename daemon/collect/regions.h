/* Regions on the daemon's side: their maps, the programs' sources of markers, and their rows' names. */
#pragma once

#include "bpf/region_shared.h"
#include "daemon/collect/programs.h"
#include "daemon/settings.h"
#include "lib/frame/frame.h"

/* Before loading. Without sizes.marking, the maps get one element and the programs stay out. */
void regions_configure(const struct programs *programs, bool can_disable_preemption);
/* Columns of the work rows, or REGION_NO_COUNTER. */
void regions_choose_counters(const struct programs *programs, uint32_t instructions, uint32_t cycles);

struct region_watch;

/* Tells programs that their markers are heard, and probes the settings' functions, until it is freed. */
int region_watch_new(const struct programs *programs, const struct settings *settings,
                     struct region_watch **ret, struct reason *why);
void region_watch_free(struct region_watch *watch); /* accepts NULL */

/* Adds its path, as in "step/solve". */
int region_add_name(const struct region_row *row, struct names *names, name_ref *ret);
/* All but who it is about, and its culprit. */
struct instance_row region_measure(const struct region_instance *instance);
/* Empties a side's table of rows. */
void regions_clear(const struct programs *programs, size_t side, uint32_t used);

/* NULL for work outside regions. */
static inline const struct region_row *region_of_work(const struct programs *programs, size_t side,
                                                      const struct sched_work *work) {
    uint32_t number = work->link.key.detail >> SCHED_REGION_SHIFT;
    return number ? mapped_at(&programs->region_rows, side * programs->region_limit + number - 1) : NULL;
}

static inline const struct region_instance *region_instance_at(const struct programs *programs, size_t side,
                                                               size_t position) {
    return mapped_at(&programs->region_instances,
                     side * programs->region_limit * REGION_INSTANCES_PER_ROW + position);
}

static inline bool region_has_sleeper(const struct programs *programs, uint32_t slot) {
    const volatile struct region_thread *thread =
        programs->sizes.marking ? mapped_at(&programs->region_threads, slot) : NULL;
    return thread && thread->path && thread->asleep_since_ns;
}
