#include "lib/analysis/signals.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "lib/base/text.h"

static int read_floor(struct signal *signal, const struct config_entry *entry, struct reason *why) {
    char *end = NULL;

    signal->floor = strtod(entry->value, &end);
    if (*end || !isfinite(signal->floor) || signal->floor <= 0)
        return config_error(why, entry->origin, "floor takes a number above 0, not '%s'", entry->value);
    return 0;
}

/* "0 idle, 0.05 light work" */
static int read_words(struct signal *signal, const struct config_entry *entry, struct reason *why) {
    char list[CONFIG_LINE_MAX];

    snprintf(list, sizeof(list), "%s", entry->value);
    for (char *rest = list, *item; (item = strsep(&rest, ","));) {
        char *word = NULL;
        item = text_trim(item);
        if (!*item)
            continue;
        double from = strtod(item, &word);
        size_t count = signal->word_count;
        if (word == item || isnan(from) || (count > 0 && from <= signal->words[count - 1].from))
            return config_error(
                why, entry->origin,
                "words takes rising numbers, each with a word, as in '0 idle, 0.5 busy'; not '%s'", item);
        word = text_trim(word);
        if (count == SIGNAL_WORDS_MAX || strlen(word) >= SIGNAL_WORD_SIZE)
            return config_error(why, entry->origin, "words has a limit of %d words of %d bytes",
                                SIGNAL_WORDS_MAX, SIGNAL_WORD_SIZE - 1);
        signal->words[count].from = from;
        snprintf(signal->words[count].text, SIGNAL_WORD_SIZE, "%s", word);
        signal->word_count++;
    }
    return 0;
}

static int read_signal(struct signals *signals, const struct config_section *section, struct reason *why) {
    const struct config_entry *enabled = config_entry(section, "enabled");
    const struct config_entry *floor = config_entry(section, "floor");
    const struct config_entry *words = config_entry(section, "words");
    struct signal signal = { .section = section };

    int r = enabled ? config_yes_or_no(enabled, why) : 1;
    if (r <= 0)
        return r;
    if ((floor && read_floor(&signal, floor, why) < 0) || (words && read_words(&signal, words, why) < 0))
        return -EINVAL;
    if (signals->count == SERIES_MAX)
        return config_error(why, section->origin, "more than the limit of %d signals", SERIES_MAX);
    signals->all[signals->count++] = signal;
    return 0;
}

int signals_read(const struct config *config, struct signals *ret, struct reason *why) {
    ret->count = 0;
    TABLE_FOREACH(const struct config_section, section, &config->sections)
        if (section->kind == SECTION_SIGNAL && read_signal(ret, section, why) < 0)
            return -EINVAL;
    return 0;
}

int signals_bind(struct signals *signals, struct evaluator *evaluator) {
    for (struct signal *signal = signals->all; signal < signals->all + signals->count; signal++) {
        const struct metric *metric = &signal->measure.metric;
        const char *unit = config_value(signal->section, "unit");
        struct reason why;

        int r = evaluator_measure(evaluator, &(struct grouping){ 0 }, signal->section->name, &signal->measure,
                                  &why);
        if (r == -ENOMEM)
            return r;
        signal->measured = r >= 0;
        if (!signal->measured)
            continue;
        signal->is_share = metric->unit == UNIT_SHARE;
        if (unit)
            snprintf(signal->unit, sizeof(signal->unit), "%s", unit);
        else
            snprintf(signal->unit, sizeof(signal->unit), "%s%s",
                     metric->unit == UNIT_SECONDS ? "s" : metric->unit_label, metric->additive ? "/s" : "");
    }
    return 0;
}

/* The inverse hyperbolic sine is linear below the floor and a logarithm above, so large values differ by
 * their ratio, and 0 is no special case. */
double signal_take(struct signal *signal, double seconds) {
    if (!signal->measured || query_group_count(signal->measure.query) == 0)
        return NAN;
    struct value value = measure_value(&signal->measure, 0);
    if (!value_present(value))
        return NAN;

    double number = signal->measure.metric.additive ? value.number / seconds : value.number;
    if (signal->floor == 0 && number != 0)
        signal->floor = signal->is_share ? 0.1 : fabs(number) / 4;
    return number == 0 ? 0 : asinh(number / signal->floor);
}

const char *signal_word(const struct signal *signal, double level) {
    for (size_t i = signal->word_count; i-- > 0;)
        if (signal->floor * sinh(level) >= signal->words[i].from)
            return signal->words[i].text;
    return "";
}

char *signal_format(const struct signal *signal, double level, char out[SIGNAL_TEXT_SIZE]) {
    static const char *const prefixes[] = { "", "k", "M", "G", "T" };
    double number = signal->floor * sinh(level) * (signal->is_share ? 100 : 1);
    const char *unit = signal->is_share ? "%" : signal->unit;
    size_t prefix = 0;

    for (; fabs(number) >= 999.5 && prefix + 1 < ARRAY_SIZE(prefixes); prefix++)
        number /= 1000;
    if (fabs(level) < 0.01)
        number = round(number * 100) / 100 + 0.0;
    snprintf(out, SIGNAL_TEXT_SIZE, "%.*g%s%s%s", fabs(number) < 10 ? 2 : 3, number, prefixes[prefix],
             *unit && !strchr("/%", *unit) ? " " : "", unit);
    return out;
}
