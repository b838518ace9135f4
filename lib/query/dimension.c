#include "lib/query/dimension.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "lib/topology/topology.h"

static const char *const names[DIMENSION_KIND_COUNT] = {
    [DIMENSION_KIND] = "kind",
    [DIMENSION_CGROUP] = "cgroup",
    [DIMENSION_PROCESS] = "process",
    [DIMENSION_THREAD] = "thread",
    [DIMENSION_COMMAND] = "command",
    [DIMENSION_USER] = "user",
    [DIMENSION_CULPRIT_CGROUP] = "culprit-cgroup",
    [DIMENSION_CULPRIT_PROCESS] = "culprit-process",
};

const char *dimension_name(struct dimension dimension) {
    return dimension.kind == DIMENSION_LEVEL ? level_name(dimension.level) : names[dimension.kind];
}

static int dimension_parse(const char *name, struct dimension *ret, struct reason *why) {
    struct suggestions nearest = { .typed = name };

    *ret = (struct dimension){ .kind = DIMENSION_LEVEL };
    if (level_parse(name, &ret->level) >= 0)
        return 0;
    for (ret->kind = DIMENSION_KIND; ret->kind < DIMENSION_KIND_COUNT; ret->kind++) {
        if (strcasecmp(name, names[ret->kind]) == 0)
            return 0;
        suggestions_offer(&nearest, names[ret->kind]);
    }
    for (hwloc_obj_type_t type = 0; type < HWLOC_OBJ_TYPE_MAX; type++)
        if (level_name(type))
            suggestions_offer(&nearest, level_name(type));
    return reason_set(why, -EINVAL, "unknown dimension '%s'; nearest: %s", name, suggestions_text(&nearest));
}

static bool grouping_has(const struct grouping *grouping, struct dimension dimension) {
    for (size_t i = 0; i < grouping->count; i++)
        if (dimension_name(grouping->dimensions[i]) == dimension_name(dimension))
            return true;
    return false;
}

int grouping_parse(struct grouping *grouping, const char *list, struct reason *why) {
    AUTO_FREE char *copy = strdup(list);
    if (!copy)
        return reason_set(why, -ENOMEM, "out of memory");

    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        struct dimension dimension;
        name = text_trim(name);
        if (*name == '\0')
            continue;
        int r = dimension_parse(name, &dimension, why);
        if (r < 0)
            return r;
        if (grouping_has(grouping, dimension))
            continue;
        if (grouping->count == DIMENSIONS_MAX)
            return reason_set(why, -EINVAL, "at most %d dimensions combine", DIMENSIONS_MAX);
        grouping->dimensions[grouping->count++] = dimension;
    }
    return 0;
}
