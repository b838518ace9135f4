/* Who waited behind whom, and where. A victim's line names its worst culprit, and unfolds into all of them.
 */
#include <errno.h>
#include <inttypes.h>

#include "lib/query/cgroup_label.h"
#include "lib/query/members.h"
#include "tui/screens/panes/footprints.h"
#include "tui/screens/panes/panes.h"
#include "tui/screens/panes/survey.h"

enum {
    METRIC_WAIT,
    METRIC_OTHER, /* a victim's run time; the throttled part of a pair's wait */
    METRIC_LONGEST,
};

enum {
    ROLE_WAIT = ROLE_OWN,
    ROLE_BEHIND,
    ROLE_SHARE,
    ROLE_WHERE,
    ROLE_STARVED,
    ROLE_LONGEST,
};

#define NO_CAUSE UINT32_MAX

/* A query counts a victim's quota with its waits behind nobody. Here the two are causes of their own. */
struct cause {
    uint32_t victim;
    uint32_t pair;
    bool is_quota;
    struct value wait;
};

struct victim {
    uint32_t worst; /* cause */
    uint32_t cause_count;
    uint32_t row;
};

/* The item of a top row is a victim, and that of the others a cause. */
struct contention {
    struct listing listing;
    struct survey of_victims, of_pairs;
    struct table victims, causes;
    struct footprints blame; /* by pair */
    bool by_process;
};

static struct cause *cause_at(const struct contention *pane, size_t position) {
    return table_at(&pane->causes, position);
}

static struct victim *victim_at(const struct contention *pane, size_t position) {
    return table_at(&pane->victims, position);
}

/* NULL for a victim whose culprits are not known. */
static const struct cause *cause_of(const struct contention *pane, const struct listing_row *row) {
    uint32_t position = row->depth > 0 ? row->item : victim_at(pane, row->item)->worst;
    return position == NO_CAUSE ? NULL : cause_at(pane, position);
}

static size_t victim_of(const struct contention *pane, const struct listing_row *row) {
    return row->depth > 0 ? cause_at(pane, row->item)->victim : row->item;
}

static const char *culprit_name(const struct contention *pane, const struct cause *cause) {
    struct key victim = query_key(pane->of_pairs.query, cause->pair, 0);
    struct key culprit = query_key(pane->of_pairs.query, cause->pair, 1);

    if (cause->is_quota)
        return "(its CPU quota)";
    if (culprit.type == KEY_NONE)
        return "(nobody: idle CPU)";
    bool is_same = victim.type == KEY_NUMBER ? victim.number == culprit.number
                                             : victim.text == culprit.text && *key_name(victim) == '/';
    return is_same ? "(its own threads)" : key_name(culprit);
}

static uint64_t id_of(struct key key) {
    return key.type == KEY_NUMBER ? key.number : 0;
}

static int fill(struct listing *listing) {
    const struct contention *pane = (struct contention *)listing;
    int r = 0;

    for (uint32_t i = 0; r >= 0 && i < pane->victims.count; i++) {
        struct value wait = survey_value(&pane->of_victims, METRIC_WAIT, i);
        struct key key = query_key(pane->of_victims.query, i, 0);
        victim_at(pane, i)->row = LISTING_NO_ROW;
        if (!value_present(wait) || wait.number <= 0)
            continue;
        victim_at(pane, i)->row = (uint32_t)listing->rows.count;
        r = listing_add_row(listing,
                            (struct listing_row){ .identity = query_group_identity(pane->of_victims.query, i),
                                                  .parent = LISTING_NO_ROW,
                                                  .item = i,
                                                  .name = key_name(key),
                                                  .id = id_of(key),
                                                  .has_children = victim_at(pane, i)->cause_count > 0 });
    }
    for (uint32_t i = 0; r >= 0 && i < pane->causes.count; i++) {
        const struct cause *cause = cause_at(pane, i);
        uint32_t parent = victim_at(pane, cause->victim)->row;
        if (parent == LISTING_NO_ROW || (!*listing->search && !listing_row_at(listing, parent)->is_open) ||
            listing_would_hide(listing, parent, culprit_name(pane, cause), 0))
            continue;
        r = listing_add_row(listing, (struct listing_row){
                                         .identity = query_group_identity(pane->of_pairs.query, cause->pair) ^
                                                     cause->is_quota,
                                         .parent = parent,
                                         .item = i,
                                         .name = "",
                                         .alias = culprit_name(pane, cause) });
    }
    return r;
}

static struct value value_in_role(const struct contention *pane, const struct listing_row *row, int role) {
    const struct cause *cause = cause_of(pane, row);
    size_t victim = victim_of(pane, row);
    struct value wait = survey_value(&pane->of_victims, METRIC_WAIT, victim);

    if (role == ROLE_WAIT)
        return row->depth > 0 ? cause->wait : wait;
    if (role == ROLE_SHARE)
        return cause ? value_divide(cause->wait, wait) : value_missing(QUALITY_UNSUPPORTED);
    if (role == ROLE_LONGEST)
        return row->depth > 0 ? value_missing(QUALITY_UNDEFINED)
                              : survey_value(&pane->of_victims, METRIC_LONGEST, victim);
    struct value wanted = survey_value(&pane->of_victims, METRIC_OTHER, victim);
    wanted.number += wait.number;
    return value_divide(row->depth > 0 ? cause->wait : wait, wanted);
}

static struct value value(struct listing *listing, const struct listing_row *row, size_t column) {
    return value_in_role((struct contention *)listing, row, listing->columns[column].role);
}

static const char *where_text(const struct contention *pane, const struct cause *cause, int width,
                              char *out) {
    const struct frame *frame = pane->listing.scene.moment->frame;
    struct cpulist cpus = { 0 };

    FOOTPRINT_FOREACH(mark, &pane->blame, cause->pair) {
        const struct blame_row *row = mark->row;
        if ((frame_thread(frame, row->culprit)->kind == THREAD_QUOTA) == cause->is_quota)
            cpulist_add(&cpus, mark->cpu);
    }
    return cpu_text(&cpus, width, out);
}

static const char *culprit_text(const struct contention *pane, const struct cause *cause, char *out) {
    struct key culprit = query_key(pane->of_pairs.query, cause->pair, 1);
    const char *name = culprit_name(pane, cause);

    if (name != culprit.name)
        return cgroup_short_path(name, out, LISTING_TEXT_SIZE);
    snprintf(out, LISTING_TEXT_SIZE, "%s (%" PRIu64 ")", name, culprit.number);
    return out;
}

static const char *text(struct listing *listing, const struct listing_row *row, size_t column, int width,
                        char buffer[LISTING_TEXT_SIZE]) {
    const struct contention *pane = (struct contention *)listing;
    const struct cause *cause = cause_of(pane, row);

    if (!cause)
        return NULL;
    return listing->columns[column].role == ROLE_WHERE ? where_text(pane, cause, width, buffer)
                                                       : culprit_text(pane, cause, buffer);
}

static const char *why_no_culprit(const struct listing *listing) {
    return listing->scene.moment->epoch->collector == COLLECTOR_PROC
               ? "culprits are known only with BPF, which takes root"
               : "no culprit was recorded for this wait";
}

static void describe(struct listing *listing, const struct listing_row *row, struct reason *sentence) {
    const struct contention *pane = (struct contention *)listing;
    const struct cause *cause = cause_of(pane, row);
    char culprit[LISTING_TEXT_SIZE];

    if (!cause) {
        reason_set(sentence, 0, "Whom it waited behind is not known: %s.", why_no_culprit(listing));
        return;
    }
    double percent = 100 * value_in_role(pane, row, ROLE_SHARE).number;
    if (cause->is_quota)
        reason_set(sentence, 0, "%.0f%% of its wait: its cgroup, or one above it, had used up its CPU quota.",
                   percent);
    else if (query_key(pane->of_pairs.query, cause->pair, 1).type == KEY_NONE)
        reason_set(sentence, 0, "%.0f%% of its wait: nothing else ran there, as while a CPU wakes up.",
                   percent);
    else
        reason_set(sentence, 0, "%.0f%% of its wait was behind %s", percent,
                   culprit_text(pane, cause, culprit));
}

static void plan_columns(struct contention *pane) {
    const char *unknown = why_no_culprit(&pane->listing);
    const struct survey *victims = &pane->of_victims;
    const struct metric *longest = &victims->measures[METRIC_LONGEST].metric;
    struct scale shares = scale_of_shares();
    struct listing_column columns[] = {
        { "CGROUP THAT WAITED", .width = 22, .width_max = 64, .is_text = true },
        { "WAIT", "time ready to run but not running; 100% is one thread all the time", NULL, ROLE_WAIT,
          .warns = true, .scale = victims->scales[METRIC_WAIT] },
        { "MOSTLY BEHIND", "What had the CPU meanwhile", unknown, ROLE_BEHIND, 22, 64, .is_text = true },
        { "BLAME", "the part of the whole wait that was spent behind this culprit", unknown, ROLE_SHARE,
          .scale = shares },
        { "ON CPUS", "Where it waited behind this culprit", unknown, ROLE_WHERE, 10, 32, .is_text = true },
        { "STARVED", "time spent waiting, of all the time that it wanted a CPU", NULL, ROLE_STARVED,
          .warns = true, .scale = shares },
        { "MAX WAIT", "the longest single wait for a CPU",
          longest->missing ? longest->missing : "single waits are not kept for each culprit", ROLE_LONGEST,
          .warns = true, .scale = victims->scales[METRIC_LONGEST] },
    };

    if (pane->by_process)
        columns[0] =
            (struct listing_column){ "PROCESS THAT WAITED", .width = 28, .width_max = 36, .is_text = true };
    else
        columns[0].width = columns[2].width = 26;
    pane->listing.id_heading = pane->by_process ? "PID" : NULL;
    pane->listing.column_count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        listing_add_column(&pane->listing, columns[i]);
}

static int plan(struct contention *pane, const struct pane_scene *scene) {
    struct grouping victims = grouping_by(pane->by_process ? DIMENSION_PROCESS : DIMENSION_CGROUP);
    struct grouping pairs = { 2,
                              { victims.dimensions[0],
                                { .kind = pane->by_process ? DIMENSION_CULPRIT_PROCESS
                                                           : DIMENSION_CULPRIT_CGROUP } } };

    if (survey_begin(&pane->of_victims, scene->monitors, scene->moment->epoch, victims) < 0 ||
        survey_add(&pane->of_victims, "wait_s") < 0 || survey_add(&pane->of_victims, "run_s") < 0 ||
        survey_add(&pane->of_victims, "wait_max_s") < 0 ||
        survey_begin(&pane->of_pairs, scene->monitors, scene->moment->epoch, pairs) < 0 ||
        survey_add(&pane->of_pairs, "wait_s") < 0 || survey_add(&pane->of_pairs, "wait_throttled_s") < 0)
        return -ENOMEM;
    plan_columns(pane);
    return 0;
}

static int add_cause(struct contention *pane, struct cause cause) {
    struct victim *victim = victim_at(pane, cause.victim);

    if (!value_present(cause.wait) || cause.wait.number <= 0)
        return 0;
    if (victim->cause_count++ == 0 || cause.wait.number > cause_at(pane, victim->worst)->wait.number)
        victim->worst = (uint32_t)pane->causes.count;
    return table_extend(&pane->causes, &cause, 1);
}

static int find_causes(struct contention *pane, const struct pane_scene *scene) {
    struct query *pairs = pane->of_pairs.query;
    size_t found = 0;

    table_truncate(&pane->victims, 0);
    table_truncate(&pane->causes, 0);
    if (!table_append(&pane->victims, query_group_count(pane->of_victims.query)) ||
        footprints_reset(&pane->blame, query_group_count(pairs)) < 0)
        return -ENOMEM;
    TABLE_FOREACH(struct victim, victim, &pane->victims)
        victim->worst = NO_CAUSE;
    /* Without BPF all blame is unattributed, which is no cause to name. */
    if (scene->moment->epoch->collector == COLLECTOR_PROC)
        return 0;

    for (uint32_t pair = 0; pair < query_group_count(pairs); pair++) {
        if (!query_find_holder(pane->of_victims.query, pairs, pair, NULL, &found) ||
            found >= pane->victims.count)
            continue;
        struct cause quota = { (uint32_t)found, pair, true,
                               survey_value(&pane->of_pairs, METRIC_OTHER, pair) };
        struct cause rest = { (uint32_t)found, pair, false,
                              survey_value(&pane->of_pairs, METRIC_WAIT, pair) };
        rest.wait.number -= value_present(quota.wait) ? quota.wait.number : 0;
        if (add_cause(pane, quota) < 0 || add_cause(pane, rest) < 0)
            return -ENOMEM;
    }
    TABLE_FOREACH(const struct blame_row, row, &scene->moment->frame->blame)
        if (row->wait_ns > 0 && query_find_blame(pairs, row, &found) &&
            footprints_add(&pane->blame, found, row->cpu, row) < 0)
            return -ENOMEM;
    return 0;
}

static int update(void *opaque, const struct pane_scene *scene, unsigned changes) {
    struct contention *pane = opaque;
    const struct frame *frame = scene->moment->frame;

    pane->listing.scene = *scene;
    if (!(changes & ~(unsigned)(CHANGED_PLACE | CHANGED_METRIC)))
        return 0;
    int r = changes & CHANGED_EPOCH ? plan(pane, scene) : 0;
    if (r >= 0 && frame)
        r = survey_run(&pane->of_victims, frame, scene->filter);
    if (r >= 0 && frame)
        r = survey_run(&pane->of_pairs, frame, scene->filter);
    if (r >= 0 && frame)
        r = find_causes(pane, scene);
    return r < 0 ? r : listing_refill(&pane->listing);
}

static int act(void *opaque, enum action action) {
    struct contention *pane = opaque;

    if (action != ACTION_GROUP)
        return listing_act(pane, action);
    pane->by_process = !pane->by_process;
    listing_forget_selection(&pane->listing);
    return update(pane, &pane->listing.scene, CHANGED_ALL);
}

/* A top row stands for its victim, and an unfolded one for its culprit. */
static int selection(void *opaque, struct filter *filter) {
    const struct contention *pane = opaque;
    const struct listing_row *row = listing_selected(&pane->listing);

    if (!row)
        return 0;
    int r = row->depth > 0 ? key_select(query_key(pane->of_pairs.query, cause_of(pane, row)->pair, 1), filter)
                           : 0;
    return r != 0 ? r : key_select(query_key(pane->of_victims.query, victim_of(pane, row), 0), filter);
}

static int create(void **ret) {
    static const struct listing_source source = { fill, value, text, describe };
    struct contention *pane = calloc(1, sizeof *pane);

    if (!pane)
        return -ENOMEM;
    pane->listing = listing_empty(&source);
    pane->listing.nothing = "Nothing that the filter takes waited for a CPU at this time.";
    pane->victims = ARRAY_OF(struct victim);
    pane->causes = ARRAY_OF(struct cause);
    pane->blame = footprints_empty();
    *ret = pane;
    return 0;
}

static void destroy(void *opaque) {
    struct contention *pane = opaque;

    listing_release(&pane->listing);
    survey_release(&pane->of_victims);
    survey_release(&pane->of_pairs);
    table_release(&pane->victims);
    table_release(&pane->causes);
    footprints_release(&pane->blame);
    free(pane);
}

const struct pane_type contention_pane = {
    .name = "Contention",
    .actions = { ACTION_FILTER_SELECTION, ACTION_FOLD, ACTION_GROUP, ACTION_SEARCH, ACTION_SORT,
                 ACTION_REVERSE },
    LISTING_PANE,
    .create = create,
    .destroy = destroy,
    .update = update,
    .act = act,
    .selection = selection,
};
