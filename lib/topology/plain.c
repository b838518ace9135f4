#include <errno.h>
#include <string.h>

#include "lib/topology/topology.h"

static bool is_plain(const char *info) {
    static const char *const kept[] = { "CPUVendor",      "CPUModel",    "CPUFamilyNumber",
                                        "CPUModelNumber", "CPUStepping", "Architecture",
                                        "OSName",         "OSRelease",   "Inclusive" };

    for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
        if (strcmp(info, kept[i]) == 0)
            return true;
    return false;
}

/* hwloc 2 has no call that removes an object's name or infos. */
static void strip_object(hwloc_obj_t object) {
    unsigned count = 0;

    free(TAKE(object->name));
    for (unsigned i = 0; i < object->infos_count; i++) {
        if (is_plain(object->infos[i].name)) {
            object->infos[count++] = object->infos[i];
        } else {
            free(object->infos[i].name);
            free(object->infos[i].value);
        }
    }
    object->infos_count = count;
}

int topology_copy_plain(const struct topology *topology, struct topology **ret) {
    hwloc_topology_t copy = NULL;
    char *xml = NULL;
    int size = 0;

    if (hwloc_topology_dup(&copy, topology_hwloc(topology)) < 0)
        return -ENOMEM;
    /* The depths below zero are those of nodes, devices and the like. */
    for (int depth = HWLOC_TYPE_DEPTH_MEMCACHE; depth < hwloc_topology_get_depth(copy); depth++)
        for (hwloc_obj_t object = NULL; (object = hwloc_get_next_obj_by_depth(copy, depth, object));)
            strip_object(object);
    int r = hwloc_topology_export_xmlbuffer(copy, &xml, &size, 0) < 0 ? -ENOMEM : 0;
    if (r >= 0) {
        r = topology_load_xml(xml, topology_cpu_nodes(topology), topology_cpu_limit(topology), ret);
        hwloc_free_xmlbuffer(copy, xml);
    }
    hwloc_topology_destroy(copy);
    return r;
}
