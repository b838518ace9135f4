#include "lib/analysis/search.h"

#include <errno.h>

#include "lib/monitor/levels.h"

struct search {
    const struct rules *rules;
    enum rule_choice choice;
    const struct epoch *epoch;
    struct coverage *coverages;
    struct evaluator *victims;
    struct evaluator *suspects; /* a filter selects victims, so this one runs without */
    struct filter everybody;
    struct table probes; /* one for each rule */
};

static bool is_about_others(const struct probe *probe, size_t expression) {
    return expression == RULE_BLAME && !probe->blames_suspect;
}

static struct evaluator *evaluator_for(const struct search *search, const struct probe *probe,
                                       size_t expression) {
    return is_about_others(probe, expression) ? search->suspects : search->victims;
}

static struct grouping grouping_of_suspects(const struct rule *rule) {
    struct dimension place = dimension_equal(rule->where, LEVEL_MACHINE) ? rule->on : rule->where;
    struct grouping grouping = { 0 };

    if (dimension_is_place(place) && !dimension_equal(place, LEVEL_MACHINE))
        (void)grouping_add(&grouping, place);
    (void)grouping_add(&grouping, (struct dimension){ .kind = DIMENSION_CGROUP });
    if (rule->culprit == TASK_PROCESS)
        (void)grouping_add(&grouping, (struct dimension){ .kind = DIMENSION_PROCESS });
    return grouping;
}

static bool lacks_level(const struct search *search, struct dimension level, struct reason *why) {
    bool lacks = dimension_is_place(level) && topology_count(search->epoch->topology, level.level) == 0;
    if (lacks)
        reason_set(why, 0, "this machine has no %s", dimension_name(level));
    return lacks;
}

static bool lacks_value(const struct measure *measure, struct reason *why) {
    const char *cause = measure->metric.missing ? measure->metric.missing : measure->mismatch;
    if (cause)
        reason_set(why, 0, "%s", cause);
    return cause != NULL;
}

/* Leaves the probe without a rule if that cannot be checked. */
static int plan_probe(struct search *search, const struct rule *rule, struct probe *probe,
                      struct reason *why) {
    probe->verdicts = ARRAY_OF(enum verdict);
    probe->blames_suspect = rule->enabled && rule_blames_suspect(search->rules, rule);
    if (search->choice == (rule->across_hosts ? RULES_OF_ONE_HOST : RULES_ACROSS_HOSTS))
        return 0;
    if (!rule->enabled || lacks_level(search, rule->on, why) || lacks_level(search, rule->where, why))
        return 0;
    for (size_t i = 0; i < RULE_EXPRESSIONS_MAX; i++) {
        struct grouping grouping =
            is_about_others(probe, i) ? grouping_of_suspects(rule) : rule_grouping(rule);
        if (rule->expressions[i] != NO_EXPRESSION &&
            evaluator_measure_expression(evaluator_for(search, probe, i), &grouping,
                                         table_at(&search->rules->monitors->all, rule->expressions[i]),
                                         &probe->measures[i]) < 0)
            return -ENOMEM;
    }
    if (!lacks_value(&probe->measures[RULE_WHEN], why) && !lacks_value(&probe->measures[RULE_LOST], why))
        probe->rule = rule;
    return 0;
}

int search_new(const struct rules *rules, enum rule_choice choice, const struct epoch *epoch,
               struct coverage *coverages, struct search **ret) {
    CLEANUP(search_freep) struct search *search = malloc(sizeof(*search));
    if (!search)
        return -ENOMEM;
    *search = (struct search){
        rules, choice, epoch, coverages, .everybody = filter_empty(), .probes = ARRAY_OF(struct probe)
    };
    if (evaluator_new(rules->monitors, epoch, epoch->interval_ns, &search->victims) < 0 ||
        evaluator_new(rules->monitors, epoch, epoch->interval_ns, &search->suspects) < 0)
        return -ENOMEM;
    evaluator_make_lean(search->victims);
    evaluator_make_lean(search->suspects);
    for (size_t i = 0; i < rules->all.count; i++) {
        struct probe *probe = table_append(&search->probes, 1);
        if (!probe || plan_probe(search, table_at(&rules->all, i), probe, &coverages[i].why) < 0)
            return -ENOMEM;
    }
    *ret = TAKE(search);
    return 0;
}

void search_free(struct search *search) {
    if (!search)
        return;
    TABLE_FOREACH(struct probe, probe, &search->probes)
        table_release(&probe->verdicts);
    table_release(&search->probes);
    evaluator_free(search->victims);
    evaluator_free(search->suspects);
    filter_release(&search->everybody);
    free(search);
}

double search_window_s(const struct search *search, const struct rule *rule) {
    const struct probe *probe = table_at(&search->probes, table_position(&search->rules->all, rule));
    return probe->rule ? measure_window_s(&probe->measures[RULE_WHEN]) : 0;
}

/* The nearest one above that can be checked, or NULL. */
static const struct probe *probe_above(const struct search *search, const struct rule *rule) {
    for (rule = rule->parent; rule; rule = rule->parent) {
        const struct probe *probe = table_at(&search->probes, table_position(&search->rules->all, rule));
        if (probe->rule)
            return probe;
    }
    return NULL;
}

static bool is_ruled_out(const struct probe *above, const struct query *query, size_t row) {
    size_t holder = 0;

    if (!above ||
        !query_find_holder((struct query *)above->measures[RULE_WHEN].query, query, row, NULL, &holder))
        return false;
    return holder >= above->verdicts.count ||
           *(enum verdict *)table_at(&above->verdicts, holder) == VERDICT_FALSE;
}

static enum verdict judge(struct value value, struct coverage *coverage) {
    if (value_present(value)) {
        coverage->had_value = true;
        return value.number != 0 ? VERDICT_TRUE : VERDICT_FALSE;
    }
    coverage->lacking = quality_worst(coverage->lacking, value.quality);
    coverage->was_withheld |= value.quality == QUALITY_WITHHELD;
    return value.quality == QUALITY_OFFLINE ? VERDICT_FALSE : VERDICT_UNKNOWN;
}

/* 1 when it holds in some row. */
static int check(struct search *search, struct probe *probe, struct coverage *coverage) {
    const struct probe *above = probe_above(search, probe->rule);
    const struct measure *when = &probe->measures[RULE_WHEN];
    bool holds = false;

    if (evaluator_compute(search->victims, when) < 0)
        return -ENOMEM;
    for (size_t row = 0; row < query_group_count(when->query); row++) {
        enum verdict *verdict = table_append(&probe->verdicts, 1);
        if (!verdict)
            return -ENOMEM;
        if (!query_group_is_object(when->query, row))
            continue;
        if (is_ruled_out(above, when->query, row))
            coverage->had_value = true;
        else
            *verdict = judge(measure_value(when, row), coverage);
        probe->is_open |= *verdict != VERDICT_FALSE;
        holds |= *verdict == VERDICT_TRUE;
    }
    return holds;
}

static int run_probe(struct search *search, struct probe *probe, const struct scene *scene,
                     struct table *sightings) {
    struct coverage *coverage = &search->coverages[table_position(&search->probes, probe)];
    const struct probe *above = probe_above(search, probe->rule);

    probe->is_open = false;
    table_truncate(&probe->verdicts, 0);
    if (above && !above->is_open) {
        coverage->had_value = true;
        return 0;
    }
    int holds = check(search, probe, coverage);
    if (holds < 0 || !probe->rule->reports)
        return holds < 0 ? holds : 0;
    for (size_t i = 0; i < RULE_EXPRESSIONS_MAX; i++) {
        const struct measure *measure = &probe->measures[i];
        if (measure->query && (holds || measure_looks_back(measure)) &&
            evaluator_compute(evaluator_for(search, probe, i), measure) < 0)
            return -ENOMEM;
    }
    return holds ? sightings_gather(sightings, probe, scene) : 0;
}

int search_frame(struct search *search, const struct frame *frame, const struct filter *filter,
                 struct table *sightings) {
    struct scene scene = { search->epoch, frame, filter };
    int too_many = 0;

    evaluator_begin(search->victims, frame, filter);
    evaluator_begin(search->suspects, frame, &search->everybody);
    for (unsigned depth = 0; depth <= RULE_DEPTH_MAX; depth++)
        TABLE_FOREACH(struct probe, probe, &search->probes) {
            int r =
                probe->rule && probe->rule->depth == depth ? run_probe(search, probe, &scene, sightings) : 0;
            if (r < 0)
                return r;
            too_many |= r;
        }
    return too_many;
}
