#include "daemon/collect/uncore.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "daemon/events/detour.h"
#include "lib/base/time.h"

/* A counter that was enabled for less of the interval has a gap. Reading them one by one explains the rest.
 */
#define GAPLESS_SHARE 0.9

/* One instance of a PMU, in one package or the like. */
struct instance {
    int fd;
    unsigned cpu;
    double scale;
    struct event_reading last;
    uint64_t read_ns;
};

struct shared_event {
    const struct event *event;
    struct table instances;
    hwloc_obj_type_t level;
    bool is_open;
};

struct uncore {
    struct table events;
    struct cpulist online;
};

int uncore_new(const struct event_list *events, struct uncore **ret) {
    CLEANUP(uncore_freep) struct uncore *uncore = calloc(1, sizeof(*uncore));
    if (!uncore)
        return -ENOMEM;
    uncore->events = ARRAY_OF(struct shared_event);
    TABLE_FOREACH(const struct event, event, &events->events) {
        if (*event->missing.text || !event_is_shared(event))
            continue;
        struct shared_event *shared = table_append(&uncore->events, 1);
        if (!shared)
            return -ENOMEM;
        *shared = (struct shared_event){ .event = event, .instances = ARRAY_OF(struct instance) };
    }
    *ret = TAKE(uncore);
    return 0;
}

static void close_instances(struct shared_event *shared) {
    TABLE_FOREACH(struct instance, instance, &shared->instances)
        closep(&instance->fd);
    table_release(&shared->instances);
}

void uncore_free(struct uncore *uncore) {
    if (!uncore)
        return;
    TABLE_FOREACH(struct shared_event, shared, &uncore->events)
        close_instances(shared);
    table_release(&uncore->events);
    free(uncore);
}

/* The kernel names one CPU of each thing that a PMU counts for, but not what that thing is. */
static bool has_one_cpu_each(const struct topology *topology, hwloc_obj_type_t level,
                             const struct cpulist *mask) {
    struct cpulist taken = { 0 };

    CPULIST_FOREACH(cpu, mask) {
        hwloc_obj_t object = topology_object_of(topology, level, cpu);
        if (!object || cpulist_has(&taken, object->logical_index))
            return false;
        cpulist_add(&taken, object->logical_index);
    }
    return true;
}

static bool reaches_every_package(const struct topology *topology, const struct table *instances,
                                  const struct cpulist *online) {
    struct cpulist reached = { 0 };

    TABLE_FOREACH(const struct instance, instance, instances) {
        hwloc_obj_t package = topology_object_of(topology, HWLOC_OBJ_PACKAGE, instance->cpu);
        if (package)
            cpulist_add(&reached, package->logical_index);
    }
    CPULIST_FOREACH(cpu, online) {
        hwloc_obj_t package = topology_object_of(topology, HWLOC_OBJ_PACKAGE, cpu);
        if (!package || !cpulist_has(&reached, package->logical_index))
            return false;
    }
    return true;
}

/* The outermost level that tells a PMU's CPUs apart. What is not in every package is the whole machine's. */
static hwloc_obj_type_t find_level(const struct shared_event *shared, const struct topology *topology,
                                   const struct cpulist *online) {
    static const hwloc_obj_type_t levels[] = { HWLOC_OBJ_PACKAGE, HWLOC_OBJ_DIE, HWLOC_OBJ_L3CACHE,
                                               HWLOC_OBJ_L2CACHE, HWLOC_OBJ_CORE };
    const struct encoding *first = table_first(&shared->event->encodings);
    struct cpulist mask;

    if (!reaches_every_package(topology, &shared->instances, online) || pmu_read_cpus(first->pmu, &mask) < 0)
        return HWLOC_OBJ_MACHINE;
    for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
        if (has_one_cpu_each(topology, levels[i], &mask))
            return levels[i];
    return HWLOC_OBJ_PACKAGE;
}

static int open_instances(struct shared_event *shared) {
    struct cpulist mask;

    close_instances(shared);
    TABLE_FOREACH(const struct encoding, encoding, &shared->event->encodings) {
        (void)pmu_read_cpus(encoding->pmu, &mask);
        CPULIST_FOREACH(cpu, &mask) {
            struct instance *instance = table_append(&shared->instances, 1);
            if (!instance)
                return -ENOMEM;
            *instance = (struct instance){ event_open(&encoding->attr, -1, (int)cpu, -1), cpu,
                                           encoding->scale, .read_ns = clock_ns(CLOCK_MONOTONIC) };
        }
    }
    return 0;
}

enum progress {
    PROGRESS_DEAD, /* it did not open, or hotplug ended it */
    PROGRESS_NONE, /* it got no turn on the hardware */
    PROGRESS_COUNTED,
};

static enum progress read_instance(struct instance *instance, struct reading_row *row) {
    struct event_reading before = instance->last;
    uint64_t since_ns = instance->read_ns;

    instance->read_ns = clock_ns(CLOCK_MONOTONIC);
    if (!event_read(instance->fd, &instance->last) || instance->last.enabled_ns <= before.enabled_ns ||
        instance->last.value < before.value)
        return PROGRESS_DEAD;
    double enabled = (double)(instance->last.enabled_ns - before.enabled_ns);
    double running = (double)saturating_sub(instance->last.running_ns, before.running_ns);
    if (running == 0)
        return PROGRESS_NONE;
    if (running < enabled)
        row->flags |= ROW_SCALED;
    if (enabled < GAPLESS_SHARE * (double)(instance->read_ns - since_ns))
        row->flags |= ROW_ESTIMATED;
    row->sum += (double)(instance->last.value - before.value) * instance->scale * fmax(enabled / running, 1);
    return PROGRESS_COUNTED;
}

/* Every object gets a row, so that one that was not counted is never left out of a sum in silence. */
static int add_rows(const struct shared_event *shared, const struct topology *topology, struct frame *frame,
                    struct reading_row **ret) {
    struct reading_row row = { 0 };
    unsigned count = topology_count(topology, shared->level);

    if (names_add(&frame->names, shared->event->name, &row.series) < 0 ||
        names_add(&frame->names, level_name(shared->level), &row.level) < 0)
        return -ENOMEM;
    *ret = table_append(&frame->readings, count);
    for (unsigned i = 0; *ret && i < count; i++) {
        row.anchor = topology_anchor(topology_object(topology, shared->level, i));
        (*ret)[i] = row;
    }
    return *ret ? 0 : -ENOMEM;
}

/* 1 when all its instances are alive. */
static int read_event(struct shared_event *shared, const struct topology *topology, struct frame *frame) {
    CLEANUP(detour_end) struct detour detour = detour_begin();
    struct reading_row *rows = NULL;
    bool all_alive = shared->instances.count > 0;

    if (add_rows(shared, topology, frame, &rows) < 0)
        return -ENOMEM;
    TABLE_FOREACH(struct instance, instance, &shared->instances) {
        hwloc_obj_t object = shared->level == HWLOC_OBJ_MACHINE
                                 ? topology_object(topology, shared->level, 0)
                                 : topology_object_of(topology, shared->level, instance->cpu);
        if (!object)
            continue;
        struct reading_row *row = &rows[object->logical_index];
        detour_approach(&detour, topology, instance->cpu);
        enum progress progress = read_instance(instance, row);
        if (progress == PROGRESS_COUNTED)
            row->covered_ns = frame->covered_ns;
        else
            row->flags |= ROW_ESTIMATED;
        row->max = row->sum;
        all_alive &= progress != PROGRESS_DEAD;
    }
    return all_alive;
}

/*
 * When the CPU of a shared event goes offline, most drivers move it to another, and some let it die. Nothing
 * brings it back with a package. So after any hotplug they are all opened anew, right after their reading.
 */
int uncore_collect(struct uncore *uncore, const struct topology *topology, const struct cpulist *online,
                   struct frame *frame) {
    bool hotplugged = memcmp(&uncore->online, online, sizeof(*online)) != 0;

    uncore->online = *online;
    TABLE_FOREACH(struct shared_event, shared, &uncore->events) {
        /* hwloc drops a level that hotplug has left with one object per parent. */
        if (shared->is_open && topology_count(topology, shared->level) == 0)
            shared->level = find_level(shared, topology, online);
        int r = shared->is_open ? read_event(shared, topology, frame) : 0;
        if (r > 0 && !hotplugged)
            continue;
        if (r < 0 || open_instances(shared) < 0)
            return -ENOMEM;
        /* Rows merge only while they are of one level. */
        if (!shared->is_open)
            shared->level = find_level(shared, topology, online);
        shared->is_open = true;
    }
    return 0;
}
