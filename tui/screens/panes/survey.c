#include "tui/screens/panes/survey.h"

#include <errno.h>
#include <string.h>

#include "lib/base/time.h"

int survey_begin(struct survey *survey, const struct monitors *monitors, const struct epoch *epoch,
                 struct grouping grouping) {
    survey_release(survey);
    survey->grouping = grouping;
    int r = evaluator_new(monitors, epoch, epoch->interval_ns, &survey->evaluator);
    return r < 0 ? r : evaluator_query(survey->evaluator, &grouping, &survey->query);
}

void survey_release(struct survey *survey) {
    evaluator_free(TAKE(survey->evaluator));
    survey->count = survey->start_ns = survey->end_ns = 0;
}

int survey_add(struct survey *survey, const char *metric) {
    struct measure *measure = &survey->measures[survey->count];
    struct reason why;

    if (survey->count == SURVEY_METRICS_MAX)
        return -E2BIG;
    int r = evaluator_measure(survey->evaluator, &survey->grouping, metric, measure, &why);
    if (r == -ENOMEM)
        return r;
    if (r < 0)
        *measure = (struct measure){
            .metric = { .name = metric, .help = "", .unit_label = "", .missing = "it was not collected" }
        };
    survey->scales[survey->count] = scale_for(measure);
    return (int)survey->count++;
}

int survey_run(struct survey *survey, const struct frame *frame, const struct filter *filter) {
    bool is_same = frame->start_ns == survey->start_ns && frame->end_ns == survey->end_ns;

    if (!is_same && frame->start_ns < survey->end_ns)
        evaluator_forget(survey->evaluator);
    survey->start_ns = frame->start_ns;
    survey->end_ns = frame->end_ns;
    survey->seconds = ns_to_seconds(frame->covered_ns);
    return (is_same ? evaluator_run : evaluator_sample)(survey->evaluator, frame, filter);
}

struct value survey_value(const struct survey *survey, size_t metric, size_t group) {
    if (!survey->measures[metric].query)
        return value_missing(QUALITY_UNSUPPORTED);
    struct value value = measure_value(&survey->measures[metric], group);
    return survey->scales[metric].per_second
               ? value_divide(value, (struct value){ .number = survey->seconds })
               : value;
}

static int add_column(struct survey *survey, struct listing *listing, struct metric_column wanted) {
    for (size_t i = 0; i < survey->count; i++)
        if (strcmp(survey->measures[i].metric.name, wanted.metric) == 0)
            return 0;
    int position = survey_add(survey, wanted.metric);
    if (position < 0)
        return position;

    const struct measure *measure = &survey->measures[position];
    struct listing_column column = {
        .help = wanted.help ? wanted.help : measure->metric.help,
        .why_dash = measure->metric.missing ? measure->metric.missing : measure->mismatch,
        .role = position,
        .warns = wanted.warns,
        .scale = survey->scales[position],
    };
    if (wanted.heading)
        snprintf(column.heading, sizeof column.heading, "%s", wanted.heading);
    else
        snprintf(column.heading, sizeof column.heading, "%.24s%s", measure->metric.name,
                 column.scale.per_second && column.scale.unit != UNIT_SHARE ? "/s" : "");
    listing_add_column(listing, column);
    return 0;
}

int survey_add_columns(struct survey *survey, struct listing *listing, const struct metric_column *columns,
                       size_t count) {
    int r = 0;

    for (size_t i = 0; r >= 0 && i < count; i++)
        r = add_column(survey, listing, columns[i]);
    return r;
}

int survey_add_chosen_column(struct survey *survey, struct listing *listing) {
    const char *name = listing->scene.metric->name;

    /* For tasks it would say what RUN does. */
    return strcmp(name, "busy") == 0 ? 0
                                     : add_column(survey, listing, (struct metric_column){ .metric = name });
}

int survey_add_counter_columns(struct survey *survey, struct listing *listing) {
    static const struct metric_column usual[] = {
        { "switches", "SWITCH/s", "switches away from its threads, per second", false },
        { "ipc", "IPC", "instructions per cycle", false },
    };

    int r = survey_add_columns(survey, listing, usual, ARRAY_SIZE(usual));
    TABLE_FOREACH(const struct series, series, &listing->scene.moment->epoch->series)
        if (r >= 0 && series->kind == SERIES_COUNTER && !*series->missing)
            r = add_column(survey, listing, (struct metric_column){ .metric = series->name });
    return r;
}

const char *key_name(struct key key) {
    const char *name = key.type == KEY_TEXT ? key.text : key.name;
    return name && *name ? name : "(no name)";
}

int key_select(struct key key, struct filter *filter) {
    uint64_t ignored = 0;
    int r = 0;

    /* A path from a frame is exact: it needs none of the tidying that a typed one gets. */
    if (key.type == KEY_TEXT && *key.text == '/')
        r = names_add(&filter->cgroups, key.text, &ignored);
    else if (key.type == KEY_NUMBER && key.number > 0)
        r = filter_add_pid(filter, key.number);
    else
        return 0;
    return r < 0 ? r : 1;
}
