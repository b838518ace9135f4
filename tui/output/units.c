#include "tui/output/units.h"

#include <inttypes.h>
#include <langinfo.h>
#include <math.h>
#include <pwd.h>
#include <string.h>

#include "lib/store/recording.h"

/* A step of a scale, used for numbers that round to at least one of it. */
struct magnitude {
    double size;
    const char *suffix;
};

static const struct magnitude times[] = { { 1, "s" }, { 1e-3, "ms" }, { 1e-6, "us" }, { 1e-9, "ns" } };
static const struct magnitude amounts[] = {
    { 1e15, "P" }, { 1e12, "T" }, { 1e9, "G" }, { 1e6, "M" }, { 1e3, "k" }
};

/* Below this a count is shown in full. */
static const double plain_limit = 1e5;
/* From here on, the digits would outgrow a cell. */
static const double suffix_limit = 1e18;

static int decimals_for(double number) {
    return fabs(number) >= 99.95 ? 0 : fabs(number) >= 9.995 ? 1 : 2;
}

static void format_scaled(double number, const struct magnitude *scale, size_t steps, char *out,
                          size_t size) {
    size_t step = 0;
    while (step + 1 < steps && fabs(number) < 0.9995 * scale[step].size)
        step++;
    double scaled = number / scale[step].size;
    snprintf(out, size, "%.*f%s", decimals_for(scaled), scaled, scale[step].suffix);
}

static void format_number(double number, enum metric_unit unit, char *out, size_t size) {
    if (fabs(number) >= suffix_limit)
        snprintf(out, size, "%.3g%s", number, unit == UNIT_SECONDS ? "s" : "");
    else if (unit == UNIT_SHARE)
        snprintf(out, size, "%.*f%%", number >= 0.9995 ? 0 : 1, 100 * number);
    else if (number == 0)
        snprintf(out, size, "0");
    else if (unit == UNIT_SECONDS)
        format_scaled(number, times, ARRAY_SIZE(times), out, size);
    else if (fabs(number) >= plain_limit)
        format_scaled(number, amounts, ARRAY_SIZE(amounts), out, size);
    else if (unit == UNIT_COUNT)
        snprintf(out, size, "%.0f", number);
    else if (fabs(number) < 0.01)
        snprintf(out, size, "%.2g", number);
    else if (fabs(number) < 1)
        snprintf(out, size, "%#.3g", number);
    else
        snprintf(out, size, "%.*f", decimals_for(number), number);
}

char *value_format(struct value value, const struct metric *metric, char *out, size_t size) {
    char number[VALUE_TEXT_SIZE];
    char label[VALUE_TEXT_SIZE];

    if (!value_present(value)) {
        snprintf(out, size, "-");
        return out;
    }
    format_number(value.number, metric->unit, number, sizeof(number));
    text_escape(metric->unit == UNIT_NUMBER ? metric->unit_label : "", TEXT_ASCII, label, sizeof(label));
    bool joined =
        !*label || *label == '/' || *label == '%' || strcmp(label, "B") == 0 || strcmp(label, "B/s") == 0;
    if (snprintf(out, size, "%s%s%s", number, joined ? "" : " ", label) >= (int)size)
        snprintf(out, size, "%s", number);
    return out;
}

char quality_mark(enum quality quality) {
    switch (quality) {
    case QUALITY_SCALED:
        return '*';
    case QUALITY_ESTIMATED:
        return '~';
    case QUALITY_STALE:
        return '?';
    default:
        return '\0';
    }
}

static const struct table *recorded_users;

void user_names_use(const struct table *users) {
    recorded_users = users;
}

static const char *recorded_user_name(uint64_t uid) {
    static char number[24];

    snprintf(number, sizeof(number), "%" PRIu64, uid);
    const char *name = pairs_get(recorded_users, number);
    return name ? name : number;
}

const char *user_name(uint64_t uid) {
    /* A look-up may go to a directory server, and every report asks for the same few users. */
    static struct cached_user {
        uint64_t uid;
        char name[256];
    } cache[61];
    struct cached_user *cached = &cache[uid % ARRAY_SIZE(cache)];

    if (uid == UID_UNKNOWN)
        return "(unknown)";
    if (recorded_users)
        return recorded_user_name(uid);
    if (cached->uid != uid || !*cached->name) {
        const struct passwd *user = getpwuid((uid_t)uid);
        cached->uid = uid;
        if (user)
            snprintf(cached->name, sizeof(cached->name), "%s", user->pw_name);
        else
            snprintf(cached->name, sizeof(cached->name), "%" PRIu64, uid);
    }
    return cached->name;
}

char *key_label(struct key key, struct dimension dimension, enum text_target target, char *out, size_t size) {
    char raw[512];

    if (key.type == KEY_NONE)
        return text_escape(key.name ? key.name : "(none)", target, out, size);
    if (key.type == KEY_TEXT)
        return text_escape(key.text, target, out, size);
    if (dimension.kind == DIMENSION_USER)
        return text_escape(user_name(key.number), target, out, size);
    if (key.name)
        snprintf(raw, sizeof(raw), "%.256s (%" PRIu64 ")", key.name, key.number);
    else
        snprintf(raw, sizeof(raw), "%" PRIu64, key.number);
    return text_escape(raw, target, out, size);
}

enum text_target terminal_text_target(void) {
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? TEXT_TERMINAL : TEXT_ASCII;
}
