/* Who waited behind whom, and where. A victim's line names its worst culprit, and unfolds into all of them.
 */
#include <errno.h>
#include <inttypes.h>

#include "lib/query/cgroup_label.h"
#include "tui/screens/panes/causes.h"
#include "tui/screens/panes/panes.h"

enum {
    ROLE_WAIT = ROLE_OWN,
    ROLE_BEHIND,
    ROLE_SHARE,
    ROLE_WHERE,
    ROLE_STARVED,
    ROLE_LONGEST,
};

/* The item of a top row is a victim, and that of the others a cause. Regrouped, it names processes. */
struct contention {
    struct listing listing;
    struct causes causes;
};

static const char own_threads[] = "(its own threads)";

static const struct causes *causes_of(const struct listing *listing) {
    return &((const struct contention *)listing)->causes;
}

/* NULL for a victim whose culprits are not known. */
static const struct cause *cause_of(const struct causes *causes, const struct listing_row *row) {
    if (row->depth > 0)
        return cause_at(causes, row->item);
    const struct victim *victim = victim_at(causes, row->item);
    return victim->cause_count > 0 ? cause_at(causes, victim->worst) : NULL;
}

static size_t victim_of(const struct causes *causes, const struct listing_row *row) {
    return row->depth > 0 ? cause_at(causes, row->item)->victim : row->item;
}

static struct key culprit_key(const struct causes *causes, const struct cause *cause) {
    return query_key(causes->culprits, cause->culprit, 0);
}

static const char *culprit_name(const struct causes *causes, const struct cause *cause) {
    struct key victim = query_key(causes->of_victims.query, cause->victim, 0);
    struct key culprit = culprit_key(causes, cause);

    if (cause->is_quota)
        return "(its CPU quota)";
    if (culprit.type == KEY_NONE)
        return "(nobody: idle CPU)";
    bool is_same = victim.type == KEY_NUMBER ? victim.number == culprit.number
                                             : victim.text == culprit.text && *key_name(victim) == '/';
    return is_same ? own_threads : key_name(culprit);
}

/* Below the victim that was added last. */
static int add_culprits(struct listing *listing, const struct victim *victim) {
    const struct causes *causes = causes_of(listing);
    uint32_t parent = (uint32_t)listing->rows.count - 1;
    int r = 0;

    if (!*listing->search && !listing_row_at(listing, parent)->is_open)
        return 0;
    for (uint32_t i = victim->first_cause; r >= 0 && i < victim->first_cause + victim->cause_count; i++) {
        const char *name = culprit_name(causes, cause_at(causes, i));
        if (!listing_would_hide(listing, parent, name, 0))
            r = listing_add_row(listing,
                                (struct listing_row){ .identity = cause_identity(causes, cause_at(causes, i)),
                                                      .parent = parent,
                                                      .item = i,
                                                      .name = "",
                                                      .alias = name });
    }
    return r;
}

static int fill(struct listing *listing) {
    const struct causes *causes = causes_of(listing);
    const struct query *victims = causes->of_victims.query;
    int r = 0;

    for (uint32_t i = 0; r >= 0 && i < causes->victims.count; i++) {
        struct value wait = survey_value(&causes->of_victims, VICTIM_WAIT, i);
        struct key key = query_key(victims, i, 0);
        if (!value_present(wait) || wait.number <= 0)
            continue;
        r = listing_add_row(listing,
                            (struct listing_row){ .identity = query_group_identity(victims, i),
                                                  .parent = LISTING_NO_ROW,
                                                  .item = i,
                                                  .name = key_name(key),
                                                  .id = key.type == KEY_NUMBER ? key.number : 0,
                                                  .has_children = victim_at(causes, i)->cause_count > 0 });
        if (r >= 0)
            r = add_culprits(listing, victim_at(causes, i));
    }
    return r;
}

static struct value value_in_role(const struct causes *causes, const struct listing_row *row, int role) {
    const struct cause *cause = cause_of(causes, row);
    size_t victim = victim_of(causes, row);
    struct value whole = survey_value(&causes->of_victims, VICTIM_WAIT, victim);
    struct value wait = row->depth > 0 ? cause_wait(causes, cause) : whole;

    if (role == ROLE_WAIT)
        return wait;
    if (role == ROLE_SHARE)
        return cause ? value_divide(cause_wait(causes, cause), whole) : value_missing(QUALITY_UNSUPPORTED);
    if (role == ROLE_LONGEST)
        return row->depth > 0 ? value_missing(QUALITY_UNDEFINED)
                              : survey_value(&causes->of_victims, VICTIM_LONGEST_WAIT, victim);
    struct value wanted = survey_value(&causes->of_victims, VICTIM_RUN, victim);
    wanted.number += whole.number;
    return value_divide(wait, wanted);
}

static struct value value(struct listing *listing, const struct listing_row *row, size_t column) {
    return value_in_role(causes_of(listing), row, listing->columns[column].role);
}

static const char *culprit_text(const struct causes *causes, const struct cause *cause, char *out) {
    struct key culprit = culprit_key(causes, cause);
    const char *name = culprit_name(causes, cause);

    if (name != culprit.name)
        return cgroup_short_path(name, out, LISTING_TEXT_SIZE);
    snprintf(out, LISTING_TEXT_SIZE, "%s (%" PRIu64 ")", name, culprit.number);
    return out;
}

static const char *text(struct listing *listing, const struct listing_row *row, size_t column, int width,
                        char buffer[LISTING_TEXT_SIZE]) {
    const struct causes *causes = causes_of(listing);
    const struct cause *cause = cause_of(causes, row);

    if (!cause)
        return NULL;
    return listing->columns[column].role == ROLE_WHERE
               ? footprints_text(&causes->by_cause, table_position(&causes->all, cause), width, buffer)
               : culprit_text(causes, cause, buffer);
}

static const char *why_no_culprit(const struct listing *listing) {
    return listing->scene.moment->epoch->collector == COLLECTOR_PROC
               ? "culprits are known only with BPF, which takes root"
               : "no culprit was recorded for this wait";
}

static void describe(struct listing *listing, const struct listing_row *row, struct reason *sentence) {
    const struct causes *causes = causes_of(listing);
    const struct cause *cause = cause_of(causes, row);
    char culprit[LISTING_TEXT_SIZE];

    if (!cause) {
        reason_set(sentence, 0, "Whom it waited behind is not known: %s.", why_no_culprit(listing));
        return;
    }
    double percent = 100 * value_in_role(causes, row, ROLE_SHARE).number;
    if (cause->is_quota)
        reason_set(sentence, 0, "%.0f%% of its wait: its cgroup, or one above it, had used up its CPU quota.",
                   percent);
    else if (culprit_key(causes, cause).type == KEY_NONE)
        reason_set(sentence, 0, "%.0f%% of its wait: nothing else ran there, as while a CPU wakes up.",
                   percent);
    else if (culprit_name(causes, cause) == own_threads)
        reason_set(sentence, 0, "%.0f%% of its wait: its own threads stood in each other's way.", percent);
    else
        reason_set(sentence, 0, "%.0f%% of its wait was behind %s", percent,
                   culprit_text(causes, cause, culprit));
}

static void plan_columns(struct listing *listing) {
    const char *unknown = why_no_culprit(listing);
    const struct survey *victims = &causes_of(listing)->of_victims;
    const struct metric *longest = &victims->measures[VICTIM_LONGEST_WAIT].metric;
    struct scale shares = scale_of_shares();
    struct listing_column columns[] = {
        { "CGROUP THAT WAITED", .width = 22, .width_max = 64, .is_text = true },
        { "WAIT", "time ready to run but not running; 100% is one thread all the time", NULL, ROLE_WAIT,
          .warns = true, .scale = victims->scales[VICTIM_WAIT] },
        { "MOSTLY BEHIND", "What had the CPU meanwhile", unknown, ROLE_BEHIND, 22, 64, .is_text = true },
        { "BLAME", "the part of the whole wait that was spent behind this culprit", unknown, ROLE_SHARE,
          .scale = shares },
        { "ON CPUS", "Where it waited behind this culprit", unknown, ROLE_WHERE, 10, 32, .is_text = true },
        { "STARVED", "time spent waiting, of all the time that it wanted a CPU", NULL, ROLE_STARVED,
          .warns = true, .scale = shares },
        { "MAX WAIT", "the longest single wait for a CPU",
          longest->missing ? longest->missing : "single waits are not kept for each culprit", ROLE_LONGEST,
          .warns = true, .scale = victims->scales[VICTIM_LONGEST_WAIT] },
    };

    if (listing->regrouped)
        columns[0] =
            (struct listing_column){ "PROCESS THAT WAITED", .width = 28, .width_max = 36, .is_text = true };
    else
        columns[0].width = columns[2].width = 26;
    listing->id_heading = listing->regrouped ? "PID" : NULL;
    listing->column_count = 0;
    for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
        listing_add_column(listing, columns[i]);
}

static int plan(struct listing *listing) {
    int r = causes_plan(&((struct contention *)listing)->causes, &listing->scene, listing->regrouped);
    if (r >= 0)
        plan_columns(listing);
    return r;
}

static int measure(struct listing *listing) {
    return causes_find(&((struct contention *)listing)->causes, &listing->scene);
}

/* A top row stands for its victim, and an unfolded one for its culprit. */
static int selection(void *pane, struct filter *filter) {
    const struct causes *causes = causes_of(pane);
    const struct listing_row *row = listing_selected(pane);

    if (!row)
        return 0;
    int r = row->depth > 0 ? key_select(culprit_key(causes, cause_of(causes, row)), filter) : 0;
    return r != 0 ? r : key_select(query_key(causes->of_victims.query, victim_of(causes, row), 0), filter);
}

static int init(void *opaque) {
    static const struct listing_source source = { plan,  CHANGED_EPOCH, .regroups = true, measure, fill,
                                                  value, text,          describe };
    struct contention *pane = opaque;

    pane->listing = listing_empty(&source);
    pane->listing.nothing = "Nothing that the filter takes waited for a CPU at this time.";
    pane->causes = causes_empty();
    return 0;
}

static void release(void *opaque) {
    struct contention *pane = opaque;

    listing_release(&pane->listing);
    causes_release(&pane->causes);
}

const struct pane_type contention_pane = {
    .name = "Contention",
    .actions = { ACTION_FILTER_SELECTION, ACTION_FOLD, ACTION_GROUP, ACTION_SEARCH, ACTION_SORT,
                 ACTION_REVERSE },
    LISTING_PANE,
    .size = sizeof(struct contention),
    .init = init,
    .release = release,
    .selection = selection,
};
