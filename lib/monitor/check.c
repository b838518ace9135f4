/* Checks of how monitors use one another: cycles, depth and levels. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "lib/monitor/levels.h"
#include "lib/monitor/monitors.h"

enum progress {
    UNSEEN,
    OPEN,
    DONE
};

struct mark {
    enum progress progress;
    unsigned height;
    const struct monitor *uses; /* while it is open */
};

struct checker {
    struct monitors *monitors;
    struct mark *marks;
    struct reason *why;
};

/* What is known of a part of an expression. */
struct traits {
    unsigned height;
    const struct monitor *finest; /* of those with a level that it uses directly, or NULL */
};

static struct mark *mark_of(const struct checker *checker, const struct monitor *monitor) {
    return &checker->marks[table_position(&checker->monitors->all, monitor)];
}

static int refuse_cycle(const struct checker *checker, const struct monitor *start) {
    struct reason path = { "" };
    const struct monitor *monitor = start;

    do {
        size_t used = strlen(path.text);
        snprintf(path.text + used, sizeof(path.text) - used, "%s -> ", monitor->name);
        monitor = mark_of(checker, monitor)->uses;
    } while (monitor && monitor != start);
    return config_error(checker->why, start->origin, "monitors form a cycle: %s%s", path.text, start->name);
}

static int refuse_depth(const struct checker *checker, const struct monitor *monitor) {
    return config_error(checker->why, monitor->origin,
                        "with the monitors around it, %s passes the limit of %d levels of nesting",
                        monitor->name, MONITOR_DEPTH_MAX);
}

/* Whether an object of `level` has one value of `used`, which may be NULL. */
static int check_reach(const struct checker *checker, const struct monitor *owner, const struct monitor *used,
                       struct dimension level) {
    if (!used || level_may_enclose(used->level, level))
        return 0;
    return config_error(
        checker->why, owner->origin,
        "wrong level: %s is on %s, so a %s has no single value of it; combine them, as in sum(%s)",
        used->name, dimension_name(used->level), dimension_name(level), used->name);
}

static int check_across(const struct checker *checker, const struct monitor *owner, const struct node *node,
                        const struct dimension *own) {
    bool comparable = own && (own->kind == DIMENSION_LEVEL) == (node->level.kind == DIMENSION_LEVEL);

    if (!own || !node->has_level || level_may_enclose(*own, node->level) ||
        !(comparable || dimension_equal(node->level, LEVEL_MACHINE)))
        return 0;
    return config_error(checker->why, owner->origin,
                        "wrong level: %s() goes over the objects below, but %s is not below %s",
                        node->function->name, dimension_name(node->level), dimension_name(*own));
}

static int check_monitor(struct checker *checker, struct monitor *monitor, unsigned depth);

static int check_name(struct checker *checker, const struct monitor *owner, const struct node *node,
                      unsigned depth, struct traits *ret) {
    const char *name = names_get(&checker->monitors->forest.names, node->name);
    struct monitor *used = (struct monitor *)monitors_find(checker->monitors, name);

    if (!used)
        return 0;
    mark_of(checker, owner)->uses = used;
    int r = check_monitor(checker, used, depth);
    /* One object's value is the same wherever it is used. */
    *ret = (struct traits){ mark_of(checker, used)->height,
                            used->has_level && used->object == EVERY_OBJECT ? used : NULL };
    return r;
}

static int join(const struct checker *checker, const struct monitor *owner, struct traits *into,
                struct traits from) {
    const struct monitor *a = into->finest;
    const struct monitor *b = from.finest;

    into->height = MAX(into->height, from.height);
    if (a && b && !level_may_enclose(a->level, b->level) && !level_may_enclose(b->level, a->level))
        return config_error(checker->why, owner->origin, "wrong level: %s is on %s and %s on %s", a->name,
                            dimension_name(a->level), b->name, dimension_name(b->level));
    if (!a || (b && !dimension_equal(level_finer(a->level, b->level), a->level)))
        into->finest = b;
    return 0;
}

/* `own` is the level at which the node is evaluated, or NULL where that is not known yet. */
static int check_node(struct checker *checker, const struct monitor *owner, node_ref position,
                      const struct dimension *own, unsigned depth, struct traits *ret) {
    struct node *node = forest_node(&checker->monitors->forest, position);
    bool moves = node->kind == NODE_ACROSS || node->kind == NODE_PARENT;
    const struct dimension *inner = !moves ? own : node->has_level ? &node->level : NULL;

    *ret = (struct traits){ 0 };
    if (depth > MONITOR_DEPTH_MAX)
        return refuse_depth(checker, owner);
    int r = node->kind == NODE_NAME ? check_name(checker, owner, node, depth + 1, ret) : 0;
    for (unsigned i = 0; r >= 0 && i < node->operand_count; i++) {
        struct traits operand;
        r = check_node(checker, owner, node->operands[i], inner, depth + 1, &operand);
        if (r >= 0)
            r = join(checker, owner, ret, operand);
    }
    ret->height++;
    if (r < 0 || !moves)
        return r;

    const struct monitor *finest = TAKE(ret->finest);
    bool implied = !node->has_level && finest;
    if (implied)
        node->level = finest->level;
    node->has_level |= implied;
    r = check_reach(checker, owner, finest, node->level);
    if (r < 0 || node->kind == NODE_ACROSS)
        return r < 0 ? r : check_across(checker, owner, node, own);
    if (own && node->has_level &&
        (!level_may_enclose(node->level, *own) || (implied && dimension_equal(node->level, *own))))
        return config_error(checker->why, owner->origin,
                            "wrong level: %s is not above %s; for a share, write x / parent(sum(x), LEVEL)",
                            dimension_name(node->level), dimension_name(*own));
    return 0;
}

static int check_monitor(struct checker *checker, struct monitor *monitor, unsigned depth) {
    struct mark *mark = mark_of(checker, monitor);
    struct traits traits;

    if (mark->progress != UNSEEN)
        return mark->progress == DONE ? 0 : refuse_cycle(checker, monitor);
    mark->progress = OPEN;
    int r =
        check_node(checker, monitor, monitor->root, monitor->placed ? &monitor->level : NULL, depth, &traits);
    if (r < 0)
        return r;
    *mark = (struct mark){ .progress = DONE, .height = traits.height };
    if (traits.height > MONITOR_DEPTH_MAX)
        return refuse_depth(checker, monitor);
    if (monitor->placed)
        return check_reach(checker, monitor, traits.finest, monitor->level);
    monitor->has_level = traits.finest != NULL;
    if (traits.finest)
        monitor->level = traits.finest->level;
    return 0;
}

int monitors_check_levels(struct monitors *monitors, struct reason *why) {
    AUTO_FREE struct mark *marks = calloc(monitors->all.count + 1, sizeof(*marks));
    struct checker checker = { monitors, marks, why };

    if (!marks)
        return reason_set(why, -ENOMEM, "out of memory");
    TABLE_FOREACH(struct monitor, monitor, &monitors->all) {
        monitor->is_misled = check_monitor(&checker, monitor, 1) < 0;
        /* A user's monitor may take a name that a shipped rule uses, and that is no mistake of theirs. */
        if (monitor->is_misled && !(monitor->section->kind == SECTION_RULE && monitor->section->shipped))
            return -EINVAL;
    }
    return 0;
}
