/* Collects the values for a statistic, and works out the quality of the result. */
#pragma once

#include "lib/monitor/functions.h"

struct gathering {
    struct samples samples; /* with room for all that is added */
    enum quality of_present;
    enum quality of_missing; /* QUALITY_EXACT while none is */
    bool has_gaps;
};

/* What is missing is left out. That makes the result an estimate, unless the CPUs were just offline. */
static inline void gathering_add(struct gathering *gathering, struct value value) {
    if (value_present(value)) {
        gathering->samples.values[gathering->samples.count++] = value.number;
        gathering->of_present = quality_worst(gathering->of_present, value.quality);
    } else {
        gathering->of_missing = quality_worst(gathering->of_missing, value.quality);
        gathering->has_gaps |= value.quality != QUALITY_OFFLINE;
    }
}

static inline struct value gathering_result(const struct gathering *gathering,
                                            const struct function *function) {
    if (gathering->samples.count > 0)
        return function_reduce(
            function, &gathering->samples,
            quality_worst(gathering->of_present, gathering->has_gaps ? QUALITY_ESTIMATED : QUALITY_EXACT));
    if (gathering->of_missing != QUALITY_EXACT)
        return value_missing(gathering->of_missing);
    return function->traits & FUNCTION_ZERO_OF_NONE ? (struct value){ 0 } : value_missing(QUALITY_UNDEFINED);
}
