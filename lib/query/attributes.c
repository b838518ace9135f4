/* What the hardware of a group is: its CPUs, cache and memory. */
#include "lib/query/groups.h"

struct value attribute_cpu_count(const struct query *query, const struct group *group) {
    const struct place *place = table_at(&query->places, group->place);
    return (struct value){ .number = (double)place->cpu_count };
}

struct value attribute_cpu_speed(const struct query *query, const struct group *group) {
    const struct place *place = table_at(&query->places, group->place);
    return place->speed > 0 ? (struct value){ place->speed / (double)place->cpu_count, QUALITY_ESTIMATED }
                            : value_missing(QUALITY_UNDEFINED);
}

/* The group's object at the grouping's lowest level that `accept` takes. */
static hwloc_obj_t lowest_object(const struct query *query, const struct group *group,
                                 int (*accept)(hwloc_obj_type_t type)) {
    const struct topology *topology = query->epoch->topology;
    hwloc_obj_t lowest = NULL;

    for (size_t i = 0; i < query->grouping.count; i++) {
        struct dimension by = query->grouping.dimensions[i];
        if (by.kind != DIMENSION_LEVEL || group->key[i] == GROUP_KEY_NONE || (accept && !accept(by.level)))
            continue;
        hwloc_obj_t object = topology_numbered(topology, by.level, group->key[i]);
        if (object && (!lowest || hwloc_bitmap_isincluded(object->cpuset, lowest->cpuset)))
            lowest = object;
    }
    return lowest;
}

struct value attribute_cache_size(const struct query *query, const struct group *group) {
    hwloc_obj_t cache = lowest_object(query, group, hwloc_obj_type_is_cache);
    if (!cache)
        return value_missing(QUALITY_UNDEFINED);
    return cache->attr->cache.size ? (struct value){ .number = (double)cache->attr->cache.size }
                                   : value_missing(QUALITY_UNSUPPORTED);
}

struct value attribute_memory_size(const struct query *query, const struct group *group) {
    hwloc_obj_t object = lowest_object(query, group, NULL);

    if (!object)
        object = hwloc_get_root_obj(topology_hwloc(query->epoch->topology));
    if (object->total_memory == 0 && object->type != HWLOC_OBJ_NUMANODE)
        return value_missing(QUALITY_UNDEFINED);
    return (struct value){ .number = (double)object->total_memory };
}
