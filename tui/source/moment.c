#include "tui/source/moment.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "lib/base/time.h"

/* A bare number below this is more likely a duration that lacks its sign than a time before 2001. */
static const uint64_t least_bare_wall_ns = 1000000000 * NS_PER_S;

/* Reads HH:MM[:SS[.fraction]], and returns the rest or NULL. */
static const char *parse_clock(const char *text, struct tm *fields, uint64_t *ret_fraction_ns) {
    text = strptime(text, "%H:%M", fields);
    if (!text || *text != ':')
        return text;
    text = strptime(text, ":%S", fields);
    if (text && *text == '.')
        for (uint64_t unit = NS_PER_S / 10; isdigit((unsigned char)*++text); unit /= 10)
            *ret_fraction_ns += unit * (uint64_t)(*text - '0');
    return text;
}

static int parse_date(const char *text, uint64_t *ret_ns) {
    struct tm fields = { .tm_isdst = -1 };
    uint64_t fraction_ns = 0;

    text = strptime(text, "%Y-%m-%d", &fields);
    if (text && *text && strchr("Tt ", *text))
        text = parse_clock(text + 1, &fields, &fraction_ns);
    if (!text)
        return -EINVAL;
    text += strspn(text, " ");
    bool local = *text == '\0';
    if (!local && strcasecmp(text, "UTC") != 0 && strcasecmp(text, "Z") != 0) {
        text = strptime(text, "%z", &fields);
        if (!text || *text)
            return -EINVAL;
    }

    long zone_s = fields.tm_gmtoff;
    int day = fields.tm_mday;
    time_t seconds = local ? mktime(&fields) : timegm(&fields) - zone_s;
    if (seconds < 0 || fields.tm_mday != day || (uint64_t)seconds >= UINT64_MAX / NS_PER_S)
        return -EINVAL;
    *ret_ns = (uint64_t)seconds * NS_PER_S + fraction_ns;
    return 0;
}

static int parse_time_of_day(const char *text, uint64_t *ret_ns) {
    struct tm fields = { 0 };
    uint64_t fraction_ns = 0;

    text = parse_clock(text, &fields, &fraction_ns);
    if (!text || *text)
        return -EINVAL;
    *ret_ns = (uint64_t)(fields.tm_hour * 3600 + fields.tm_min * 60 + fields.tm_sec) * NS_PER_S + fraction_ns;
    return 0;
}

int moment_parse(const char *text, struct instant *ret) {
    if (*text == '+' || *text == '-') {
        ret->kind = *text == '+' ? MOMENT_AFTER_START : MOMENT_BEFORE_END;
        return duration_parse(text + 1, &ret->ns);
    }
    ret->kind = MOMENT_WALL;
    if (*text == '@')
        return duration_parse(text + 1, &ret->ns);
    if (text[strspn(text, "0123456789.")] == '\0')
        return duration_parse(text, &ret->ns) < 0 || ret->ns < least_bare_wall_ns ? -EINVAL : 0;
    if (strchr(text, '-'))
        return parse_date(text, &ret->ns);
    ret->kind = MOMENT_TIME_OF_DAY;
    return parse_time_of_day(text, &ret->ns);
}

static uint64_t on_day(struct instant moment, uint64_t wall_ns, int days_later) {
    time_t seconds = (time_t)(wall_ns / NS_PER_S);
    int second_of_day = (int)(moment.ns / NS_PER_S);
    struct tm fields = { 0 };

    localtime_r(&seconds, &fields);
    fields.tm_mday += days_later;
    fields.tm_hour = second_of_day / 3600;
    fields.tm_min = second_of_day / 60 % 60;
    fields.tm_sec = second_of_day % 60;
    fields.tm_isdst = -1;
    return (uint64_t)mktime(&fields) * NS_PER_S + moment.ns % NS_PER_S;
}

uint64_t moment_on_day(struct instant moment, uint64_t wall_start_ns, uint64_t wall_end_ns) {
    uint64_t first_ns = on_day(moment, wall_start_ns, 0);
    uint64_t second_ns = on_day(moment, wall_start_ns, 1);

    /* A start is shown in whole seconds, and may be typed as shown. */
    return first_ns + NS_PER_S <= wall_start_ns && second_ns <= wall_end_ns ? second_ns : first_ns;
}

uint64_t moment_last(struct instant moment, uint64_t wall_ns) {
    return on_day(moment, wall_ns, on_day(moment, wall_ns, 0) <= wall_ns ? 0 : -1);
}

uint64_t moment_next(struct instant moment, uint64_t wall_ns) {
    return on_day(moment, wall_ns, on_day(moment, wall_ns, 0) > wall_ns ? 0 : 1);
}
