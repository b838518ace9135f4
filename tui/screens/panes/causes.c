#include "tui/screens/panes/causes.h"

#include <errno.h>

#include "lib/base/time.h"
#include "lib/query/members.h"

struct causes causes_empty(void) {
    return (struct causes){ .victims = ARRAY_OF(struct victim),
                            .all = ARRAY_OF(struct cause),
                            .by_victim = footprints_empty(),
                            .by_cause = footprints_empty(),
                            .latest = ARRAY_OF(uint32_t) };
}

void causes_release(struct causes *causes) {
    survey_release(&causes->of_victims);
    query_free(TAKE(causes->culprits));
    table_release(&causes->victims);
    table_release(&causes->all);
    footprints_release(&causes->by_victim);
    footprints_release(&causes->by_cause);
    table_release(&causes->latest);
}

int causes_plan(struct causes *causes, const struct pane_scene *scene, bool by_process) {
    struct grouping culprits = grouping_by(by_process ? DIMENSION_CULPRIT_PROCESS : DIMENSION_CULPRIT_CGROUP);
    struct survey *victims = &causes->of_victims;

    query_free(TAKE(causes->culprits));
    if (survey_begin(victims, scene->monitors, scene->moment->epoch,
                     grouping_by(by_process ? DIMENSION_PROCESS : DIMENSION_CGROUP)) < 0 ||
        survey_add(victims, "wait_s") < 0 || survey_add(victims, "run_s") < 0 ||
        survey_add(victims, "wait_max_s") < 0)
        return -ENOMEM;
    return query_new(&culprits, &causes->culprits);
}

static int sort_by_victim(struct causes *causes, const struct frame *frame) {
    size_t victim = 0;

    int r = footprints_reset(&causes->by_victim, causes->victims.count);
    TABLE_FOREACH(const struct blame_row, row, &frame->blame)
        if (r >= 0 && row->wait_ns > 0 && query_find_blame(causes->of_victims.query, row, &victim))
            r = footprints_add(&causes->by_victim, victim, row->cpu, row);
    return r;
}

static int add_blame(struct causes *causes, const struct frame *frame, uint32_t group,
                     const struct blame_row *row) {
    struct victim *victim = victim_at(causes, group);
    bool is_quota = frame_thread(frame, row->culprit)->kind == THREAD_QUOTA;
    size_t culprit = 0;

    if (!query_find_blame(causes->culprits, row, &culprit))
        return 0;
    uint32_t *latest = table_at(&causes->latest, 2 * culprit + is_quota);
    if (*latest <= victim->first_cause) {
        struct cause first = { group, (uint32_t)culprit, .is_quota = is_quota, .is_estimated = is_quota };
        if (table_extend(&causes->all, &first, 1) < 0)
            return -ENOMEM;
        *latest = (uint32_t)causes->all.count;
        victim->cause_count++;
    }
    struct cause *cause = cause_at(causes, *latest - 1);
    cause->wait_ns += row->wait_ns;
    cause->is_estimated |= (row->flags & (ROW_ESTIMATED | ROW_WAIT_ESTIMATED)) != 0;
    if (cause->wait_ns > cause_at(causes, victim->worst)->wait_ns)
        victim->worst = *latest - 1;
    return footprints_add(&causes->by_cause, *latest - 1, row->cpu, row);
}

int causes_find(struct causes *causes, const struct pane_scene *scene) {
    const struct frame *frame = scene->moment->frame;

    table_truncate(&causes->victims, 0);
    table_truncate(&causes->all, 0);
    table_truncate(&causes->latest, 0);
    if (survey_run(&causes->of_victims, frame, scene->filter) < 0 ||
        !table_append(&causes->victims, query_group_count(causes->of_victims.query)))
        return -ENOMEM;
    /* Without BPF all blame is unattributed, which is no cause to name. */
    if (scene->moment->epoch->collector == COLLECTOR_PROC)
        return 0;
    if (query_run(causes->culprits, scene->moment->epoch, frame, scene->filter) < 0 ||
        !table_append(&causes->latest, 2 * query_group_count(causes->culprits)) ||
        sort_by_victim(causes, frame) < 0 ||
        footprints_reset(&causes->by_cause, causes->by_victim.marks.count) < 0)
        return -ENOMEM;

    for (uint32_t group = 0; group < causes->victims.count; group++) {
        struct victim *victim = victim_at(causes, group);
        victim->first_cause = victim->worst = (uint32_t)causes->all.count;
        FOOTPRINT_FOREACH(mark, &causes->by_victim, group) {
            if (add_blame(causes, frame, group, mark->row) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}

struct value cause_wait(const struct causes *causes, const struct cause *cause) {
    enum quality of_whole = survey_value(&causes->of_victims, VICTIM_WAIT, cause->victim).quality;
    struct value wait = { ns_to_seconds(cause->wait_ns),
                          quality_worst(of_whole, cause->is_estimated ? QUALITY_ESTIMATED : QUALITY_EXACT) };

    return value_divide(wait, (struct value){ .number = causes->of_victims.seconds });
}

uint64_t cause_identity(const struct causes *causes, const struct cause *cause) {
    /* The factor tells A behind B from B behind A. */
    return (query_group_identity(causes->of_victims.query, cause->victim) * 31 +
            query_group_identity(causes->culprits, cause->culprit)) ^
           cause->is_quota;
}
