/* Expressions as trees. docs/monitors.md has the language. */
#pragma once

#include "lib/base/names.h"
#include "lib/monitor/functions.h"
#include "lib/query/dimension.h"

enum {
    EXPRESSION_NESTING_MAX = 64,
    EXPRESSION_NODES_MAX = 1000,
    WINDOW_MAX_S = 24 * 60 * 60,
};

/* A position in forest.nodes. */
typedef uint32_t node_ref;

enum node_kind {
    NODE_NUMBER,
    NODE_NAME,
    NODE_POINTWISE,
    NODE_ACROSS,
    NODE_OVER,
    NODE_PARENT,
};

struct node {
    enum node_kind kind;
    const struct function *function;
    unsigned operand_count;
    node_ref operands[OPERANDS_MAX];
    double number;   /* also a quantile's share, and the weight of an ewma without a window */
    double window_s; /* 0 for none */
    uint64_t name;   /* in forest.names */
    bool has_level;
    struct dimension level;
};

/* The nodes of many expressions. An operand comes before the node that uses it. */
struct forest {
    struct table nodes;
    struct names names;
    struct table plugin_functions; /* of struct function; must not change after the first parse */
};

struct forest forest_empty(void);
void forest_release(struct forest *forest);

/* Adds the expression's nodes, its root last. -EINVAL with the cause. */
int expression_parse(struct forest *forest, const char *text, node_ref *ret_root, struct reason *why);

static inline struct node *forest_node(const struct forest *forest, node_ref node) {
    return table_at(&forest->nodes, node);
}
