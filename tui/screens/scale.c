#include "tui/screens/scale.h"

#include <stdio.h>
#include <string.h>

enum {
    STEP_COUNT = HEAT_LEVELS - 1,
    NUMBER_WIDTH = 6,
};

static const double shares[STEP_COUNT] = { 0.05, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9 };
static const double wait_shares[STEP_COUNT] = { 0.001, 0.01, 0.03, 0.1, 0.3, 1, 3 };
static const double latencies[STEP_COUNT] = { 1e-5, 1e-4, 1e-3, 3e-3, 1e-2, 1e-1, 1 };
static const double small_ratios[STEP_COUNT] = { 0.25, 0.5, 1, 1.5, 2, 3, 4 };
static const double decades[STEP_COUNT] = { 1, 10, 100, 1e3, 1e4, 1e5, 1e6 };
static const double hardware_rates[STEP_COUNT] = { 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 3e9 };

static bool is_named(const struct metric *metric, const char *name) {
    return strcmp(metric->name, name) == 0;
}

static bool is_hardware_rate(const struct metric *metric) {
    return is_named(metric, "cycles") || is_named(metric, "instructions") ||
           text_starts_with(metric->name, "cache-");
}

static struct scale scale_for_seconds(const struct metric *metric) {
    struct scale scale = { .steps = latencies, .unit = UNIT_SECONDS, .caption = "" };

    if (text_starts_with(metric->name, "wait_p") || is_named(metric, "wait_max_s") ||
        is_named(metric, "seconds"))
        return scale;
    scale = (struct scale){ wait_shares, 0, UNIT_SHARE, "of the time, mean per CPU", true, true, false };
    scale.low_is_worst = is_named(metric, "idle_s");
    if (scale.low_is_worst || is_named(metric, "run_s") || is_named(metric, "available_s")) {
        scale.steps = shares;
        scale.full = 1;
    }
    return scale;
}

struct scale scale_for(const struct measure *measure) {
    const struct metric *metric = &measure->metric;
    const struct series *series = metric->series;
    struct scale scale = { .steps = decades, .unit = metric->unit, .caption = metric->unit_label };
    bool is_total =
        series ? series->kind == SERIES_COUNTER || series->kind == SERIES_DELTA : metric->unit == UNIT_COUNT;

    if (metric->unit == UNIT_SECONDS && (is_total || !series))
        return scale_for_seconds(metric);
    if (metric->unit == UNIT_SHARE) {
        scale.steps = shares;
        scale.full = 1;
    } else if (is_named(metric, "ipc")) {
        scale.steps = small_ratios;
        scale.low_is_worst = true;
    } else if (is_total) {
        scale.per_second = true;
        scale.per_cpu = !series || series->kind == SERIES_COUNTER;
        scale.caption = scale.per_cpu ? "per second, mean per CPU" : "per second";
        scale.steps = is_hardware_rate(metric) ? hardware_rates : decades;
    }
    return scale;
}

unsigned scale_level(const struct scale *scale, double intensity) {
    unsigned level = 0;
    while (level < STEP_COUNT && intensity >= scale->steps[level])
        level++;
    return level;
}

double scale_fill(const struct scale *scale, double intensity) {
    if (!(intensity > 0))
        return 0;
    if (scale->full > 0)
        return intensity < scale->full ? intensity / scale->full : 1;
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
    static const char *const amounts[] = { "", "k", "M", "G" };
    double number = level ? scale->steps[level - 1] : 0;
    const char *suffix = "";

    if (level > 0 && scale->unit == UNIT_SHARE) {
        number *= 100;
        suffix = "%";
    } else if (level > 0) {
        bool is_time = scale->unit == UNIT_SECONDS;
        size_t last = (is_time ? ARRAY_SIZE(times) : ARRAY_SIZE(amounts)) - 1;
        size_t step = 0;
        for (number *= is_time ? 1e6 : 1; number > 999 && step < last; step++)
            number /= 1000;
        suffix = is_time ? times[step] : amounts[step];
    }
    snprintf(out, VALUE_TEXT_SIZE, "%g%s", number, suffix);
    return out;
}
