#include "lib/query/value.h"

#include <math.h>

static const struct {
    const char *name;
    const char *help;
} qualities[] = {
    [QUALITY_EXACT] = { "exact", "measured in full" },
    [QUALITY_SCALED] = { "scaled", "counted part of the time and scaled up" },
    [QUALITY_ESTIMATED] = { "estimated", "inferred, or measured with known gaps" },
    [QUALITY_STALE] = { "stale", "could not be read on time, so it may lag" },
    [QUALITY_UNDEFINED] = { "undefined", "has no meaning for this row, or divides by zero" },
    [QUALITY_NOT_COUNTED] = { "not-counted", "the counter or source was not running during this time" },
    [QUALITY_OFFLINE] = { "offline", "the CPUs were offline" },
    [QUALITY_WITHHELD] = { "withheld", "it is kept for root and the group topotop" },
    [QUALITY_UNSUPPORTED] = { "unsupported", "cannot be measured on this machine" },
};

struct value value_divide(struct value a, struct value b) {
    struct value result = { .quality = quality_worst(a.quality, b.quality) };

    if (!value_present(result))
        return result;
    if (b.number == 0 || !isfinite(a.number / b.number))
        return value_missing(QUALITY_UNDEFINED);
    result.number = a.number / b.number;
    return result;
}

const char *quality_name(enum quality quality) {
    return qualities[quality].name;
}

const char *quality_help(enum quality quality) {
    return qualities[quality].help;
}
