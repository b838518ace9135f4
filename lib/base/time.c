#include "lib/base/time.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "lib/base/cleanup.h"

#define DAY 86400.0
#define YEAR (365.25 * DAY)

static const struct {
    double seconds;
    const char *names[4];
} units[] = {
    { 1e-9, { "ns", "nsec" } },
    { 1e-6, { "us", "usec", "µs", "μs" } },
    { 1e-3, { "ms", "msec" } },
    { 1, { "s", "sec", "second", "seconds" } },
    { 60, { "m", "min", "minute", "minutes" } },
    { 3600, { "h", "hr", "hour", "hours" } },
    { DAY, { "d", "day", "days" } },
    { 7 * DAY, { "w", "week", "weeks" } },
    { YEAR / 12, { "month", "months" } },
    { YEAR, { "y", "year", "years" } },
};

static const char blanks[] = " \t\r\n";

/* Seconds per unit, or 0 for an unknown one. */
static double unit_seconds(const char *name, size_t length) {
    if (length == 0)
        return 1;
    /* The one unit whose letter case matters. */
    if (length == 1 && *name == 'M')
        return YEAR / 12;
    for (size_t i = 0; i < ARRAY_SIZE(units); i++)
        for (size_t j = 0; j < ARRAY_SIZE(units[i].names) && units[i].names[j]; j++)
            if (strlen(units[i].names[j]) == length && strncasecmp(units[i].names[j], name, length) == 0)
                return units[i].seconds;
    return 0;
}

int duration_parse(const char *text, uint64_t *ret_ns) {
    double seconds = 0;

    text += strspn(text, blanks);
    do {
        char *end = NULL;
        double number = strtod(text, &end);
        if (end == text || end != text + strspn(text, "0123456789."))
            return -EINVAL;
        text = end + strspn(end, blanks);
        size_t length = strcspn(text, "0123456789. \t\r\n");
        double unit = unit_seconds(text, length);
        if (unit == 0)
            return -EINVAL;
        seconds += number * unit;
        text += length;
        text += strspn(text, blanks);
    } while (*text);

    if (seconds > 100 * YEAR)
        return -ERANGE;
    *ret_ns = (uint64_t)llround(seconds * (double)NS_PER_S);
    return 0;
}
