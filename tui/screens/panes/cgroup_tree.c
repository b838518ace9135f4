#include "tui/screens/panes/cgroup_tree.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "lib/frame/schema.h"

static const enum part task_parts[] = { PART_WORK,  PART_WAITS, PART_BLAME,  PART_MOVES,
                                        PART_WAKES, PART_PAGES, PART_SAMPLES };

int cgroup_tree_init(struct cgroup_tree *tree) {
    uint64_t ignored = 0;

    *tree = (struct cgroup_tree){ .nodes = ARRAY_OF(struct cgroup_node),
                                  .node_of_name = ARRAY_OF(uint32_t),
                                  .everything = names_empty() };
    int r = names_add(&tree->everything, "/", &ignored);
    return r < 0 ? r : frame_new(&tree->frame);
}

void cgroup_tree_release(struct cgroup_tree *tree) {
    table_release(&tree->nodes);
    table_release(&tree->node_of_name);
    names_release(&tree->everything);
    frame_free(tree->frame);
}

uint32_t cgroup_tree_node(const struct cgroup_tree *tree, name_ref path) {
    return path < tree->node_of_name.count ? *(uint32_t *)table_at(&tree->node_of_name, path) - 1
                                           : CGROUP_NO_NODE;
}

static int set_node(struct cgroup_tree *tree, name_ref path, uint32_t node) {
    if (path >= tree->node_of_name.count &&
        !table_append(&tree->node_of_name, path + 1 - tree->node_of_name.count))
        return -ENOMEM;
    *(uint32_t *)table_at(&tree->node_of_name, path) = node + 1;
    return 0;
}

/* Moves `node` to its child of that path, which is added if it is new. */
static int descend(struct cgroup_tree *tree, const char *path, uint32_t *node) {
    struct cgroup_node child = { .parent = *node };

    if (names_add(&tree->frame->names, path, &child.path) < 0)
        return -ENOMEM;
    *node = cgroup_tree_node(tree, child.path);
    if (*node != CGROUP_NO_NODE)
        return 0;
    if (child.parent != CGROUP_NO_NODE)
        child.depth = cgroup_node_at(tree, child.parent)->depth + 1;
    tree->depth = MAX(tree->depth, child.depth);
    *node = (uint32_t)tree->nodes.count;
    return table_extend(&tree->nodes, &child, 1) < 0 ? -ENOMEM : set_node(tree, child.path, *node);
}

static int add_cgroup(struct cgroup_tree *tree, const struct frame *frame, name_ref name) {
    uint32_t node = CGROUP_NO_NODE;
    char path[PATH_MAX];

    if (name == 0 || cgroup_tree_node(tree, name) != CGROUP_NO_NODE)
        return 0;
    snprintf(path, sizeof path, "%s", frame_name(frame, name));
    int r = descend(tree, "/", &node);
    char *end = path;
    for (unsigned depth = 1; r >= 0 && *end && depth <= CGROUP_DEPTH_MAX; depth++) {
        end = strchrnul(end + 1, '/');
        char kept = *end;
        *end = '\0';
        r = descend(tree, path, &node);
        *end = kept;
    }
    return r < 0 ? r : set_node(tree, name, node);
}

/* Names keep their numbers. */
static int copy_frame(struct frame *copy, const struct frame *frame) {
    uint64_t ignored = 0;
    int r = 0;

    frame_reset(copy, frame->counter_count);
    memcpy(copy, frame, offsetof(struct frame, counter_count));
    for (name_ref name = 1; r >= 0 && name < names_count(&frame->names); name++)
        r = names_add(&copy->names, frame_name(frame, name), &ignored);
    for (enum part part = 0; r >= 0 && part < PART_COUNT; part++)
        r = table_extend(frame_part(copy, part), frame_part(frame, part)->rows,
                         frame_part(frame, part)->count);
    return r;
}

/* The rows of all task parts begin alike. */
static name_ref *cgroup_of(void *row) {
    return (name_ref *)((char *)row + offsetof(struct work_row, cgroup));
}

int cgroup_tree_build(struct cgroup_tree *tree, const struct frame *frame, const struct filter *filter) {
    AUTO_FREE bool *taken = calloc(names_count(&frame->names), sizeof *taken);

    table_truncate(&tree->nodes, 0);
    table_truncate(&tree->node_of_name, 0);
    tree->depth = 0;
    if (!taken || copy_frame(tree->frame, frame) < 0)
        return -ENOMEM;
    for (name_ref name = 1; name < names_count(&frame->names); name++)
        taken[name] = filter_takes_cgroup(filter, frame_name(frame, name));
    TABLE_FOREACH(const struct work_row, row, &frame->work)
        if (taken[row->cgroup] && filter_takes_cpu(filter, row->cpu) &&
            filter_takes_thread(filter, frame_thread(frame, row->thread)) &&
            add_cgroup(tree, frame, row->cgroup) < 0)
            return -ENOMEM;

    /* Rows are about to leave the cgroups that the filter names, so those that it refuses lose theirs now. */
    for (size_t i = 0; i < ARRAY_SIZE(task_parts); i++)
        TABLE_FOREACH(char, row, frame_part(tree->frame, task_parts[i])) {
            name_ref *cgroup = cgroup_of(row);
            uint32_t node = taken[*cgroup] ? cgroup_tree_node(tree, *cgroup) : CGROUP_NO_NODE;
            *cgroup = node == CGROUP_NO_NODE ? 0 : cgroup_node_at(tree, node)->path;
        }
    tree->filter = *filter;
    tree->filter.units = names_empty();
    if (names_count(&filter->cgroups) > 1 || names_count(&filter->units) > 1)
        tree->filter.cgroups = tree->everything;
    return 0;
}

bool cgroup_tree_climb(struct cgroup_tree *tree) {
    if (tree->depth == 0)
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(task_parts); i++)
        TABLE_FOREACH(char, row, frame_part(tree->frame, task_parts[i])) {
            name_ref *cgroup = cgroup_of(row);
            const struct cgroup_node *node =
                *cgroup ? cgroup_node_at(tree, cgroup_tree_node(tree, *cgroup)) : NULL;
            if (node && node->depth == tree->depth)
                *cgroup = cgroup_node_at(tree, node->parent)->path;
        }
    tree->depth--;
    return true;
}
