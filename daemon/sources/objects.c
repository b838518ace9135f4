#include "daemon/sources/objects.h"

bool object_has_any(const struct hwloc_obj *object, const struct cpulist *cpus) {
    for (int cpu = -1; (cpu = hwloc_bitmap_next(object->cpuset, cpu)) >= 0;)
        if (cpulist_has(cpus, (unsigned)cpu))
            return true;
    return false;
}

static struct object copy_object(const struct topology *topology, const struct hwloc_obj *object,
                                 const struct cpulist *isolated) {
    int first = hwloc_bitmap_first(object->cpuset);

    /* hwloc lends a node without CPUs those near it. */
    while (first >= 0 && topology_object_of(topology, object->type, (unsigned)first) != object)
        first = hwloc_bitmap_next(object->cpuset, first);
    return (struct object){
        .shown = { .number = topology_number(object),
                   .os_number =
                       object->os_index == HWLOC_UNKNOWN_INDEX ? object->logical_index : object->os_index,
                   .first_cpu = first,
                   .isolated = first >= 0 && object_has_any(object, isolated) },
        .anchor = topology_anchor(object),
    };
}

struct objects *objects_new(const struct topology *topology, uint64_t levels,
                            const struct cpulist *isolated) {
    struct objects *objects = calloc(1, sizeof(*objects));

    for (hwloc_obj_type_t level = 0; objects && level < HWLOC_OBJ_TYPE_MAX; level++) {
        objects->of_level[level] = ARRAY_OF(struct object);
        for (unsigned i = 0; levels >> level & 1 && i < topology_count(topology, level); i++) {
            struct object copy = copy_object(topology, topology_object(topology, level, i), isolated);
            if (table_extend(&objects->of_level[level], &copy, 1) < 0) {
                objects_free(objects);
                return NULL;
            }
        }
    }
    return objects;
}

void objects_free(struct objects *objects) {
    for (size_t i = 0; objects && i < ARRAY_SIZE(objects->of_level); i++)
        table_release(&objects->of_level[i]);
    free(objects);
}
