/* What rows can be grouped by. */
#pragma once

#include <hwloc.h>
#include <stdbool.h>

#include "lib/base/log.h"

enum dimension_kind {
    DIMENSION_LEVEL,
    DIMENSION_KIND,
    DIMENSION_CGROUP,
    DIMENSION_PROCESS,
    DIMENSION_THREAD,
    DIMENSION_COMMAND,
    DIMENSION_USER,
    DIMENSION_RANK,
    DIMENSION_HOST,
    DIMENSION_FUNCTION,
    DIMENSION_REGION,
    DIMENSION_CULPRIT_CGROUP,
    DIMENSION_CULPRIT_PROCESS,
    DIMENSION_WAKER_PU,
    DIMENSION_WAKER_CGROUP,
    DIMENSION_WAKER_PROCESS,
    DIMENSION_WAKER_THREAD,
    DIMENSION_KIND_COUNT,
};

struct dimension {
    enum dimension_kind kind;
    hwloc_obj_type_t level; /* for DIMENSION_LEVEL */
};

enum {
    DIMENSIONS_MAX = 8
};

/* No dimensions at all make one group of everything. */
struct grouping {
    size_t count;
    struct dimension dimensions[DIMENSIONS_MAX];
};

/* Adds the dimensions of a comma-separated list. On -EINVAL, `why` has the nearest valid names. */
int grouping_parse(struct grouping *grouping, const char *list, struct reason *why);
int dimension_parse(const char *name, struct dimension *ret, struct reason *why);
const char *dimension_name(struct dimension dimension);

bool grouping_has(const struct grouping *grouping, struct dimension dimension);
bool grouping_equal(const struct grouping *a, const struct grouping *b);
/* Adds it unless it is there. -E2BIG when the grouping is full. */
int grouping_add(struct grouping *grouping, struct dimension dimension);

static inline bool dimension_equal(struct dimension a, struct dimension b) {
    return a.kind == b.kind && (a.kind != DIMENSION_LEVEL || a.level == b.level);
}

static inline bool grouping_is_by_cpu(const struct grouping *grouping) {
    return grouping->count == 1 &&
           dimension_equal(grouping->dimensions[0], (struct dimension){ DIMENSION_LEVEL, HWLOC_OBJ_PU });
}

static inline bool grouping_has_functions(const struct grouping *grouping) {
    return grouping_has(grouping, (struct dimension){ .kind = DIMENSION_FUNCTION });
}

static inline bool dimension_is_place(struct dimension dimension) {
    return dimension.kind <= DIMENSION_KIND;
}

static inline bool dimension_is_cgroup(struct dimension dimension) {
    return dimension.kind == DIMENSION_CGROUP || dimension.kind == DIMENSION_CULPRIT_CGROUP ||
           dimension.kind == DIMENSION_WAKER_CGROUP;
}

/* Whether it is about the culprit or the waker, and not about the row's own tasks. */
static inline bool dimension_is_counterpart(struct dimension dimension) {
    return dimension.kind >= DIMENSION_CULPRIT_CGROUP;
}

static inline bool dimension_is_waker(struct dimension dimension) {
    return dimension.kind >= DIMENSION_WAKER_PU;
}

static inline bool dimension_is_culprit(struct dimension dimension) {
    return dimension_is_counterpart(dimension) && !dimension_is_waker(dimension);
}

/* Whether its key is the pid or tid of a culprit or a waker. */
static inline bool dimension_is_counterpart_id(struct dimension dimension) {
    return dimension.kind == DIMENSION_CULPRIT_PROCESS || dimension.kind >= DIMENSION_WAKER_PROCESS;
}
