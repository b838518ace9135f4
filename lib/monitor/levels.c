#include "lib/monitor/levels.h"

#include <errno.h>

#include "lib/base/suggest.h"

/* From the inside out. Nodes and groups may sit anywhere above the cores. */
static const hwloc_obj_type_t order[] = {
    HWLOC_OBJ_PU,      HWLOC_OBJ_CORE,    HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE,
    HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L4CACHE, HWLOC_OBJ_L5CACHE, HWLOC_OBJ_NUMANODE,
    HWLOC_OBJ_GROUP,   HWLOC_OBJ_DIE,     HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE,
};
static const enum dimension_kind task_order[] = { DIMENSION_THREAD, DIMENSION_PROCESS, DIMENSION_CGROUP };

static bool is_topological(struct dimension level) {
    return level.kind == DIMENSION_LEVEL;
}

/* Its place in one of the orders, or -1. */
static int rank(struct dimension level) {
    for (size_t i = 0; i < (is_topological(level) ? ARRAY_SIZE(order) : ARRAY_SIZE(task_order)); i++)
        if (is_topological(level) ? order[i] == level.level : task_order[i] == level.kind)
            return (int)i;
    return -1;
}

int monitor_level_parse(const char *name, struct dimension *ret, struct reason *why) {
    struct suggestions nearest = { .typed = name };

    if (dimension_parse(name, ret, why) >= 0 && rank(*ret) >= 0)
        return 0;
    for (size_t i = 0; i < ARRAY_SIZE(order); i++)
        suggestions_offer(&nearest, level_name(order[i]));
    for (size_t i = 0; i < ARRAY_SIZE(task_order); i++)
        suggestions_offer(&nearest, dimension_name((struct dimension){ .kind = task_order[i] }));
    return reason_set(why, -EINVAL, "unknown level '%s'; nearest: %s", name, suggestions_text(&nearest));
}

static bool floats(hwloc_obj_type_t type) {
    return type == HWLOC_OBJ_NUMANODE || type == HWLOC_OBJ_GROUP;
}

bool level_may_enclose(struct dimension outer, struct dimension inner) {
    if (dimension_equal(outer, LEVEL_MACHINE))
        return true;
    if (is_topological(outer) != is_topological(inner) || rank(inner) < 0)
        return false;
    if (rank(outer) >= rank(inner))
        return true;
    if (!is_topological(outer) || outer.level == HWLOC_OBJ_PU || inner.level == HWLOC_OBJ_MACHINE)
        return false;
    if (outer.level == HWLOC_OBJ_CORE)
        return inner.level == HWLOC_OBJ_L1CACHE;
    return floats(outer.level) || floats(inner.level);
}

struct dimension level_finer(struct dimension a, struct dimension b) {
    if (is_topological(a) != is_topological(b))
        return is_topological(a) ? b : a;
    return rank(a) <= rank(b) ? a : b;
}

bool level_encloses(const struct topology *topology, hwloc_obj_type_t outer, hwloc_obj_type_t inner) {
    if (outer == inner || outer == HWLOC_OBJ_MACHINE || inner == HWLOC_OBJ_PU)
        return true;
    for (unsigned i = 0; i < topology_count(topology, inner); i++) {
        hwloc_const_cpuset_t cpus = topology_object(topology, inner, i)->cpuset;
        hwloc_obj_t holder = topology_object_of(topology, outer, (uint64_t)hwloc_bitmap_first(cpus));
        if (holder && !hwloc_bitmap_isincluded(cpus, holder->cpuset))
            return false;
    }
    return topology_count(topology, inner) > 0;
}

bool grouping_lies_within(const struct grouping *grouping, struct dimension level,
                          const struct topology *topology) {
    for (size_t i = 0; i < grouping->count; i++) {
        struct dimension by = grouping->dimensions[i];
        if (is_topological(by) && is_topological(level) ? level_encloses(topology, level.level, by.level)
                                                        : level_may_enclose(level, by))
            return true;
    }
    return is_topological(level) && level_encloses(topology, level.level, HWLOC_OBJ_MACHINE);
}

struct grouping grouping_beside(const struct grouping *grouping, struct dimension level) {
    struct grouping beside = { 0 };

    for (size_t i = 0; i < grouping->count; i++) {
        struct dimension by = grouping->dimensions[i];
        bool replaced = is_topological(level) ? dimension_is_place(by)
                                              : !is_topological(by) && (level_may_enclose(level, by) ||
                                                                        by.kind == DIMENSION_PROCESS);
        if (!replaced && !dimension_equal(by, LEVEL_MACHINE))
            beside.dimensions[beside.count++] = by;
    }
    return beside;
}

struct dimension grouping_parent(const struct grouping *grouping, const struct topology *topology) {
    struct dimension finest = LEVEL_MACHINE;

    for (size_t i = 0; i < grouping->count; i++)
        if (rank(grouping->dimensions[i]) >= 0)
            finest = level_finer(finest, grouping->dimensions[i]);
    if (finest.kind == DIMENSION_THREAD)
        return (struct dimension){ .kind = DIMENSION_PROCESS };

    struct dimension parent = LEVEL_MACHINE;
    for (size_t i = 0; is_topological(finest) && i < ARRAY_SIZE(order); i++) {
        unsigned count = topology_count(topology, order[i]);
        if (count > topology_count(topology, parent.level) &&
            count < topology_count(topology, finest.level) &&
            level_encloses(topology, order[i], finest.level))
            parent.level = order[i];
    }
    return parent;
}

struct dimension grouping_parts(const struct grouping *grouping) {
    for (size_t i = 0; i < grouping->count; i++)
        if (!dimension_is_place(grouping->dimensions[i]))
            return (struct dimension){ .kind = DIMENSION_THREAD };
    return (struct dimension){ DIMENSION_LEVEL, HWLOC_OBJ_PU };
}
