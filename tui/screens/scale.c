#include "tui/screens/scale.h"

#include <linux/perf_event.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "lib/events/generic.h"

enum {
    STEP_COUNT = HEAT_LEVELS - 1,
    NUMBER_WIDTH = VALUE_WIDTH - 1,
};

static const struct scale shares = { .steps = { 0, 0.05, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9 }, .full = 1 };
static const struct scale spare_shares = { .steps = { 1, 0.95, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1 },
                                           .full = 1,
                                           .low_is_worst = true };
static const struct scale lost_shares = { .steps = { 0, 0.001, 0.01, 0.03, 0.1, 0.3, 1, 3 } };
static const struct scale latencies = { .steps = { 0, 1e-5, 1e-4, 1e-3, 3e-3, 1e-2, 1e-1, 1 } };
static const struct scale decades = { .steps = { 0, 1, 10, 100, 1e3, 1e4, 1e5, 1e6 } };
static const struct scale event_rates = { .steps = { 0, 10, 1e3, 1e5, 1e6, 1e7, 1e8, 1e9 } };
static const struct scale bytes = { .steps = { 0, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12 } };
static const struct scale clocks = { .steps = { 0, 1e9, 1.5e9, 2e9, 2.5e9, 3e9, 3.5e9, 4e9 }, .full = 5e9 };
static const struct scale temperatures = { .steps = { 0, 40, 50, 60, 70, 80, 90, 100 }, .full = 110 };
static const struct scale powers = { .steps = { 0, 5, 10, 25, 50, 100, 200, 400 } };

static const struct {
    const char *label;
    const struct scale *scale;
} unit_scales[] = {
    { "B", &bytes },        { "B/s", &bytes }, { "Hz", &clocks },
    { "C", &temperatures }, { "W", &powers },  { "J", &powers },
};

static struct scale from_range(double calm, double hot) {
    struct scale scale = { .empty = fmin(calm, hot), .full = fmax(calm, hot), .low_is_worst = hot < calm };

    for (unsigned level = 0; level < HEAT_LEVELS; level++)
        scale.steps[level] = calm + (hot - calm) * level / HEAT_LEVELS;
    return scale;
}

static bool may_count_every_cycle(const struct series *series) {
    struct generic_event event;

    return series && series->kind == SERIES_COUNTER &&
           !(generic_event_find(series->event, &event) && event.type == PERF_TYPE_SOFTWARE);
}

/* For what has no range of its own. */
static struct scale from_unit(const struct metric *metric) {
    if (metric->unit == UNIT_SHARE)
        return shares;
    if (metric->unit == UNIT_SECONDS && !metric->additive)
        return latencies;
    /* Running and idling divide a CPU's time. Any other time is a loss, which matters long before it fills
     * one. */
    if (metric->unit == UNIT_SECONDS)
        return strcmp(metric->name, "run_s") == 0    ? shares
               : strcmp(metric->name, "idle_s") == 0 ? spare_shares
                                                     : lost_shares;
    for (size_t i = 0; i < ARRAY_SIZE(unit_scales); i++)
        if (strcmp(metric->unit_label, unit_scales[i].label) == 0)
            return *unit_scales[i].scale;
    return may_count_every_cycle(metric->series) ? event_rates : decades;
}

struct scale scale_of_shares(void) {
    return scale_for(&(struct measure){ .metric = { .unit = UNIT_SHARE, .unit_label = "" } });
}

struct scale scale_for(const struct measure *measure) {
    const struct metric *metric = &measure->metric;
    const struct monitor *monitor = measure->monitor;
    struct scale scale =
        monitor && monitor->has_range ? from_range(monitor->calm, monitor->hot) : from_unit(metric);

    scale.unit = metric->unit;
    scale.caption = metric->unit_label;
    if (!metric->additive)
        return scale;
    scale.per_second = true;
    scale.per_cpu = metric->unit == UNIT_SECONDS || !metric->series || metric->series->kind == SERIES_COUNTER;
    scale.caption = scale.per_cpu ? "per second and CPU" : "per second";
    if (metric->unit == UNIT_SECONDS) {
        scale.unit = UNIT_SHARE;
        scale.caption = "of each CPU's time";
    }
    return scale;
}

unsigned scale_level(const struct scale *scale, double intensity) {
    unsigned level = 0;
    while (level < STEP_COUNT && (scale->low_is_worst ? intensity <= scale->steps[level + 1]
                                                      : intensity >= scale->steps[level + 1]))
        level++;
    return level;
}

void scale_put_column(struct pen *pen, unsigned level, unsigned height) {
    pen_symbol(pen, (enum style)(STYLE_HEAT + level), L"▁▂▃▄▅▆▇█"[height], "_.:=oO#@"[height]);
}

void scale_put_heat(struct pen *pen, unsigned level) {
    scale_put_column(pen, level, level);
}

/* Squares, because full blocks on neighbouring lines would run together. */
void scale_put_meter(struct pen pen, double fill, unsigned level) {
    struct pen filled = pen_take(&pen, (int)lround(fill * pen_room(&pen)));

    pen_fill(&filled, (enum style)(STYLE_HEAT + level), L'■', '#');
    pen_fill(&pen, STYLE_FAINT, L'·', '.');
}

double scale_fill(const struct scale *scale, double intensity) {
    if (scale->full > scale->empty)
        return fmin(fmax((intensity - scale->empty) / (scale->full - scale->empty), 0), 1);
    return (double)scale_level(scale, intensity) / STEP_COUNT;
}

static size_t format_number(enum metric_unit unit, struct value value, char out[VALUE_TEXT_SIZE]) {
    return strlen(
        value_format(value, &(struct metric){ .unit = unit, .unit_label = "" }, out, VALUE_TEXT_SIZE));
}

char *scale_format(const struct scale *scale, struct value value, char out[VALUE_TEXT_SIZE]) {
    size_t length = format_number(scale->unit, value, out);

    if (value.quality == QUALITY_OFFLINE)
        length = (size_t)snprintf(out, VALUE_TEXT_SIZE, "off");
    else if (length > NUMBER_WIDTH && scale->unit == UNIT_SHARE && value.number < 1e5)
        length = (size_t)snprintf(out, VALUE_TEXT_SIZE, "%.0fk%%", value.number / 10);
    else if (length > NUMBER_WIDTH)
        length = (size_t)snprintf(out, VALUE_TEXT_SIZE, "%.0e", value.number);
    char mark = quality_mark(value.quality);
    snprintf(out + length, VALUE_TEXT_SIZE - length, "%c", mark ? mark : ' ');
    return out;
}

char *scale_format_step(const struct scale *scale, unsigned level, char out[VALUE_TEXT_SIZE]) {
    static const char *const times[] = { "us", "ms", "s" };
    static const char *const amounts[] = { "", "k", "M", "G", "T" };
    double number = scale->steps[level];
    const char *suffix = "";

    if (number != 0 && scale->unit == UNIT_SHARE) {
        number *= 100;
        suffix = "%";
    } else if (number != 0) {
        bool is_time = scale->unit == UNIT_SECONDS;
        size_t last = (is_time ? ARRAY_SIZE(times) : ARRAY_SIZE(amounts)) - 1;
        size_t step = 0;
        for (number *= is_time ? 1e6 : 1; fabs(number) > 999 && step < last; step++)
            number /= 1000;
        suffix = is_time ? times[step] : amounts[step];
    }
    snprintf(out, VALUE_TEXT_SIZE, "%.3g%s", number, suffix);
    return out;
}
