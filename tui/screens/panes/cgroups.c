/* The tree of cgroups, in which every row includes all below it. */
#include <errno.h>
#include <string.h>

#include "tui/screens/panes/cgroup_tree.h"
#include "tui/screens/panes/footprints.h"
#include "tui/screens/panes/panes.h"
#include "tui/screens/panes/survey.h"

/* The first of the survey's metrics. */
enum {
    METRIC_RUN,
    METRIC_WAIT,
    METRIC_THROTTLED
};

enum {
    OPEN_CHILDREN_MAX = 32 /* a cgroup with more starts folded, unless it is the root */
};

struct item {
    uint64_t identity;
    size_t group; /* in the survey of its depth */
    uint32_t child_count;
};

struct cgroups {
    struct listing listing;
    struct cgroup_tree tree;
    struct survey surveys[CGROUP_DEPTH_MAX + 1]; /* planned when first needed */
    struct table items;                          /* one for each node */
    struct footprints runs;
};

static struct item *item_at(const struct cgroups *pane, size_t node) {
    return table_at(&pane->items, node);
}

static const char *path_of(const struct cgroups *pane, size_t node) {
    return frame_name(pane->tree.frame, cgroup_node_at(&pane->tree, node)->path);
}

static int fill(struct listing *listing) {
    const struct cgroups *pane = (struct cgroups *)listing;
    int r = 0;

    for (uint32_t i = 0; r >= 0 && i < pane->tree.nodes.count; i++) {
        const struct cgroup_node *node = cgroup_node_at(&pane->tree, i);
        const char *path = path_of(pane, i);
        const char *slash = strrchr(path, '/');
        const struct item *item = item_at(pane, i);
        r = listing_add_row(listing, (struct listing_row){
                                         .identity = item->identity,
                                         .parent = i == 0 ? LISTING_NO_ROW : node->parent,
                                         .item = i,
                                         .name = slash && slash[1] ? slash + 1 : path,
                                         .alias = path,
                                         .has_children = item->child_count > 0,
                                         .starts_open = i == 0 || item->child_count <= OPEN_CHILDREN_MAX,
                                     });
    }
    return r;
}

static struct value metric_of(const struct cgroups *pane, size_t node, size_t metric) {
    return survey_value(&pane->surveys[cgroup_node_at(&pane->tree, node)->depth], metric,
                        item_at(pane, node)->group);
}

static struct value value(struct listing *listing, const struct listing_row *row, size_t column) {
    return metric_of((struct cgroups *)listing, row->item, (size_t)listing->columns[column].role);
}

static const char *text(struct listing *listing, const struct listing_row *row, size_t column, int width,
                        char buffer[LISTING_TEXT_SIZE]) {
    (void)column;
    return footprints_text(&((struct cgroups *)listing)->runs, row->item, width, buffer);
}

static void describe(struct listing *listing, const struct listing_row *row, struct reason *sentence) {
    const struct cgroups *pane = (struct cgroups *)listing;
    struct value share =
        value_divide(metric_of(pane, row->item, METRIC_THROTTLED), metric_of(pane, row->item, METRIC_WAIT));
    const char *below = row->has_children ? " and all below it" : "";

    if (value_present(share) && share.number > 0)
        reason_set(sentence, 0, "%s%s: a CPU quota caused about %.0f%% of the wait.", row->alias, below,
                   100 * share.number);
    else
        reason_set(sentence, 0, "%s%s", row->alias, below);
}

static int plan_survey(struct listing *listing, struct survey *survey) {
    static const struct metric_column first[] = {
        [METRIC_RUN] = RUN_COLUMN,
        [METRIC_WAIT] = WAIT_COLUMN,
        [METRIC_THROTTLED] = { "wait_throttled_s", "THROTTLED", "the part of WAIT that a CPU quota caused",
                               true },
        { "wait_p99_s", "P99 WAIT", "99 in 100 of the waits that ended were shorter", true },
    };
    static const struct metric_column longest = LONGEST_WAIT_COLUMN;

    listing->column_count = 0;
    listing_add_column(listing,
                       (struct listing_column){ "CGROUP", .width = 28, .width_max = 56, .is_text = true });
    int r = survey_begin(survey, listing->scene.monitors, listing->scene.moment->epoch,
                         grouping_by(DIMENSION_CGROUP));
    if (r >= 0)
        r = survey_add_columns(survey, listing, first, ARRAY_SIZE(first));
    if (r >= 0 && !listing->columns[listing->column_count - 1].why_dash)
        listing->columns[listing->column_count - 1].why_dash =
            "no wait ended here, or the filter names a process; see MAX WAIT";
    if (r >= 0)
        r = survey_add_chosen_column(survey, listing);
    listing_add_column(listing,
                       (struct listing_column){ "RAN ON", "The CPUs that it ran on", "it only waited",
                                                ROLE_OWN, 10, 24, .is_text = true });
    if (r >= 0)
        r = survey_add_columns(survey, listing, &longest, 1);
    return r < 0 ? r : survey_add_counter_columns(survey, listing);
}

/* Evaluates the nodes at the depth that the tree's rows have climbed to. */
static int survey_level(struct cgroups *pane) {
    struct cgroup_tree *tree = &pane->tree;
    struct survey *survey = &pane->surveys[tree->depth];

    int r = survey->evaluator ? 0 : plan_survey(&pane->listing, survey);
    if (r >= 0)
        r = survey_run(survey, tree->frame, &tree->filter);
    for (size_t group = 0; r >= 0 && group < query_group_count(survey->query); group++) {
        struct key key = query_key(survey->query, group, 0);
        name_ref path = 0;
        if (key.type != KEY_TEXT || !names_find(&tree->frame->names, key.text, &path))
            continue;
        uint32_t node = cgroup_tree_node(tree, path);
        if (node != CGROUP_NO_NODE && cgroup_node_at(tree, node)->depth == tree->depth &&
            cgroup_node_at(tree, node)->path == path) {
            item_at(pane, node)->group = group;
            item_at(pane, node)->identity = query_group_identity(survey->query, group);
        }
    }
    return r;
}

static int find_cpus(struct cgroups *pane) {
    const struct cgroup_tree *tree = &pane->tree;
    const struct filter *filter = pane->listing.scene.filter;

    int r = footprints_reset(&pane->runs, tree->nodes.count);
    TABLE_FOREACH(const struct work_row, row, &tree->frame->work) {
        if (row->run_ns == 0 || !filter_takes_cpu(filter, row->cpu) ||
            !filter_takes_thread(filter, frame_thread(tree->frame, row->thread)))
            continue;
        for (uint32_t node = cgroup_tree_node(tree, row->cgroup); r >= 0 && node != CGROUP_NO_NODE;
             node = cgroup_node_at(tree, node)->parent)
            r = footprints_add(&pane->runs, node, row->cpu, NULL);
    }
    return r;
}

static int measure(struct listing *listing) {
    struct cgroups *pane = (struct cgroups *)listing;
    int r = cgroup_tree_build(&pane->tree, listing->scene.moment->frame, listing->scene.filter);

    table_truncate(&pane->items, 0);
    if (r < 0 || !table_append(&pane->items, pane->tree.nodes.count) || find_cpus(pane) < 0)
        return -ENOMEM;
    TABLE_FOREACH(const struct cgroup_node, node, &pane->tree.nodes)
        if (node->parent != CGROUP_NO_NODE)
            item_at(pane, node->parent)->child_count++;
    do
        r = survey_level(pane);
    while (r >= 0 && cgroup_tree_climb(&pane->tree));
    return r;
}

static void release_surveys(struct cgroups *pane) {
    for (size_t i = 0; i < ARRAY_SIZE(pane->surveys); i++)
        survey_release(&pane->surveys[i]);
}

static int plan(struct listing *listing) {
    struct cgroups *pane = (struct cgroups *)listing;

    release_surveys(pane);
    return plan_survey(listing, &pane->surveys[0]);
}

static int selection(void *pane, struct filter *filter) {
    const struct listing_row *row = listing_selected(pane);

    /* The root is everything, which is no footprint and no filter. */
    return row && row->item > 0 ? key_select((struct key){ .type = KEY_TEXT, .text = row->alias }, filter)
                                : 0;
}

static void release(void *opaque) {
    struct cgroups *pane = opaque;

    listing_release(&pane->listing);
    cgroup_tree_release(&pane->tree);
    release_surveys(pane);
    table_release(&pane->items);
    footprints_release(&pane->runs);
}

static int init(void *opaque) {
    static const struct listing_source source = {
        plan, CHANGES_THAT_REPLAN, .regroups = false, measure, fill, value, text, describe
    };
    struct cgroups *pane = opaque;

    pane->listing = listing_empty(&source);
    pane->listing.nothing = NOTHING_RAN;
    pane->items = ARRAY_OF(struct item);
    pane->runs = footprints_empty();
    return cgroup_tree_init(&pane->tree);
}

const struct pane_type cgroups_pane = {
    .name = "Cgroups",
    .actions = { ACTION_FILTER_SELECTION, ACTION_SEARCH, ACTION_SORT, ACTION_FOLD, ACTION_REVERSE },
    LISTING_PANE,
    .size = sizeof(struct cgroups),
    .init = init,
    .release = release,
    .selection = selection,
};
