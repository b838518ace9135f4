#include <errno.h>
#include <sys/param.h>

#include "lib/query/groups.h"
#include "lib/topology/speed.h"

static uint64_t cpu_key(const struct topology *topology, struct dimension dimension, uint64_t cpu) {
    if (!dimension_is_place(dimension))
        return 0;
    if (dimension.kind == DIMENSION_KIND) {
        int kind = topology_kind_of(topology, cpu);
        return kind < 0 ? GROUP_KEY_NONE : (uint64_t)kind;
    }
    if (dimension.level == HWLOC_OBJ_PU)
        return cpu;
    if (dimension.level == HWLOC_OBJ_MACHINE)
        return 0;
    hwloc_obj_t object = topology_object_of(topology, dimension.level, cpu);
    return object ? topology_number(object) : GROUP_KEY_NONE;
}

static int place_cpu(struct query *query, uint64_t cpu) {
    uint32_t *position = table_at(&query->place_of_cpu, cpu);
    uint64_t key[DIMENSIONS_MAX] = { 0 };

    if (*position != NO_PLACE)
        return 0;
    for (size_t i = 0; i < query->grouping.count; i++)
        key[i] = cpu_key(query->epoch->topology, query->grouping.dimensions[i], cpu);
    struct place *place = table_upsert(&query->places, key);
    if (!place)
        return -ENOMEM;
    place->cpu_count++;
    if (topology_kind_count(query->epoch->topology) > 1)
        place->speed += topology_speed_of(query->epoch->topology, cpu);
    *position = (uint32_t)table_position(&query->places, place);
    return 0;
}

static bool by_level_alone(const struct query *query, hwloc_obj_type_t level) {
    const struct dimension *first = &query->grouping.dimensions[0];
    return query->grouping.count == 1 && first->kind == DIMENSION_LEVEL && first->level == level;
}

static int place_known_cpus(struct query *query, const struct filter *filter) {
    const struct topology *topology = query->epoch->topology;
    hwloc_const_cpuset_t present = hwloc_topology_get_complete_cpuset(topology_hwloc(topology));

    for (unsigned cpu = 0; cpu < topology_cpu_limit(topology); cpu++) {
        /* Of a CPU that has been offline all along, only the number is known. */
        bool listed = topology_has_cpu(topology, cpu) ||
                      (by_level_alone(query, HWLOC_OBJ_PU) && hwloc_bitmap_isset(present, cpu));
        if (listed && filter_takes_cpu(filter, cpu) && place_cpu(query, cpu) < 0)
            return -ENOMEM;
    }
    if (by_level_alone(query, HWLOC_OBJ_NUMANODE) && !filter->has_cpus) {
        for (unsigned i = 0; i < topology_count(topology, HWLOC_OBJ_NUMANODE); i++) {
            uint64_t key[DIMENSIONS_MAX] = { topology_number(
                topology_object(topology, HWLOC_OBJ_NUMANODE, i)) };
            if (!table_upsert(&query->places, key))
                return -ENOMEM;
        }
    }
    return 0;
}

int query_lay_out_places(struct query *query, const struct filter *filter) {
    size_t limit = topology_cpu_limit(query->epoch->topology);
    TABLE_FOREACH(const struct cpu_row, row, &query->frame->cpus)
        limit = MAX(limit, row->cpu + 1);

    table_truncate(&query->places, 0);
    table_truncate(&query->place_of_cpu, 0);
    if (!table_append(&query->place_of_cpu, limit))
        return -ENOMEM;
    TABLE_FOREACH(uint32_t, position, &query->place_of_cpu)
        *position = NO_PLACE;
    if (place_known_cpus(query, filter) < 0)
        return -ENOMEM;

    TABLE_FOREACH(const struct cpu_row, row, &query->frame->cpus) {
        if (!filter_takes_cpu(filter, row->cpu))
            continue;
        if (place_cpu(query, row->cpu) < 0)
            return -ENOMEM;
        struct place *place = table_at(&query->places, *(uint32_t *)table_at(&query->place_of_cpu, row->cpu));
        place->available_ns += row->covered_ns;
        place->flags |= row->flags;
    }
    return 0;
}

static uint32_t place_of_node_without_cpus(struct query *query, const struct hwloc_obj *node) {
    hwloc_topology_t hwloc = topology_hwloc(query->epoch->topology);
    uint64_t key[DIMENSIONS_MAX] = { 0 };

    for (size_t i = 0; i < query->grouping.count; i++) {
        struct dimension dimension = query->grouping.dimensions[i];
        const struct hwloc_obj *holder = node;
        if (dimension.kind != DIMENSION_LEVEL)
            return NO_PLACE;
        if (dimension.level != HWLOC_OBJ_NUMANODE)
            holder = hwloc_get_ancestor_obj_by_type(hwloc, dimension.level, (hwloc_obj_t)node);
        if (!holder)
            return NO_PLACE;
        key[i] = topology_number(holder);
    }
    const struct place *place = table_find(&query->places, key);
    return place ? (uint32_t)table_position(&query->places, place) : NO_PLACE;
}

static bool cpus_share_place(const struct query *query, unsigned a, unsigned b) {
    for (size_t i = 0; i < query->grouping.count; i++)
        if (cpu_key(query->epoch->topology, query->grouping.dimensions[i], a) !=
            cpu_key(query->epoch->topology, query->grouping.dimensions[i], b))
            return false;
    return true;
}

uint32_t query_place_of_object(struct query *query, const struct hwloc_obj *object) {
    bool is_node = object->type == HWLOC_OBJ_NUMANODE;
    uint32_t place = NO_PLACE;
    int first = -1;

    for (int cpu = -1; (cpu = hwloc_bitmap_next(object->cpuset, cpu)) >= 0;) {
        if ((size_t)cpu >= query->place_of_cpu.count)
            break;
        if (is_node && topology_object_of(query->epoch->topology, object->type, (unsigned)cpu) != object)
            continue;
        if (first < 0)
            first = cpu;
        /* CPUs that the filter leaves out count too: a package's reading is not one core's. */
        if (!cpus_share_place(query, (unsigned)first, (unsigned)cpu))
            return NO_PLACE;
        place = MIN(place, *(uint32_t *)table_at(&query->place_of_cpu, (size_t)cpu));
    }
    return first < 0 && is_node ? place_of_node_without_cpus(query, object) : place;
}
