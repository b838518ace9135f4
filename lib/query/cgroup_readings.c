#include "lib/query/cgroup_readings.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

struct member {
    const struct reading_row *row;
    const struct series *series;
    const char *path;
    const char *target;
};

/* Of cgroups beside each other. */
struct total {
    double value; /* a gauge's is per nanosecond, as its cgroups may have been read for different times */
    double max;
    uint64_t covered_ns;
    uint64_t flags;
    unsigned count;
};

/* The slash sorts first, so that a cgroup's descendants follow it without a break. */
static int compare_paths(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    if (!*a || !*b)
        return (unsigned char)*a - (unsigned char)*b;
    return (*a == '/' ? 0 : (unsigned char)*a) - (*b == '/' ? 0 : (unsigned char)*b);
}

static int compare_targets(const struct member *a, const struct member *b) {
    if (a->row->series != b->row->series)
        return a->row->series < b->row->series ? -1 : 1;
    return strcmp(a->target, b->target);
}

static int compare_members(const void *left, const void *right, void *context) {
    const struct member *a = left;
    const struct member *b = right;
    int order = compare_targets(a, b);

    (void)context;
    return order ? order : compare_paths(a->path, b->path);
}

static bool lies_below(const char *path, const char *ancestor) {
    size_t length = strlen(ancestor);
    return strncmp(path, ancestor, length) == 0 && (length == 1 || path[length] == '/');
}

static struct total total_of(const struct member *member) {
    const struct reading_row *row = member->row;

    if (row->covered_ns == 0)
        return (struct total){ .flags = row->flags | ROW_ESTIMATED };
    double value = member->series->kind == SERIES_GAUGE ? row->sum / (double)row->covered_ns : row->sum;
    return (struct total){ value, row->max, row->covered_ns, row->flags, 1 };
}

static void add_beside(struct total *total, struct total other, enum series_across across) {
    total->flags |= other.flags;
    if (other.count == 0)
        return;
    bool takes_largest = across == ACROSS_MAX && total->count > 0;
    total->value = takes_largest ? MAX(total->value, other.value) : total->value + other.value;
    total->max = takes_largest ? MAX(total->max, other.max) : total->max + other.max;
    total->covered_ns = MAX(total->covered_ns, other.covered_ns);
    total->count += other.count;
}

/*
 * A source's reading of a cgroup covers its subtree. Throttling does not, but the quotas of a cgroup and of
 * those below may hold the same tasks back at the same time: the larger amount is all that is certain.
 */
static struct total overlay(struct total own, struct total below, const struct series *series) {
    if (own.count == 0 && below.count > 0) {
        below.flags |= own.flags;
        return below;
    }
    if (!series->per_cgroup)
        return own;
    struct total larger = below.value > own.value ? below : own;
    larger.flags |= own.value > 0 && below.value > 0 ? ROW_ESTIMATED : 0;
    return larger;
}

/* Takes the member at `*next` and its descendants. A path's length bounds the recursion. */
// NOLINTNEXTLINE(misc-no-recursion)
static struct total take_subtree(const struct member **next, const struct member *end) {
    const struct member *top = (*next)++;
    struct total below = { 0 };

    while (*next < end && lies_below((*next)->path, top->path))
        add_beside(&below, take_subtree(next, end), top->series->across);
    return overlay(total_of(top), below, top->series);
}

static struct reading_row fold(const struct member *first, const struct member *end) {
    const struct series *series = first->series;
    struct reading_row row = *first->row;
    struct total total = { 0 };

    /* Cgroups that a source does not read may belong to the row too. */
    if (!series->per_cgroup && strcmp(first->path, first->target) != 0)
        row.flags |= ROW_ESTIMATED;
    if (first + 1 == end)
        return row;
    for (const struct member *next = first; next < end;)
        add_beside(&total, take_subtree(&next, end), series->across);
    double share = series->across == ACROSS_MEAN && total.count ? 1.0 / total.count : 1;
    row.sum = total.value * share * (series->kind == SERIES_GAUGE ? (double)total.covered_ns : 1);
    row.max = total.max * share;
    row.covered_ns = total.covered_ns;
    row.flags |= total.flags;
    return row;
}

int cgroup_readings_fold(const struct epoch *epoch, const struct frame *frame,
                         const char *(*target_of)(const char *path, void *context), void *context,
                         struct table *out) {
    CLEANUP(table_release) struct table members = ARRAY_OF(struct member);

    TABLE_FOREACH(const struct reading_row, row, &frame->readings) {
        struct member member = { row, .path = frame_name(frame, row->cgroup) };
        member.series = row->cgroup ? epoch_find_series(epoch, frame_name(frame, row->series)) : NULL;
        member.target = target_of(member.path, context);
        if (!member.target)
            return -ENOMEM;
        /* What is left out is no subtree: a source's reading of it could include cgroups that are kept. */
        if (member.series && !member.series->per_cgroup && *member.path == '/' && *member.target != '/')
            continue;
        if ((member.series ? table_extend(&members, &member, 1) : table_extend(out, row, 1)) < 0)
            return -ENOMEM;
    }
    if (members.count == 0)
        return 0;
    table_sort(&members, compare_members, NULL);

    const struct member *last = table_at(&members, members.count - 1);
    for (const struct member *first = table_first(&members), *end = first; first <= last; first = end) {
        while (end <= last && compare_targets(first, end) == 0)
            end++;
        struct reading_row row = fold(first, end);
        if (table_extend(out, &row, 1) < 0)
            return -ENOMEM;
    }
    return 0;
}
