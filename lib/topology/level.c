#include <errno.h>
#include <strings.h>

#include "lib/topology/topology.h"

/* A type's first entry is its name; the others are spellings that hwloc and lscpu users know. */
static const struct {
    const char *name;
    hwloc_obj_type_t type;
} levels[] = {
    { "pu", HWLOC_OBJ_PU },           { "core", HWLOC_OBJ_CORE },
    { "l1", HWLOC_OBJ_L1CACHE },      { "l2", HWLOC_OBJ_L2CACHE },
    { "l3", HWLOC_OBJ_L3CACHE },      { "l4", HWLOC_OBJ_L4CACHE },
    { "l5", HWLOC_OBJ_L5CACHE },      { "group", HWLOC_OBJ_GROUP },
    { "numa", HWLOC_OBJ_NUMANODE },   { "die", HWLOC_OBJ_DIE },
    { "package", HWLOC_OBJ_PACKAGE }, { "machine", HWLOC_OBJ_MACHINE },
    { "cpu", HWLOC_OBJ_PU },          { "l1d", HWLOC_OBJ_L1CACHE },
    { "l1cache", HWLOC_OBJ_L1CACHE }, { "l1dcache", HWLOC_OBJ_L1CACHE },
    { "l2cache", HWLOC_OBJ_L2CACHE }, { "l3cache", HWLOC_OBJ_L3CACHE },
    { "l4cache", HWLOC_OBJ_L4CACHE }, { "l5cache", HWLOC_OBJ_L5CACHE },
    { "node", HWLOC_OBJ_NUMANODE },   { "numanode", HWLOC_OBJ_NUMANODE },
    { "pack", HWLOC_OBJ_PACKAGE },    { "socket", HWLOC_OBJ_PACKAGE },
};

int level_parse(const char *name, hwloc_obj_type_t *ret) {
    for (size_t i = 0; i < ARRAY_SIZE(levels); i++) {
        if (strcasecmp(levels[i].name, name) == 0) {
            *ret = levels[i].type;
            return 0;
        }
    }
    return -EINVAL;
}

const char *level_name(hwloc_obj_type_t type) {
    for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
        if (levels[i].type == type)
            return levels[i].name;
    return NULL;
}
