/* How far threads moved between CPUs: in all, and by process or, regrouped, by cgroup. */
#include <errno.h>

#include "lib/query/members.h"
#include "tui/screens/panes/distance.h"
#include "tui/screens/panes/footprints.h"
#include "tui/screens/panes/panes.h"
#include "tui/screens/panes/survey.h"

/* One for each group of the survey, and then the total. */
struct mover {
    double rates[DISTANCE_COUNT];
    enum quality quality;
};

struct migrations {
    struct listing listing;
    struct survey survey;
    struct table movers;
    struct footprints arrivals;
};

static const char lost_origins[] = "where it moved from was lost when a table was full";

static struct mover *mover_at(const struct migrations *pane, size_t item) {
    return table_at(&pane->movers, item);
}

static uint32_t total_item(const struct migrations *pane) {
    return (uint32_t)pane->movers.count - 1;
}

static bool sees_moves(const struct pane_scene *scene) {
    return scene->moment->epoch->collector != COLLECTOR_PROC;
}

static int fill(struct listing *listing) {
    const struct migrations *pane = (struct migrations *)listing;

    if (!sees_moves(&listing->scene) || mover_at(pane, total_item(pane))->rates[DISTANCE_ANY] <= 0)
        return 0;
    int r = listing_add_row(listing, (struct listing_row){ .identity = 1,
                                                           .parent = LISTING_NO_ROW,
                                                           .item = total_item(pane),
                                                           .name = "(all)",
                                                           .has_children = true,
                                                           .starts_open = true });
    for (uint32_t i = 0; r >= 0 && i < total_item(pane); i++) {
        struct key key = query_key(pane->survey.query, i, 0);
        if (mover_at(pane, i)->rates[DISTANCE_ANY] > 0)
            r = listing_add_row(listing,
                                (struct listing_row){ .identity = query_group_identity(pane->survey.query, i),
                                                      .item = i,
                                                      .name = key_name(key),
                                                      .id = key.type == KEY_NUMBER ? key.number : 0 });
    }
    return r;
}

static struct value value(struct listing *listing, const struct listing_row *row, size_t column) {
    const struct mover *mover = mover_at((struct migrations *)listing, row->item);
    int distance = listing->columns[column].role;
    bool may_be_more = distance < DISTANCE_UNKNOWN && mover->rates[DISTANCE_UNKNOWN] > 0;

    if (may_be_more && mover->rates[DISTANCE_UNKNOWN] >= mover->rates[DISTANCE_ANY])
        return value_missing(QUALITY_UNDEFINED);
    return (struct value){ mover->rates[distance],
                           quality_worst(mover->quality, may_be_more ? QUALITY_ESTIMATED : QUALITY_EXACT) };
}

static const char *text(struct listing *listing, const struct listing_row *row, size_t column, int width,
                        char buffer[LISTING_TEXT_SIZE]) {
    (void)column;
    return footprints_text(&((struct migrations *)listing)->arrivals, row->item, width, buffer);
}

static void describe(struct listing *listing, const struct listing_row *row, struct reason *sentence) {
    const double *rates = mover_at((struct migrations *)listing, row->item)->rates;
    double known = rates[DISTANCE_ANY] - rates[DISTANCE_UNKNOWN];

    if (known > 0)
        reason_set(sentence, 0, "%.0f%% of the moves kept their cache, and %.0f%% left their node.",
                   100 * (rates[DISTANCE_CORE] + rates[DISTANCE_CACHE]) / known,
                   100 * rates[DISTANCE_FAR] / known);
    else
        reason_set(sentence, 0, "No distances: %s.", lost_origins);
}

static int plan(struct listing *listing) {
    static const struct listing_column names[] = {
        { "PROCESS", .width = 24, .width_max = 32, .is_text = true },
        { "CGROUP", .width = 24, .width_max = 64, .is_text = true },
    };
    static const struct listing_column columns[] = {
        { "MOVES/s", "times per second that a thread ran on another CPU than before", .role = DISTANCE_ANY },
        { "SAME CORE", "to another CPU of the core, which shares all caches", .role = DISTANCE_CORE },
        { "SAME CACHE", "to another core that shares the last-level cache", .role = DISTANCE_CACHE },
        { "SAME NODE", "to another last-level cache, with the same memory nearby", .role = DISTANCE_NODE },
        { "OTHER NODE", "to another NUMA node, away from its caches and memory", .role = DISTANCE_FAR },
        { "UNKNOWN", "moves whose origin was lost when a table was full", .role = DISTANCE_UNKNOWN },
        { "TO CPUS", "The CPUs that it moved to", NULL, 0, 10, 40, .is_text = true },
    };
    struct migrations *pane = (struct migrations *)listing;
    const struct pane_scene *scene = &listing->scene;

    if (survey_begin(&pane->survey, scene->monitors, scene->moment->epoch,
                     grouping_by(listing->regrouped ? DIMENSION_CGROUP : DIMENSION_PROCESS)) < 0 ||
        survey_add(&pane->survey, "migrations") < 0)
        return -ENOMEM;
    listing->nothing = !sees_moves(scene)
                           ? "Migrations are known only with BPF, which takes root."
                           : "No thread that the filter takes moved to another CPU at this time.";
    listing->id_heading = listing->regrouped ? NULL : "PID";
    listing->column_count = 0;
    listing_add_column(listing, names[listing->regrouped]);
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
        struct listing_column column = columns[i];
        column.why_dash = lost_origins;
        column.scale = pane->survey.scales[0];
        column.scale.unit = UNIT_NUMBER; /* over a long step a rare move must not round to 0 */
        listing_add_column(listing, column);
    }
    return 0;
}

static int count_moves(struct migrations *pane, const struct moment *moment) {
    size_t total = query_group_count(pane->survey.query);
    size_t group = 0;

    table_truncate(&pane->movers, 0);
    struct mover *movers = table_append(&pane->movers, total + 1);
    if (!movers || footprints_reset(&pane->arrivals, total + 1) < 0)
        return -ENOMEM;
    /* These are counts until the end, so that what is unknown comes out exactly. */
    TABLE_FOREACH(const struct move_row, row, &moment->frame->moves) {
        if (!query_find_move(pane->survey.query, row, &group))
            continue;
        movers[group].rates[distance_between(moment->epoch->topology, row->from_cpu, row->cpu)] +=
            (double)row->count;
        movers[group].rates[DISTANCE_ANY] += (double)row->count;
        if (footprints_add(&pane->arrivals, group, row->cpu, row) < 0 ||
            footprints_add(&pane->arrivals, total, row->cpu, row) < 0)
            return -ENOMEM;
    }
    for (group = 0; group < total && pane->survey.seconds > 0; group++) {
        struct mover *mover = &movers[group];
        struct value all = measure_value(&pane->survey.measures[0], group);
        if (value_present(all) && all.number > mover->rates[DISTANCE_ANY]) {
            mover->rates[DISTANCE_UNKNOWN] += all.number - mover->rates[DISTANCE_ANY];
            mover->rates[DISTANCE_ANY] = all.number;
        }
        mover->quality = value_present(all) ? all.quality : QUALITY_ESTIMATED;
        if (value_present(all))
            movers[total].quality = quality_worst(movers[total].quality, all.quality);
        for (size_t i = 0; i < DISTANCE_COUNT; i++) {
            mover->rates[i] /= pane->survey.seconds;
            movers[total].rates[i] += mover->rates[i];
        }
    }
    return 0;
}

static int measure(struct listing *listing) {
    struct migrations *pane = (struct migrations *)listing;

    int r = survey_run(&pane->survey, listing->scene.moment->frame, listing->scene.filter);
    return r < 0 ? r : count_moves(pane, listing->scene.moment);
}

static int selection(void *opaque, struct filter *filter) {
    const struct migrations *pane = opaque;
    const struct listing_row *row = listing_selected(&pane->listing);

    return row && row->depth > 0 ? key_select(query_key(pane->survey.query, row->item, 0), filter) : 0;
}

static int init(void *opaque) {
    static const struct listing_source source = { plan,  CHANGED_EPOCH, .regroups = true, measure, fill,
                                                  value, text,          describe };
    struct migrations *pane = opaque;

    pane->listing = listing_empty(&source);
    pane->movers = ARRAY_OF(struct mover);
    pane->arrivals = footprints_empty();
    return 0;
}

static void release(void *opaque) {
    struct migrations *pane = opaque;

    listing_release(&pane->listing);
    survey_release(&pane->survey);
    table_release(&pane->movers);
    footprints_release(&pane->arrivals);
}

const struct pane_type migrations_pane = {
    .name = "Migrations",
    .actions = { ACTION_FILTER_SELECTION, ACTION_GROUP, ACTION_SEARCH, ACTION_SORT, ACTION_REVERSE },
    LISTING_PANE,
    .size = sizeof(struct migrations),
    .init = init,
    .release = release,
    .selection = selection,
};
