#include "lib/monitor/functions.h"

#include <math.h>
#include <strings.h>

#include "lib/analysis/outliers.h"
#include "lib/analysis/trend.h"
#include "lib/base/cleanup.h"
#include "lib/monitor/statistics.h"
#include "lib/monitor/suspects.h"

#define OF_NUMBERS(name, result)                                                                             \
    static double name(double a, double b) {                                                                 \
        (void)b;                                                                                             \
        return (result);                                                                                     \
    }

OF_NUMBERS(add, a + b)
OF_NUMBERS(subtract, a - b)
OF_NUMBERS(multiply, (a * b))
OF_NUMBERS(divide, b == 0 ? NAN : a / b)
OF_NUMBERS(below, a < b)
OF_NUMBERS(at_most, a <= b)
OF_NUMBERS(above, a > b)
OF_NUMBERS(at_least, a >= b)
OF_NUMBERS(equal, a == b)
OF_NUMBERS(unequal, a != b)
OF_NUMBERS(both, a != 0 && b != 0)
OF_NUMBERS(either, a != 0 || b != 0)
OF_NUMBERS(deny, a == 0)
OF_NUMBERS(negate, 0 - a)
OF_NUMBERS(absolute, fabs(a))
OF_NUMBERS(root, sqrt(a))
OF_NUMBERS(logarithm, log(a))
OF_NUMBERS(logarithm_2, log2(a))
OF_NUMBERS(logarithm_10, log10(a))
OF_NUMBERS(exponential, exp(a))
OF_NUMBERS(round_down, floor(a))
OF_NUMBERS(round_up, ceil(a))

/* The branch that is not taken may be missing, which is how a division is guarded. */
static const struct value *branch(const struct value *operands, enum quality *also) {
    *also = operands[0].quality;
    return &operands[operands[0].number != 0 ? 1 : 2];
}

static const struct value *first_present(const struct value *operands, enum quality *also) {
    *also = QUALITY_EXACT;
    return &operands[value_present(operands[0]) ? 0 : 1];
}

static const struct function pointwise[] = {
    { "+", 2, .of_numbers = add },
    { "-", 2, .of_numbers = subtract },
    { "*", 2, .of_numbers = multiply },
    { "/", 2, .of_numbers = divide },
    { "%", 2, .of_numbers = fmod },
    { "^", 2, .of_numbers = pow },
    { "<", 2, .of_numbers = below },
    { "<=", 2, .of_numbers = at_most },
    { ">", 2, .of_numbers = above },
    { ">=", 2, .of_numbers = at_least },
    { "==", 2, .of_numbers = equal },
    { "!=", 2, .of_numbers = unequal },
    { "&&", 2, .of_numbers = both },
    { "||", 2, .of_numbers = either },
    { "!", 1, .of_numbers = deny },
    { "0-", 1, .of_numbers = negate },
    { "abs", 1, .of_numbers = absolute },
    { "sqrt", 1, .of_numbers = root },
    { "log", 1, .of_numbers = logarithm },
    { "log2", 1, .of_numbers = logarithm_2 },
    { "log10", 1, .of_numbers = logarithm_10 },
    { "exp", 1, .of_numbers = exponential },
    { "floor", 1, .of_numbers = round_down },
    { "ceil", 1, .of_numbers = round_up },
    { "min", 2, .of_numbers = fmin },
    { "max", 2, .of_numbers = fmax },
    { "if", 3, .choose = branch },
    { "default", 2, .choose = first_present },
    { "suspect_confidence", 1, .question = SUSPECT_CONFIDENCE },
    { "suspect_running", 1, .question = SUSPECT_RUNNING },
    { "untested_neighbours", 1, .question = SUSPECT_UNTESTED },
    { "with_suspect", 2, .question = SUSPECT_WITH },
    { "without_suspect", 2, .question = SUSPECT_WITHOUT },
};

static const struct function statistics[] = {
    { "sum", 1, FUNCTION_ACROSS | FUNCTION_ZERO_OF_NONE, .of_samples = statistic_sum },
    { "count", 1, FUNCTION_ACROSS | FUNCTION_ZERO_OF_NONE, .of_samples = statistic_count },
    { "mean", 1, FUNCTION_ACROSS, .of_samples = statistic_mean },
    { "min", 1, FUNCTION_ACROSS, .of_samples = statistic_min },
    { "max", 1, FUNCTION_ACROSS, .of_samples = statistic_max },
    { "median", 1, FUNCTION_ACROSS, .of_samples = statistic_median },
    { "quantile", 1, FUNCTION_ACROSS | FUNCTION_TAKES_SHARE, .of_samples = statistic_quantile },
    { "var", 1, FUNCTION_ACROSS, .of_samples = statistic_variance },
    { "stddev", 1, FUNCTION_ACROSS, .of_samples = statistic_deviation },
    { "cv", 1, FUNCTION_ACROSS, .of_samples = statistic_variation },
    { "mad", 1, FUNCTION_ACROSS, .of_samples = statistic_mad },
    { "ewma", 1, .traits = FUNCTION_OVER | FUNCTION_SMOOTHS },
    { "delta", 1, FUNCTION_OVER | FUNCTION_OF_NEWEST | FUNCTION_WINDOW_OPTIONAL,
      .of_samples = statistic_delta },
    { "slope", 1, FUNCTION_OVER, .of_samples = statistic_slope },
    { "zscore", 1, FUNCTION_OVER | FUNCTION_OF_NEWEST, .of_samples = statistic_zscore },
    { "outlier", 1, FUNCTION_OVER | FUNCTION_OF_NEWEST, .of_samples = statistic_outlier },
    { "drift", 1, FUNCTION_OVER, .of_samples = statistic_drift },
    { "kendall", 1, FUNCTION_OVER, .of_samples = statistic_kendall },
    { "corr", 2, FUNCTION_OVER, .of_samples = statistic_correlation },
};

static const struct function *find(const struct function *functions, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}

const struct function *function_find_pointwise(const char *name) {
    return find(pointwise, ARRAY_SIZE(pointwise), name);
}

const struct function *function_find_statistic(const char *name) {
    return find(statistics, ARRAY_SIZE(statistics), name);
}

void functions_suggest(struct suggestions *nearest) {
    char name[SUGGEST_NAME_SIZE];

    for (const struct function *function = pointwise; function < pointwise + ARRAY_SIZE(pointwise);
         function++)
        if (*function->name >= 'a' && *function->name <= 'z' && !function_find_statistic(function->name))
            suggestions_offer(nearest, function->name);
    for (size_t i = 0; i < ARRAY_SIZE(statistics); i++) {
        suggestions_offer(nearest, statistics[i].name);
        snprintf(name, sizeof(name), "%s_over", statistics[i].name);
        if (statistics[i].traits & FUNCTION_ACROSS)
            suggestions_offer(nearest, name);
    }
}

/* Adding 0 turns a negative zero into the plain one. */
static struct value checked(double number, enum quality quality) {
    return isfinite(number) ? (struct value){ number + 0.0, quality } : value_missing(QUALITY_UNDEFINED);
}

struct value function_apply(const struct function *function, const struct value *operands) {
    struct value a = operands[0];
    struct value b = operands[function->operands - 1];

    if (function->choose)
        a = *function->choose(operands, &b.quality);
    enum quality quality = quality_worst(a.quality, b.quality);
    if (quality >= QUALITY_UNDEFINED)
        return value_missing(quality);
    return checked(function->choose ? a.number : function->of_numbers(a.number, b.number), quality);
}

struct value function_reduce(const struct function *function, const struct samples *samples,
                             enum quality quality) {
    return checked(function->of_array ? function->of_array(samples->values, samples->count)
                                      : function->of_samples(samples),
                   quality);
}
