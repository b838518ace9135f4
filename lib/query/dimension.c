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
    [DIMENSION_RANK] = "rank",
    [DIMENSION_HOST] = "host",
    [DIMENSION_FUNCTION] = "function",
    [DIMENSION_REGION] = "region",
    [DIMENSION_CULPRIT_CGROUP] = "culprit-cgroup",
    [DIMENSION_CULPRIT_PROCESS] = "culprit-process",
    [DIMENSION_WAKER_PU] = "waker-pu",
    [DIMENSION_WAKER_CGROUP] = "waker-cgroup",
    [DIMENSION_WAKER_PROCESS] = "waker-process",
    [DIMENSION_WAKER_THREAD] = "waker-thread",
};

const char *dimension_name(struct dimension dimension) {
    return dimension.kind == DIMENSION_LEVEL ? level_name(dimension.level) : names[dimension.kind];
}

int dimension_parse(const char *name, struct dimension *ret, struct reason *why) {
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

bool grouping_has(const struct grouping *grouping, struct dimension dimension) {
    for (size_t i = 0; i < grouping->count; i++)
        if (dimension_equal(grouping->dimensions[i], dimension))
            return true;
    return false;
}

bool grouping_equal(const struct grouping *a, const struct grouping *b) {
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (!dimension_equal(a->dimensions[i], b->dimensions[i]))
            return false;
    return a->count == b->count;
}

int grouping_add(struct grouping *grouping, struct dimension dimension) {
    if (grouping_has(grouping, dimension))
        return 0;
    if (grouping->count == DIMENSIONS_MAX)
        return -E2BIG;
    grouping->dimensions[grouping->count++] = dimension;
    return 0;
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
        for (size_t i = 0; i < grouping->count; i++)
            if (dimension_is_counterpart(dimension) && dimension_is_counterpart(grouping->dimensions[i]) &&
                dimension_is_waker(dimension) != dimension_is_waker(grouping->dimensions[i]))
                return reason_set(why, -EINVAL,
                                  "%s and %s do not combine: one splits waits, the other wakeups",
                                  dimension_name(grouping->dimensions[i]), dimension_name(dimension));
        if (grouping_add(grouping, dimension) < 0)
            return reason_set(why, -EINVAL, "at most %d dimensions combine", DIMENSIONS_MAX);
    }
    return 0;
}
