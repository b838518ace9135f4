#include "daemon/events/terms.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/base/suggest.h"
#include "lib/base/text.h"

enum {
    DEFINITION_SIZE = 1024
};

struct encoder {
    const struct pmu *pmu;
    struct encoding encoding;
    char unit[EVENT_UNIT_SIZE];
    const char *typed; /* all the terms that the user gave */
    struct reason *why;
};

static __u64 *config_word(struct perf_event_attr *attr, const char *name) {
    if (strcmp(name, "config") == 0)
        return &attr->config;
    if (strcmp(name, "config1") == 0)
        return &attr->config1;
    return strcmp(name, "config2") == 0 ? &attr->config2 : NULL;
}

/* A format such as "config:0-7,32-35" lists the bits that take the value, lowest first. */
static int place_value(struct encoder *encoder, const char *term, char *format, uint64_t value) {
    struct cpulist bits = { 0 };
    __u64 *word = config_word(&encoder->encoding.attr, strsep(&format, ":"));
    unsigned width = 0;

    if (!word || !format || cpulist_parse(&bits, format) < 0 || cpulist_next(&bits, 64) < CPUS_MAX)
        return reason_set(encoder->why, -ENOENT, "%s's term '%s' has a format that topotop cannot encode",
                          encoder->pmu->name, term);
    CPULIST_FOREACH(bit, &bits) {
        *word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
        value >>= 1;
        width++;
    }
    if (value != 0)
        return reason_set(encoder->why, -EINVAL, "the value of '%s' does not fit in its %u bits", term,
                          width);
    return 0;
}

static int parse_value(const char *text, uint64_t *ret) {
    char *end = NULL;

    errno = 0;
    *ret = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return isdigit((unsigned char)*text) && *end == '\0' && errno == 0 ? 0 : -EINVAL;
}

/* `text` is NULL for a bare term, which means 1. */
static int set_term(struct encoder *encoder, const char *term, const char *text) {
    char format[128];
    uint64_t value = 1;

    if (config_word(&encoder->encoding.attr, term))
        (void)snprintf(format, sizeof(format), "%s:0-63", term);
    else if (file_read(format, sizeof(format), "%s/format/%s", encoder->pmu->path, term) < 0)
        return reason_set(encoder->why, -ENOENT, "%s has no term '%s'", encoder->pmu->name, term);
    if (text && parse_value(text, &value) < 0)
        return reason_set(encoder->why, -EINVAL, "'%s' takes a number, not '%s'", term, text);
    return place_value(encoder, term, format, value);
}

/* Cuts the first "term" or "term=value" off a list. */
static char *next_term(char **rest, const char **ret_value) {
    char *value = strsep(rest, ",");
    char *term = text_trim(strsep(&value, "="));

    *ret_value = value ? text_trim(value) : NULL;
    return term;
}

static int set_definition(struct encoder *encoder, char *definition) {
    int r = 0;

    for (char *rest = definition; r >= 0 && rest;) {
        const char *value = NULL;
        const char *term = next_term(&rest, &value);
        if (!value || strcmp(value, "?") != 0)
            r = set_term(encoder, term, value);
        else if (!strcasestr(encoder->typed, term))
            r = reason_set(encoder->why, -EINVAL, "it needs a value for '%s'", term);
    }
    return r;
}

static int set_named_event(const struct pmu *pmu, const char *name, struct encoder *encoder) {
    char text[DEFINITION_SIZE];

    int r = file_read(text, sizeof(text), "%s/events/%s", pmu->path, name);
    if (r < 0)
        return reason_set(encoder->why, -ENOENT, "cannot read %s's event '%s': %s", pmu->name, name,
                          strerror(-r));
    r = set_definition(encoder, text);
    if (r < 0)
        return r;
    if (file_read(text, sizeof(text), "%s/events/%s.scale", pmu->path, name) >= 0)
        encoder->encoding.scale = strtod(text, NULL);
    if (!isfinite(encoder->encoding.scale) || encoder->encoding.scale <= 0)
        return reason_set(encoder->why, -ENOENT, "%s's event '%s' has no valid scale", pmu->name, name);
    if (file_read(encoder->unit, sizeof(encoder->unit), "%s/events/%s.unit", pmu->path, name) < 0)
        *encoder->unit = '\0';
    return 0;
}

struct search {
    struct suggestions nearest;
    char found[NAME_MAX + 1];
};

static int compare_name(const struct pmu *pmu, const char *name, void *context) {
    struct search *search = context;

    (void)pmu;
    if (strcasecmp(name, search->nearest.typed) == 0)
        (void)snprintf(search->found, sizeof(search->found), "%s", name);
    suggestions_offer(&search->nearest, name);
    return 0;
}

/* A word without a value is an event's name, a flag or a raw code. */
static int set_word(struct encoder *encoder, const char *word) {
    struct search search = { .nearest.typed = word };
    uint64_t code = 0;

    int r = pmu_visit_events(encoder->pmu, compare_name, &search);
    if (r < 0)
        return r;
    if (*search.found)
        return set_named_event(encoder->pmu, search.found, encoder);
    r = set_term(encoder, word, NULL);
    if (r != -ENOENT)
        return r;
    if (!spelling_is_raw(word, &code))
        return reason_set(encoder->why, -ENOENT, "%s has no event '%s'; nearest: %s", encoder->pmu->name,
                          word, suggestions_text(&search.nearest));
    encoder->encoding.attr.config = code;
    return 0;
}

int terms_encode(const struct pmu *pmu, const char *terms, struct encoding *ret, char unit[EVENT_UNIT_SIZE],
                 struct reason *why) {
    struct encoder encoder = { pmu, { { .type = pmu->type }, pmu, 1 }, .typed = terms, .why = why };
    char copy[EVENT_NAME_SIZE];

    (void)snprintf(copy, sizeof(copy), "%s", terms);
    for (char *rest = copy; rest;) {
        const char *value = NULL;
        char *term = next_term(&rest, &value);
        for (char *letter = term; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        if (!*term)
            return reason_set(why, -EINVAL, "a term lacks its name");
        if (value && strcmp(term, "name") == 0)
            return reason_set(why, -EINVAL, "name it with ALIAS=EVENT in place of the term 'name'");
        int r = value ? set_term(&encoder, term, value) : set_word(&encoder, term);
        if (r < 0)
            return r;
    }
    *ret = encoder.encoding;
    stpcpy(unit, encoder.unit);
    return 0;
}
