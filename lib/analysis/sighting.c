#include "lib/analysis/sighting.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "lib/analysis/explainer.h"
#include "lib/base/time.h"
#include "lib/monitor/levels.h"
#include "lib/query/members.h"

/* One row of the rule. */
struct row {
    size_t subject; /* a position in `subjects` + 1, or 0 where the rule does not hold */
    double lost_s;
    double weight;
    double run_s;
    double wait_s;
};

struct subject {
    uint64_t key;
    struct party party;
    double weight;
    size_t position;           /* before sorting */
    struct evidence *evidence; /* NULL past the limit */
};

struct gatherer {
    const struct probe *probe;
    const struct scene *scene;
    const struct query *query;
    struct table rows;
    struct table subjects;
    struct table involved; /* of bool: whether a thread of the frame is in a row that holds */
};

static void gatherer_release(struct gatherer *gatherer) {
    table_release(&gatherer->rows);
    table_release(&gatherer->subjects);
    table_release(&gatherer->involved);
}

static struct value value_of(const struct probe *probe, size_t expression, size_t row) {
    const struct measure *measure = &probe->measures[expression];
    return measure->query ? measure_value(measure, row) : value_missing(QUALITY_UNDEFINED);
}

static double number_or(struct value value, double otherwise) {
    return value_present(value) ? value.number : otherwise;
}

/* By the query's last dimension. Unknown for merged tasks, idle time and the like. */
static struct party party_of_row(const struct query *query, size_t row, struct dimension level) {
    struct party party = { .known = true, .level = level };

    if (dimension_equal(level, LEVEL_MACHINE))
        return party;
    struct key key = query_key(query, row, query_grouping(query)->count - 1);
    if (level.kind == DIMENSION_CGROUP) {
        party.cgroup = key.text;
        party.known = key.type == KEY_TEXT && query_group_is_object(query, row);
    } else {
        party.number = key.number;
        party.pid = level.kind == DIMENSION_PROCESS ? key.number : 0;
        party.name = key.name;
        party.known = key.type == KEY_NUMBER;
    }
    if (party.known && party.name) {
        party.rank = query_group_thread(query, row)->rank;
        party.host = query_group_thread(query, row)->host;
    }
    return party;
}

static int find_subjects(struct gatherer *gatherer) {
    const struct probe *probe = gatherer->probe;
    double least_weight = 1e-9 * fmax(ns_to_seconds(gatherer->scene->frame->covered_ns), 1e-9);

    for (size_t i = 0; i < probe->verdicts.count; i++) {
        struct row *row = table_at(&gatherer->rows, i);
        if (*(enum verdict *)table_at(&probe->verdicts, i) != VERDICT_TRUE)
            continue;
        struct party party = party_of_row(gatherer->query, i, probe->rule->on);
        if (!party.known)
            continue;
        /* A frame holds each name once. */
        uint64_t key = party.cgroup ? (uintptr_t)party.cgroup : party.host << 32 | party.number;
        struct subject *subject = table_upsert(&gatherer->subjects, &key);
        if (!subject)
            return -ENOMEM;
        subject->party = party;
        subject->position = table_position(&gatherer->subjects, subject);
        row->subject = subject->position + 1;
        row->lost_s = fmax(number_or(value_of(probe, RULE_LOST, i), 0), 0);
        row->weight = fmax(row->lost_s, least_weight);
        subject->weight += row->weight;
    }
    return 0;
}

static int heavier_first(const void *a, const void *b, void *context) {
    const struct subject *first = a;
    const struct subject *second = b;

    (void)context;
    if (first->weight != second->weight)
        return first->weight < second->weight ? 1 : -1;
    return (first->position > second->position) - (first->position < second->position);
}

static int in_order_of_position(const void *a, const void *b, void *context) {
    size_t first = ((const struct subject *)a)->position;
    size_t second = ((const struct subject *)b)->position;

    (void)context;
    return (first > second) - (first < second);
}

static int open_sightings(struct gatherer *gatherer, struct table *sightings) {
    size_t count = gatherer->subjects.count;
    size_t taken = count < EXPLAINER_SUBJECTS_MAX ? count : EXPLAINER_SUBJECTS_MAX;
    struct sighting *added = table_append(sightings, taken);

    if (!added)
        return -ENOMEM;
    table_sort(&gatherer->subjects, heavier_first, NULL);
    for (size_t i = 0; i < taken; i++) {
        struct subject *subject = table_at(&gatherer->subjects, i);
        subject->evidence = &added[i].evidence;
        if (evidence_init(subject->evidence, gatherer->probe->rule, &subject->party) < 0)
            return -ENOMEM;
    }
    table_sort(&gatherer->subjects, in_order_of_position, NULL);
    return 0;
}

static struct evidence *evidence_of(const struct gatherer *gatherer, size_t position) {
    const struct row *row = table_at(&gatherer->rows, position);
    return row->subject ? ((struct subject *)table_at(&gatherer->subjects, row->subject - 1))->evidence
                        : NULL;
}

static bool is_task(const struct thread_row *thread) {
    return thread->kind == THREAD_TASK || thread->kind == THREAD_OTHER;
}

static int tally_thread(struct tally *tally, const struct frame *frame, const struct thread_row *thread,
                        name_ref cgroup, double weight) {
    return tally_add(tally, frame_name(frame, cgroup), thread->kind == THREAD_TASK ? thread->pid : 0,
                     frame_name(frame, thread->command), weight);
}

/* The part of a row's loss that one of its threads bore on one CPU. */
static double part_borne(const struct row *row, const struct work_row *work) {
    if (row->wait_s > 0.1 * row->run_s)
        return ns_to_seconds(work->wait_ns) / row->wait_s;
    return row->run_s > 0 ? ns_to_seconds(work->run_ns) / row->run_s : 0;
}

static int place_losses(struct gatherer *gatherer) {
    const struct frame *frame = gatherer->scene->frame;
    bool *involved = table_append(&gatherer->involved, frame->threads.count);
    size_t position = 0;

    if (!involved)
        return -ENOMEM;
    TABLE_FOREACH(const struct work_row, work, &frame->work)
        if (is_task(frame_thread(frame, work->thread)) && query_find_work(gatherer->query, work, &position)) {
            struct row *row = table_at(&gatherer->rows, position);
            involved[work->thread] |= row->subject != 0;
            row->run_s += ns_to_seconds(work->run_ns);
            row->wait_s += ns_to_seconds(work->wait_ns);
        }
    TABLE_FOREACH(const struct work_row, work, &frame->work) {
        const struct thread_row *thread = frame_thread(frame, work->thread);
        if (!involved[work->thread] || !query_find_work(gatherer->query, work, &position))
            continue;
        struct evidence *evidence = evidence_of(gatherer, position);
        const struct row *row = table_at(&gatherer->rows, position);
        double weight = row->weight * part_borne(row, work);
        if (evidence && weight > 0 &&
            (evidence_add_cpu(evidence, work->cpu, weight) < 0 ||
             tally_thread(&evidence->bearers, frame, thread, work->cgroup, weight) < 0))
            return -ENOMEM;
    }
    return 0;
}

/* The object of a row whose grouping starts with its finest level, or else the machine. */
static const struct hwloc_obj *object_of_row(const struct topology *topology, const struct query *query,
                                             size_t row) {
    const struct grouping *grouping = query_grouping(query);
    const struct hwloc_obj *object = NULL;

    if (grouping->count > 0 && dimension_is_place(grouping->dimensions[0]))
        object = topology_numbered(topology, grouping->dimensions[0].level, query_key(query, row, 0).number);
    return object ? object : hwloc_get_root_obj(topology_hwloc(topology));
}

/* For a row in which no task ran. */
static int spread_loss(const struct gatherer *gatherer, size_t position, struct evidence *evidence) {
    const struct row *row = table_at(&gatherer->rows, position);
    hwloc_const_cpuset_t cpus =
        object_of_row(gatherer->scene->epoch->topology, gatherer->query, position)->cpuset;

    for (int cpu = hwloc_bitmap_first(cpus); cpu >= 0; cpu = hwloc_bitmap_next(cpus, cpu))
        if (evidence_add_cpu(evidence, (uint64_t)cpu, row->weight / hwloc_bitmap_weight(cpus)) < 0)
            return -ENOMEM;
    return 0;
}

static double clamp_share(double number) {
    return fmin(fmax(number, 0), 1);
}

static void add_figures(const struct probe *probe, size_t position, double weight,
                        struct evidence *evidence) {
    for (size_t i = 0; i < FIGURES_MAX; i++) {
        const struct metric *metric = &probe->measures[RULE_FIGURES + i].metric;
        struct value value = value_of(probe, RULE_FIGURES + i, position);
        if (!value_present(value))
            continue;
        struct figure figure = {
            weight, weight * value.number, value.number, value.number, metric->unit, ""
        };
        snprintf(figure.unit_label, sizeof(figure.unit_label), "%s",
                 metric->unit == UNIT_NUMBER ? metric->unit_label : "");
        figure_merge(&evidence->figures[i], &figure);
    }
}

static int add_rows(const struct gatherer *gatherer) {
    const struct probe *probe = gatherer->probe;

    for (size_t i = 0; i < gatherer->rows.count; i++) {
        const struct row *row = table_at(&gatherer->rows, i);
        struct evidence *evidence = evidence_of(gatherer, i);
        double wanted_s = row->run_s + row->wait_s;
        if (!evidence)
            continue;
        evidence->lost_s += row->lost_s;
        evidence->run_s += row->run_s;
        evidence->weight += row->weight;
        evidence->severity += row->weight * clamp_share(number_or(value_of(probe, RULE_SEVERITY, i),
                                                                  wanted_s > 0 ? row->lost_s / wanted_s : 0));
        evidence->confidence += row->weight * clamp_share(number_or(value_of(probe, RULE_CONFIDENCE, i), 1));
        add_figures(probe, i, row->weight, evidence);
        if (wanted_s <= 0 && spread_loss(gatherer, i, evidence) < 0)
            return -ENOMEM;
    }
    return 0;
}

static bool waits_behind_itself(const struct gatherer *gatherer, const struct blame_row *row) {
    const struct thread_row *victim = frame_thread(gatherer->scene->frame, row->thread);
    const struct thread_row *culprit = frame_thread(gatherer->scene->frame, row->culprit);

    switch (gatherer->probe->rule->on.kind) {
    case DIMENSION_CGROUP:
        return row->cgroup == row->culprit_cgroup && filter_takes_thread(gatherer->scene->filter, culprit);
    case DIMENSION_PROCESS:
        return victim->pid == culprit->pid;
    default:
        return false;
    }
}

static int blame_by_waits(const struct gatherer *gatherer) {
    const struct frame *frame = gatherer->scene->frame;
    size_t position = 0;

    TABLE_FOREACH(const struct blame_row, row, &frame->blame) {
        const struct thread_row *culprit = frame_thread(frame, row->culprit);
        if (!*(bool *)table_at(&gatherer->involved, row->thread) || !is_task(culprit) ||
            !query_find_blame(gatherer->query, row, &position))
            continue;
        struct evidence *evidence = evidence_of(gatherer, position);
        if (evidence && !waits_behind_itself(gatherer, row) &&
            tally_thread(&evidence->culprits, frame, culprit, row->culprit_cgroup,
                         ns_to_seconds(row->wait_ns)) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int blame_distant_wakers(const struct gatherer *gatherer) {
    const struct frame *frame = gatherer->scene->frame;
    size_t position = 0;

    TABLE_FOREACH(const struct wake_row, row, &frame->wakes) {
        const struct thread_row *waker = frame_thread(frame, row->waker);
        if (!is_task(waker) || topology_same_llc(gatherer->scene->epoch->topology, row->from_cpu, row->cpu) ||
            !query_find_wake(gatherer->query, row, &position))
            continue;
        struct evidence *evidence = evidence_of(gatherer, position);
        if (evidence &&
            tally_thread(&evidence->culprits, frame, waker, row->waker_cgroup, (double)row->count) < 0)
            return -ENOMEM;
    }
    return 0;
}

static double weight_within(const struct evidence *evidence, const struct hwloc_obj *object) {
    double weight = 0;

    TABLE_FOREACH(const struct cpu_weight, row, &evidence->cpus)
        weight += hwloc_bitmap_isset(object->cpuset, (unsigned)row->cpu) ? row->weight : 0;
    return weight;
}

/* The rows of "blame" end in a cgroup, or in a cgroup and a process. */
static int blame_by_expression(const struct gatherer *gatherer, struct evidence *evidence) {
    const struct measure *blame = &gatherer->probe->measures[RULE_BLAME];
    const struct grouping *grouping = query_grouping(blame->query);
    struct party subject = evidence->subject;

    if (subject.level.kind == DIMENSION_THREAD)
        subject = tally_top_process(&evidence->bearers, NULL).party;
    for (size_t row = 0; row < query_group_count(blame->query); row++) {
        double amount = number_or(measure_value(blame, row), 0);
        struct party suspect = party_of_row(blame->query, row, grouping->dimensions[grouping->count - 1]);
        if (amount <= 0 || !suspect.known)
            continue;
        if (suspect.name)
            suspect.cgroup = query_key(blame->query, row, grouping->count - 2).text;
        if (!suspect.cgroup || (!dimension_is_place(subject.level) && party_lies_within(&suspect, &subject)))
            continue;
        amount *= weight_within(evidence, object_of_row(gatherer->scene->epoch->topology, blame->query, row));
        if (tally_add(&evidence->culprits, suspect.cgroup, suspect.pid, suspect.name, amount) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int blame_suspects(const struct gatherer *gatherer) {
    const struct frame *frame = gatherer->scene->frame;

    for (size_t i = 0; i < gatherer->rows.count; i++) {
        const struct row *row = table_at(&gatherer->rows, i);
        struct evidence *evidence = evidence_of(gatherer, i);
        const struct work_row *work =
            evidence ? measure_suspect(&gatherer->probe->measures[RULE_BLAME], frame, i) : NULL;
        if (work && tally_thread(&evidence->culprits, frame, frame_thread(frame, work->thread), work->cgroup,
                                 row->weight * number_or(value_of(gatherer->probe, RULE_BLAME, i), 0)) < 0)
            return -ENOMEM;
    }
    return 0;
}

static int find_culprits(const struct gatherer *gatherer) {
    if (gatherer->probe->rule->blames_waker)
        return blame_distant_wakers(gatherer);
    if (gatherer->probe->blames_suspect)
        return blame_suspects(gatherer);
    if (!gatherer->probe->measures[RULE_BLAME].query)
        return gatherer->probe->rule->culprit ? blame_by_waits(gatherer) : 0;
    TABLE_FOREACH(const struct subject, subject, &gatherer->subjects)
        if (subject->evidence && blame_by_expression(gatherer, subject->evidence) < 0)
            return -ENOMEM;
    return 0;
}

int sightings_gather(struct table *sightings, const struct probe *probe, const struct scene *scene) {
    CLEANUP(gatherer_release)
    struct gatherer gatherer = { probe,
                                 scene,
                                 probe->measures[RULE_WHEN].query,
                                 ARRAY_OF(struct row),
                                 TABLE_OF(struct subject, party),
                                 ARRAY_OF(bool) };
    size_t first = sightings->count;

    if (!table_append(&gatherer.rows, probe->verdicts.count) || find_subjects(&gatherer) < 0)
        return -ENOMEM;
    if (gatherer.subjects.count == 0)
        return 0;
    if (open_sightings(&gatherer, sightings) < 0 || place_losses(&gatherer) < 0 || add_rows(&gatherer) < 0 ||
        find_culprits(&gatherer) < 0)
        return -ENOMEM;
    for (size_t i = first; i < sightings->count; i++) {
        struct sighting *sighting = table_at(sightings, i);
        evidence_conclude(&sighting->evidence, scene->epoch->topology, &sighting->finding);
    }
    return gatherer.subjects.count > EXPLAINER_SUBJECTS_MAX;
}

void sightings_clear(struct table *sightings) {
    TABLE_FOREACH(struct sighting, sighting, sightings)
        evidence_release(&sighting->evidence);
    table_truncate(sightings, 0);
}
