/* Who woke whom from another CPU, and from how far: by pair of processes or, regrouped, of threads. */
#include <errno.h>
#include <inttypes.h>

#include "lib/query/members.h"
#include "tui/screens/panes/distance.h"
#include "tui/screens/panes/footprints.h"
#include "tui/screens/panes/panes.h"
#include "tui/screens/panes/survey.h"

/* The dimensions of the survey, and the footprints of each pair. */
enum end {
    WOKEN,
    WAKER,
    END_COUNT
};

enum {
    ROLE_WAKER = DISTANCE_COUNT,
    ROLE_FROM,
    ROLE_ON
};

/* One for each group of the survey. */
struct traffic {
    uint64_t counts[DISTANCE_COUNT];
};

struct wakeups {
    struct listing listing;
    struct survey survey;
    struct table traffic;
    struct footprints cpus[END_COUNT];
};

static const uint64_t *counts_of(const struct wakeups *pane, size_t group) {
    return ((const struct traffic *)table_at(&pane->traffic, group))->counts;
}

static int fill(struct listing *listing) {
    const struct wakeups *pane = (struct wakeups *)listing;
    const struct query *query = pane->survey.query;
    int r = 0;

    if (pane->survey.measures[0].metric.missing)
        return 0;
    for (uint32_t i = 0; r >= 0 && i < query_group_count(query); i++) {
        struct key woken = query_key(query, i, WOKEN);
        r = listing_add_row(listing,
                            (struct listing_row){ .identity = query_group_identity(query, i),
                                                  .parent = LISTING_NO_ROW,
                                                  .item = i,
                                                  .name = key_name(woken),
                                                  .alias = key_name(query_key(query, i, WAKER)),
                                                  .id = woken.type == KEY_NUMBER ? woken.number : 0 });
    }
    return r;
}

static struct value value(struct listing *listing, const struct listing_row *row, size_t column) {
    const struct wakeups *pane = (struct wakeups *)listing;
    const uint64_t *counts = counts_of(pane, row->item);
    int distance = listing->columns[column].role;
    struct value rate = survey_value(&pane->survey, 0, row->item);

    if (!value_present(rate))
        return rate;
    rate.number = (double)counts[distance] / pane->survey.seconds;
    if (distance != DISTANCE_ANY && counts[DISTANCE_UNKNOWN])
        rate.quality = quality_worst(rate.quality, QUALITY_ESTIMATED);
    return rate;
}

static const char *text(struct listing *listing, const struct listing_row *row, size_t column, int width,
                        char buffer[LISTING_TEXT_SIZE]) {
    const struct wakeups *pane = (struct wakeups *)listing;
    struct key waker = query_key(pane->survey.query, row->item, WAKER);
    int role = listing->columns[column].role;

    if (role != ROLE_WAKER)
        return footprints_text(&pane->cpus[role == ROLE_FROM ? WAKER : WOKEN], row->item, width, buffer);
    if (waker.type != KEY_NUMBER)
        return key_name(waker);
    snprintf(buffer, LISTING_TEXT_SIZE, "%.200s (%" PRIu64 ")", key_name(waker), waker.number);
    return buffer;
}

static void describe(struct listing *listing, const struct listing_row *row, struct reason *sentence) {
    const uint64_t *counts = counts_of((struct wakeups *)listing, row->item);
    double known = (double)(counts[DISTANCE_ANY] - counts[DISTANCE_UNKNOWN]);

    if (known > 0)
        reason_set(sentence, 0, "%.0f%% came from its cache, %.0f%% from another node. Polling is not seen.",
                   100 * (double)(counts[DISTANCE_CORE] + counts[DISTANCE_CACHE]) / known,
                   100 * (double)counts[DISTANCE_FAR] / known);
}

static const char *why_no_rows(const struct epoch *epoch) {
    if (epoch->collector == COLLECTOR_PROC)
        return "Wakeups are known only with BPF, which takes root.";
    return epoch->has_wakeups ? "No thread that the filter takes was woken from another CPU at this time."
                              : "This recording or daemon has no wakeups.";
}

static int plan(struct listing *listing) {
    static const struct grouping groupings[] = {
        { END_COUNT, { { .kind = DIMENSION_PROCESS }, { .kind = DIMENSION_WAKER_PROCESS } } },
        { END_COUNT, { { .kind = DIMENSION_THREAD }, { .kind = DIMENSION_WAKER_THREAD } } },
    };
    static const struct listing_column names[] = {
        { "PROCESS", .width = 15, .width_max = 32, .is_text = true },
        { "THREAD", .width = 15, .width_max = 32, .is_text = true },
    };
    static const struct listing_column columns[] = {
        { "WAKEUPS/s", "times per second that this waker woke it from another CPU", .role = DISTANCE_ANY },
        { "WOKEN BY", "Who woke it", NULL, ROLE_WAKER, 20, 32, .is_text = true },
        { "SAME CORE", "from another CPU of the core, which shares all caches", .role = DISTANCE_CORE },
        { "SAME CACHE", "from another core that shares the last-level cache", .role = DISTANCE_CACHE },
        { "SAME NODE", "from another last-level cache, with the same memory nearby", .role = DISTANCE_NODE },
        { "OTHER NODE", "from another NUMA node", .role = DISTANCE_FAR },
        { "FROM CPUS", "Where the waker ran", NULL, ROLE_FROM, 10, 40, .is_text = true },
        { "ON CPUS", "Where the woken thread then ran", NULL, ROLE_ON, 10, 40, .is_text = true },
    };
    struct wakeups *pane = (struct wakeups *)listing;
    const struct epoch *epoch = listing->scene.moment->epoch;

    if (survey_begin(&pane->survey, listing->scene.monitors, epoch, groupings[listing->regrouped]) < 0 ||
        survey_add(&pane->survey, "wakeups_cpu") < 0)
        return -ENOMEM;
    struct scale scale = pane->survey.scales[0];
    scale.unit = UNIT_NUMBER; /* over a long step a rare wakeup must not round to 0 */
    listing->nothing = why_no_rows(epoch);
    listing->id_heading = listing->regrouped ? "TID" : "PID";
    listing->column_count = 0;
    listing_add_column(listing, names[listing->regrouped]);
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
        listing_add_column(listing, columns[i]);
        listing->columns[listing->column_count - 1].scale = scale;
    }
    return 0;
}

static int measure(struct listing *listing) {
    struct wakeups *pane = (struct wakeups *)listing;
    const struct moment *moment = listing->scene.moment;
    size_t group = 0;

    int r = survey_run(&pane->survey, moment->frame, listing->scene.filter);
    if (r < 0)
        return r;
    size_t count = query_group_count(pane->survey.query);
    table_truncate(&pane->traffic, 0);
    struct traffic *traffic = table_append(&pane->traffic, count);
    if (!traffic || footprints_reset(&pane->cpus[WOKEN], count) < 0 ||
        footprints_reset(&pane->cpus[WAKER], count) < 0)
        return -ENOMEM;
    TABLE_FOREACH(const struct wake_row, row, &moment->frame->wakes) {
        if (!query_find_wake(pane->survey.query, row, &group))
            continue;
        traffic[group].counts[distance_between(moment->epoch->topology, row->from_cpu, row->cpu)] +=
            row->count;
        traffic[group].counts[DISTANCE_ANY] += row->count;
        if (footprints_add(&pane->cpus[WOKEN], group, row->cpu, row) < 0 ||
            footprints_add(&pane->cpus[WAKER], group, row->from_cpu, row) < 0)
            return -ENOMEM;
    }
    return 0;
}

/* Both ends, so that the map shows how far apart they are. */
static int selection(void *opaque, struct filter *filter) {
    const struct wakeups *pane = opaque;
    const struct listing_row *row = listing_selected(&pane->listing);

    int r = row ? key_select(query_key(pane->survey.query, row->item, WOKEN), filter) : 0;
    if (r <= 0)
        return r;
    filter->pids_are_tids = pane->listing.regrouped;
    return key_select(query_key(pane->survey.query, row->item, WAKER), filter) < 0 ? -ENOMEM : 1;
}

static int init(void *opaque) {
    static const struct listing_source source = { plan,  CHANGED_EPOCH, .regroups = true, measure, fill,
                                                  value, text,          describe };
    struct wakeups *pane = opaque;

    pane->listing = listing_empty(&source);
    pane->traffic = ARRAY_OF(struct traffic);
    pane->cpus[WOKEN] = pane->cpus[WAKER] = footprints_empty();
    return 0;
}

static void release(void *opaque) {
    struct wakeups *pane = opaque;

    listing_release(&pane->listing);
    survey_release(&pane->survey);
    table_release(&pane->traffic);
    footprints_release(&pane->cpus[WOKEN]);
    footprints_release(&pane->cpus[WAKER]);
}

const struct pane_type wakeups_pane = {
    .name = "Wakeups",
    .actions = { ACTION_FILTER_SELECTION, ACTION_GROUP, ACTION_SEARCH, ACTION_SORT, ACTION_REVERSE },
    LISTING_PANE,
    .size = sizeof(struct wakeups),
    .init = init,
    .release = release,
    .selection = selection,
};
