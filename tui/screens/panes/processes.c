/* Processes that unfold into their threads or, regrouped, all threads in one list. */
#include <errno.h>
#include <inttypes.h>

#include "lib/query/cgroup_label.h"
#include "lib/query/members.h"
#include "tui/screens/panes/footprints.h"
#include "tui/screens/panes/panes.h"
#include "tui/screens/panes/survey.h"

enum {
    ROLE_RAN_ON = ROLE_OWN,
    ROLE_ALLOWED,
    ROLE_CGROUP,
};

/* Items are the groups of `processes`, then those of `threads`. */
struct processes {
    struct listing listing;
    struct survey processes, threads;
    struct footprints work;
    struct table families; /* of struct family, by process */
};

struct family {
    uint32_t thread_count;
    uint32_t row;
};

static size_t process_count(const struct processes *pane) {
    return query_group_count(pane->processes.query);
}

static const struct survey *survey_of(const struct processes *pane, size_t item, size_t *ret_group) {
    bool is_thread = item >= process_count(pane);

    *ret_group = is_thread ? item - process_count(pane) : item;
    return is_thread ? &pane->threads : &pane->processes;
}

static struct listing_row row_of(const struct processes *pane, size_t item, uint32_t parent) {
    size_t group = 0;
    const struct query *query = survey_of(pane, item, &group)->query;
    struct key key = query_key(query, group, 0);

    return (struct listing_row){ .identity = query_group_identity(query, group) ^ (parent != LISTING_NO_ROW),
                                 .parent = parent,
                                 .item = (uint32_t)item,
                                 .name = key_name(key),
                                 .id = key.type == KEY_NUMBER ? key.number : 0 };
}

static struct family *family_of(const struct processes *pane, size_t thread, size_t *ret_process) {
    bool found = query_group_is_object(pane->threads.query, thread) &&
                 query_find_holder(pane->processes.query, pane->threads.query, thread, NULL, ret_process) &&
                 *ret_process < process_count(pane);
    return found ? table_at(&pane->families, *ret_process) : NULL;
}

static int fill(struct listing *listing) {
    struct processes *pane = (struct processes *)listing;
    int r = 0;

    for (size_t process = 0; r >= 0 && !listing->regrouped && process < process_count(pane); process++) {
        struct family *family = table_at(&pane->families, process);
        struct listing_row row = row_of(pane, process, LISTING_NO_ROW);
        row.has_children = family->thread_count > 1;
        family->row = (uint32_t)listing->rows.count;
        r = family->thread_count > 0 ? listing_add_row(listing, row) : 0;
    }
    for (size_t thread = 0, process = 0; r >= 0 && thread < query_group_count(pane->threads.query);
         thread++) {
        const struct family *family = family_of(pane, thread, &process);
        if (!family)
            continue;
        struct listing_row row =
            row_of(pane, process_count(pane) + thread, listing->regrouped ? LISTING_NO_ROW : family->row);
        if (listing->regrouped)
            row.alias = key_name(query_key(pane->processes.query, process, 0));
        else if (listing_would_hide(listing, family->row, row.name, row.id) ||
                 (family->thread_count == 1 && listing_row_at(listing, family->row)->matches))
            continue;
        r = listing_add_row(listing, row);
    }
    return r;
}

static struct value value(struct listing *listing, const struct listing_row *row, size_t column) {
    size_t group = 0;
    const struct survey *survey = survey_of((struct processes *)listing, row->item, &group);
    return survey_value(survey, (size_t)listing->columns[column].role, group);
}

/* For a process, wherever any of its threads may run. */
static const char *allowed_text(const struct processes *pane, size_t item, int width, char *out) {
    const struct frame *frame = pane->listing.scene.moment->frame;
    struct cpulist cpus = { 0 };
    name_ref last = 0;

    FOOTPRINT_FOREACH(mark, &pane->work, item) {
        name_ref affinity = frame_thread(frame, ((const struct work_row *)mark->row)->thread)->affinity;
        if (affinity && affinity != last && cpulist_parse(&cpus, frame_name(frame, affinity)) < 0)
            return NULL;
        last = affinity ? affinity : last;
    }
    if (!last)
        return NULL;
    TABLE_FOREACH(const struct cpu_row, online, &frame->cpus)
        if (!cpulist_has(&cpus, online->cpu))
            return cpu_text(&cpus, width, out);
    return "all";
}

static const char *ran_on_text(const struct processes *pane, size_t item, int width, char *out) {
    struct cpulist cpus = { 0 };

    FOOTPRINT_FOREACH(mark, &pane->work, item)
    if (((const struct work_row *)mark->row)->run_ns > 0)
        cpulist_add(&cpus, mark->cpu);
    return cpulist_count(&cpus) ? cpu_text(&cpus, width, out) : NULL;
}

/* Where it spent the most time, should it have moved. */
static const struct work_row *main_work(const struct processes *pane, size_t item) {
    const struct work_row *most = NULL;

    FOOTPRINT_FOREACH(mark, &pane->work, item) {
        const struct work_row *row = mark->row;
        if (!most || row->run_ns + row->wait_ns > most->run_ns + most->wait_ns)
            most = row;
    }
    return most;
}

static const char *text(struct listing *listing, const struct listing_row *row, size_t column, int width,
                        char buffer[LISTING_TEXT_SIZE]) {
    const struct processes *pane = (struct processes *)listing;
    int role = listing->columns[column].role;

    if (role != ROLE_CGROUP)
        return (role == ROLE_ALLOWED ? allowed_text : ran_on_text)(pane, row->item, width, buffer);
    const struct work_row *work = main_work(pane, row->item);
    if (!work || !work->cgroup)
        return NULL;
    return cgroup_short_path(frame_name(listing->scene.moment->frame, work->cgroup), buffer,
                             LISTING_TEXT_SIZE);
}

static void describe(struct listing *listing, const struct listing_row *row, struct reason *sentence) {
    const struct processes *pane = (struct processes *)listing;
    const struct frame *frame = listing->scene.moment->frame;
    const struct work_row *work = main_work(pane, row->item);

    if (!work)
        return;
    const struct thread_row *thread = frame_thread(frame, work->thread);
    const char *cgroup = frame_name(frame, work->cgroup);
    if (work->flags & ROW_WITHHELD) {
        reason_set(sentence, 0,
                   "Only their run time is shown. For more, use sudo or join the group topotop.");
    } else if (thread->kind != THREAD_TASK) {
        reason_set(sentence, 0, "Tasks that were merged into one row, and cannot be told apart.");
    } else if (row->item >= process_count(pane)) {
        reason_set(sentence, 0, "A thread of %s (%" PRIu64 "), user %s, in %s",
                   frame_name(frame, thread->command), thread->pid, user_name(thread->uid), cgroup);
    } else {
        uint32_t count = ((struct family *)table_at(&pane->families, row->item))->thread_count;
        reason_set(sentence, 0, "%s: %" PRIu32 " active thread%s, user %s, in %s", row->name, count,
                   count == 1 ? "" : "s", user_name(thread->uid), cgroup);
    }
}

static int plan_survey(struct listing *listing, struct survey *survey, enum dimension_kind by) {
    static const struct metric_column first[] = { RUN_COLUMN, WAIT_COLUMN, LONGEST_WAIT_COLUMN };
    static const struct listing_column places[] = {
        { "RAN ON", "The CPUs that it ran on", "it only waited", ROLE_RAN_ON, 10, 18, .is_text = true },
        { "ALLOWED", "The CPUs that its affinity allows",
          "its affinity was not read; it had ended, or the data has none", ROLE_ALLOWED, 10, 18,
          .is_text = true },
    };
    static const struct listing_column cgroup = { "CGROUP", "Its cgroup", "it is in none", ROLE_CGROUP,
                                                  24,       60,           .is_text = true };
    struct listing_column name = { .heading = "PROCESS", .width = 26, .width_max = 30, .is_text = true };

    if (listing->regrouped)
        snprintf(name.heading, sizeof name.heading, "THREAD");
    listing->column_count = 0;
    listing_add_column(listing, name);
    int r = survey_begin(survey, listing->scene.monitors, listing->scene.moment->epoch, grouping_by(by));
    if (r >= 0)
        r = survey_add_columns(survey, listing, first, ARRAY_SIZE(first));
    if (r >= 0)
        r = survey_add_chosen_column(survey, listing);
    listing_add_column(listing, places[0]);
    listing_add_column(listing, places[1]);
    if (r >= 0)
        r = survey_add_counter_columns(survey, listing);
    listing_add_column(listing, cgroup);
    return r;
}

static int link_rows(struct processes *pane, const struct frame *frame) {
    size_t thread_count = query_group_count(pane->threads.query);
    size_t process = 0;
    size_t thread = 0;

    table_truncate(&pane->families, 0);
    if (!table_append(&pane->families, process_count(pane)) ||
        footprints_reset(&pane->work, process_count(pane) + thread_count) < 0)
        return -ENOMEM;
    for (thread = 0; thread < thread_count; thread++) {
        struct family *family = family_of(pane, thread, &process);
        if (family)
            family->thread_count++;
    }
    TABLE_FOREACH(const struct work_row, row, &frame->work)
        if (query_find_work(pane->processes.query, row, &process) &&
            query_find_work(pane->threads.query, row, &thread) &&
            (footprints_add(&pane->work, process, row->cpu, row) < 0 ||
             footprints_add(&pane->work, process_count(pane) + thread, row->cpu, row) < 0))
            return -ENOMEM;
    return 0;
}

static int plan(struct listing *listing) {
    struct processes *pane = (struct processes *)listing;

    listing->id_heading = listing->regrouped ? "TID" : "PID";
    int r = plan_survey(listing, &pane->processes, DIMENSION_PROCESS);
    return r < 0 ? r : plan_survey(listing, &pane->threads, DIMENSION_THREAD);
}

static int measure(struct listing *listing) {
    struct processes *pane = (struct processes *)listing;
    const struct frame *frame = listing->scene.moment->frame;

    int r = survey_run(&pane->processes, frame, listing->scene.filter);
    if (r >= 0)
        r = survey_run(&pane->threads, frame, listing->scene.filter);
    return r < 0 ? r : link_rows(pane, frame);
}

static int selection(void *pane, struct filter *filter) {
    const struct listing_row *row = listing_selected(pane);

    filter->pids_are_tids = row && row->item >= process_count(pane);
    return row ? key_select((struct key){ .type = KEY_NUMBER, .number = row->id }, filter) : 0;
}

static int init(void *opaque) {
    static const struct listing_source source = {
        plan, CHANGES_THAT_REPLAN, .regroups = true, measure, fill, value, text, describe
    };
    struct processes *pane = opaque;

    pane->listing = listing_empty(&source);
    pane->listing.nothing = NOTHING_RAN;
    pane->work = footprints_empty();
    pane->families = ARRAY_OF(struct family);
    return 0;
}

static void release(void *opaque) {
    struct processes *pane = opaque;

    listing_release(&pane->listing);
    survey_release(&pane->processes);
    survey_release(&pane->threads);
    footprints_release(&pane->work);
    table_release(&pane->families);
}

const struct pane_type processes_pane = {
    .name = "Processes",
    .actions = { ACTION_FILTER_SELECTION, ACTION_SEARCH, ACTION_SORT, ACTION_FOLD, ACTION_GROUP,
                 ACTION_REVERSE },
    LISTING_PANE,
    .size = sizeof(struct processes),
    .init = init,
    .release = release,
    .selection = selection,
};
