/*
 * The cgroups of a frame as a tree, and a copy of the frame whose rows climb it level by level. Evaluating
 * that copy gives a parent any metric of all below it, quantiles and monitors too, which no sum of its
 * children's values could.
 */
#pragma once

#include "lib/query/filter.h"

enum {
    CGROUP_DEPTH_MAX = 12 /* those deeper count as their ancestor at this depth */
};

#define CGROUP_NO_NODE UINT32_MAX

struct cgroup_node {
    name_ref path;   /* in the tree's frame */
    uint32_t parent; /* an earlier node, or CGROUP_NO_NODE */
    uint32_t depth;
};

struct cgroup_tree {
    struct table nodes;
    struct table node_of_name; /* of uint32_t: a position + 1, or 0 */
    uint32_t depth;            /* of the deepest rows of `frame` */
    struct frame *frame;
    struct filter filter; /* takes of `frame` what the caller's took of the original; borrows from that */
    struct names everything;
};

/* Release it after a failure too. */
int cgroup_tree_init(struct cgroup_tree *tree);
void cgroup_tree_release(struct cgroup_tree *tree);
int cgroup_tree_build(struct cgroup_tree *tree, const struct frame *frame, const struct filter *filter);
/* Books the deepest rows to their parents. Readings stay where they are. False once all are at the top. */
bool cgroup_tree_climb(struct cgroup_tree *tree);

/* For a name of either frame. CGROUP_NO_NODE when it is not in the tree. */
uint32_t cgroup_tree_node(const struct cgroup_tree *tree, name_ref path);

static inline struct cgroup_node *cgroup_node_at(const struct cgroup_tree *tree, size_t node) {
    return table_at(&tree->nodes, node);
}
