#include "daemon/events/choose.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "daemon/events/probe.h"
#include "daemon/events/resolve.h"
#include "lib/base/text.h"
#include "lib/events/preset.h"

enum {
    NESTING_MAX = 4,
    /* Bounds the work of presets that name each other many times over. */
    NAMES_MAX = 256
};

/* From worst to best. */
enum verdict {
    VERDICT_ABSENT,
    VERDICT_REFUSED,
    VERDICT_SILENT, /* it opens, and did not move in the trial */
    VERDICT_COUNTS,
};

/* The search among all the names that one spelling stands for. */
struct search {
    const struct event_chooser *chooser;
    const struct config_section *path[NESTING_MAX]; /* the presets being expanded, outermost first */
    size_t depth;
    size_t names;
    struct event best;
    enum verdict verdict;
    struct reason *why;
};

/* What the presets on the way to a name do to it. */
struct adjustment {
    unsigned modifiers;
    double factor;
};

static int resolve(const struct search *search, const char *name, struct event *ret) {
    struct suggestions nearest = { .typed = name };
    bool is_shipped = search->depth > 0 && search->path[search->depth - 1]->shipped;

    int r = event_resolve_or_offer(search->chooser->sources, name, ret, is_shipped ? NULL : &nearest,
                                   search->why);
    /* The shipped presets serve all architectures, and all models' rules on which masks combine. */
    if (is_shipped && (r == -ENOENT || r == -EINVAL)) {
        event_release(ret);
        return reason_set(&ret->missing, 0, "this machine's CPUs have no %s", name);
    }
    if (r != -ENOENT)
        return r;
    presets_offer(search->chooser->config, &nearest);
    return reason_set(search->why, -EINVAL, "unknown event '%s'; nearest: %s", name,
                      suggestions_text(&nearest));
}

/* A thread's count is one counter's, but the readings of a package can be added up. */
static int resolve_sum(const struct search *search, char *sum, struct event *ret) {
    int r = resolve(search, text_trim(strsep(&sum, "+")), ret);

    while (r >= 0 && sum) {
        CLEANUP(event_release) struct event addend = event_empty();
        r = resolve(search, text_trim(strsep(&sum, "+")), &addend);
        if (r < 0 || *ret->missing.text)
            continue;
        ret->missing = addend.missing;
        if (*addend.missing.text)
            event_release(ret);
        else if (!event_is_shared(ret) || !event_is_shared(&addend) || strcmp(ret->unit, addend.unit) != 0)
            r = reason_set(search->why, -EINVAL,
                           "'+' adds uncore events of one unit; add other events in a monitor");
        else if (table_extend(&ret->encodings, addend.encodings.rows, addend.encodings.count) < 0)
            r = reason_set(search->why, -ENOMEM, "out of memory");
    }
    return r;
}

static enum verdict judge(const struct event_chooser *chooser, struct event *event) {
    if (*event->missing.text)
        return VERDICT_ABSENT;
    if (!chooser->online)
        return VERDICT_COUNTS;
    if (!event_probe(event, chooser->online))
        return VERDICT_REFUSED;
    return event_is_hollow(event) ? VERDICT_SILENT : VERDICT_COUNTS;
}

/* The names after the winner are resolved all the same, so that a typing error shows on every machine. */
static int try_event(struct search *search, char *name, struct adjustment adjustment) {
    CLEANUP(event_release) struct event event = event_empty();

    int r = resolve_sum(search, name, &event);
    if (r < 0 || search->verdict == VERDICT_COUNTS)
        return r;
    event_apply_modifiers(&event, adjustment.modifiers);
    TABLE_FOREACH(struct encoding, encoding, &event.encodings)
        encoding->scale *= adjustment.factor;
    if (adjustment.factor != 1)
        *event.unit = '\0';

    enum verdict verdict = judge(search->chooser, &event);
    if (!*search->best.spelling || verdict > search->verdict) {
        struct event beaten = search->best;
        search->best = event;
        search->verdict = verdict;
        event = beaten;
    }
    return 0;
}

/* The star of a glob is followed by a slash, sooner or later. */
static int cut_factor(char *name, double *factor, struct reason *why) {
    char *star = strrchr(name, '*');
    char *end = NULL;

    if (!star || strchr(star, '/') || !strchr("0123456789.-", star[1 + strspn(star + 1, " \t")]) || !star[1])
        return 0;
    double number = strtod(star + 1, &end);
    if (*end != '\0' || !isfinite(number) || number <= 0)
        return reason_set(why, -EINVAL, "'%s' needs a positive number after its '*'", name);
    *factor *= number;
    *star = '\0';
    return 0;
}

static int try_name(struct search *search, char *name, struct adjustment adjustment);

/* NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it */
static int try_preset(struct search *search, const struct config_section *preset,
                      struct adjustment adjustment) {
    const struct config_entry *entry = config_entry(preset, "names");
    AUTO_FREE char *names = strdup(entry ? entry->value : "");
    char *rest = names;
    int r = 0;

    if (!names)
        return reason_set(search->why, -ENOMEM, "out of memory");
    char *name = spelling_next(&rest);
    if (!entry || !name)
        return config_error(search->why, preset->origin, "[event %s] needs names = EVENT...", preset->name);
    if (search->depth == NESTING_MAX)
        return reason_set(search->why, -EINVAL, "presets name each other more than %d deep", NESTING_MAX);
    search->path[search->depth++] = preset;
    for (; r >= 0 && name; name = spelling_next(&rest))
        r = try_name(search, name, adjustment);
    search->depth--;
    if (r != -EINVAL)
        return r;
    struct reason cause = *search->why;
    return config_error(search->why, entry->origin, "%s", cause.text);
}

/* Inside a preset, its own name is the plain event. A shipped one never means the user's presets. */
static const struct config_section *preset_called(const struct search *search, const char *base) {
    const struct config_section *preset = preset_find(search->chooser->config, base);

    for (size_t i = 0; i < search->depth; i++)
        if (search->path[i] == preset || search->path[i]->shipped)
            return NULL;
    return preset;
}

/* NOLINTNEXTLINE(misc-no-recursion): NESTING_MAX bounds it */
static int try_name(struct search *search, char *name, struct adjustment adjustment) {
    struct spelling spelling;

    if (++search->names > NAMES_MAX)
        return reason_set(search->why, -EINVAL, "a preset stands for at most %d names", NAMES_MAX);
    if (cut_factor(name, &adjustment.factor, search->why) < 0)
        return -EINVAL;
    const struct config_section *preset =
        spelling_parse(name, &spelling) < 0 ? NULL : preset_called(search, spelling.base);
    if (!preset)
        return try_event(search, name, adjustment);
    adjustment.modifiers |= spelling.modifiers;
    return try_preset(search, preset, adjustment);
}

/* Any machine that runs has cycles, and the shipped defaults are as common. Other events may just be rare. */
static bool counts_nothing(const struct search *search, const struct config_section *preset) {
    CLEANUP(event_release) struct event cycles = event_empty();
    struct reason ignored;

    if (search->verdict != VERDICT_SILENT)
        return false;
    if (preset && preset->shipped && preset_is_default(preset, &ignored) > 0)
        return true;
    return event_resolve(search->chooser->sources, "cycles", &cycles, &ignored) >= 0 &&
           event_is_hollow(&cycles);
}

static int describe(const struct search *search, const struct config_section *preset, struct event *event) {
    const char *description = config_value(preset, "description");
    const struct config_entry *unit = config_entry(preset, "unit");

    if (unit && snprintf(event->unit, sizeof(event->unit), "%s", unit->value) >= EVENT_UNIT_SIZE)
        return config_error(search->why, unit->origin, "a unit takes at most %d bytes", EVENT_UNIT_SIZE - 1);
    if (search->verdict == VERDICT_ABSENT && search->names > 2)
        reason_set(&event->missing, 0, "this machine has none of the events that %s stands for",
                   preset->name);
    if (description)
        (void)snprintf(event->description, sizeof(event->description), "%s", description);
    size_t length = strlen(event->description);
    if (!*event->missing.text && strcasecmp(event->spelling, preset->name) != 0)
        (void)snprintf(event->description + length, sizeof(event->description) - length,
                       length ? " (%s)" : "%s", event->spelling);
    return 0;
}

int event_choose(const struct event_chooser *chooser, const char *spelling, struct event *ret,
                 struct reason *why) {
    struct search search = { .chooser = chooser, .best = event_empty(), .why = why };
    struct spelling parsed;
    char name[EVENT_NAME_SIZE];

    *ret = event_empty();
    if (spelling_parse(spelling, &parsed) < 0)
        return reason_set(why, -EINVAL, "an event's name takes at most %d bytes", EVENT_NAME_SIZE - 1);
    stpcpy(name, spelling);
    int r = try_name(&search, name, (struct adjustment){ .factor = 1 });
    *ret = search.best;
    if (r < 0)
        return r;

    const struct config_section *preset = preset_find(chooser->config, parsed.base);
    if (counts_nothing(&search, preset))
        reason_set(&ret->missing, 0, "%s opens, but this machine's PMU does not count it", ret->spelling);
    r = preset ? describe(&search, preset, ret) : 0;
    stpcpy(ret->name, spelling);
    stpcpy(ret->spelling, spelling);
    return r;
}
