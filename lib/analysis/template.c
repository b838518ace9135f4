#include "lib/analysis/template.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

enum piece_kind {
    PIECE_OR,
    PIECE_AND,
    PIECE_SUBJECT,
    PIECE_CULPRIT,
    PIECE_WHERE,
    PIECE_CPUS,
    PIECE_LOST,
    PIECE_DURATION,
    PIECE_SEVERITY,
    PIECE_CONFIDENCE,
    PIECE_CULPRIT_SHARE,
    PIECE_CHANGE,
    PIECE_DRIFT,
    PIECE_MEAN, /* from here on, they take an expression */
    PIECE_TOTAL,
    PIECE_PEAK,
    PIECE_RATIO,
    PIECE_IF,
    PIECE_TEXT, /* and these have no name of their own */
    PIECE_ADVICE,
};

static const char *const piece_names[PIECE_TEXT] = {
    "or",         "and",           "subject", "culprit", "where", "cpus",  "lost", "duration", "severity",
    "confidence", "culprit_share", "change",  "drift",   "mean",  "total", "peak", "ratio",    "if",
};

struct piece {
    enum piece_kind kind;
    const char *text; /* in the configuration, or an advice placeholder's name */
    size_t length;
    size_t figure;
    bool has_unit;
    enum metric_unit unit;
};

static void take_unit(char *expression, struct piece *piece) {
    static const char *const endings[] = {
        [UNIT_COUNT] = " as count", [UNIT_SECONDS] = " as s", [UNIT_SHARE] = " as share"
    };
    size_t length = strlen(expression);

    for (size_t unit = 0; unit < ARRAY_SIZE(endings); unit++) {
        size_t ending = strlen(endings[unit]);
        if (length > ending && strcasecmp(expression + length - ending, endings[unit]) == 0) {
            expression[length - ending] = '\0';
            piece->has_unit = true;
            piece->unit = (enum metric_unit)unit;
        }
    }
}

static int name_piece(const char *name, struct piece *piece, struct config_origin origin,
                      struct reason *why) {
    struct suggestions nearest = { .typed = name };

    for (piece->kind = 0; piece->kind < PIECE_TEXT; piece->kind++) {
        if (strcasecmp(name, piece_names[piece->kind]) == 0)
            return 0;
        suggestions_offer(&nearest, piece_names[piece->kind]);
    }
    piece->kind = PIECE_ADVICE;
    for (size_t i = 0; (piece->text = advice_placeholder_name(i)); i++) {
        if (strcasecmp(name, piece->text) == 0)
            return 0;
        suggestions_offer(&nearest, piece->text);
    }
    return config_error(why, origin,
                        "unknown placeholder {%s}; nearest: %s; for a metric, write {mean: NAME}", name,
                        suggestions_text(&nearest));
}

static int add_figure(char *expression, struct config_origin origin, struct template_reader *reader,
                      struct reason *why) {
    if (reader->figure_count == FIGURES_MAX)
        return config_error(why, origin, "more than the limit of %d expressions in a rule's templates",
                            FIGURES_MAX);
    return monitors_add_expression(reader->monitors, reader->section, origin, text_trim(expression),
                                   &reader->figures[reader->figure_count++], why);
}

static int parse_placeholder(char *inside, struct config_origin origin, struct template_reader *reader,
                             struct piece *piece, struct reason *why) {
    char *expression = inside;
    const char *name = text_trim(strsep(&expression, ":"));

    if (name_piece(name, piece, origin, why) < 0)
        return -EINVAL;
    if (piece->kind < PIECE_MEAN || piece->kind > PIECE_IF)
        return expression ? config_error(why, origin, "{%s} takes no expression", name) : 0;
    if (!expression)
        return config_error(why, origin, "write {%s: EXPRESSION}", name);
    expression = text_trim(expression);
    take_unit(expression, piece);
    piece->figure = reader->figure_count;
    if (piece->kind != PIECE_RATIO)
        return add_figure(expression, origin, reader, why);

    char *to = strcasestr(expression, " to ");
    if (!to)
        return config_error(why, origin, "write {ratio: EXPRESSION to EXPRESSION}");
    *to = '\0';
    int r = add_figure(expression, origin, reader, why);
    return r < 0 ? r : add_figure(to + strlen(" to "), origin, reader, why);
}

int template_parse(struct template *template, const struct config_entry *entry,
                   struct template_reader *reader, struct reason *why) {
    char inside[CONFIG_LINE_MAX + 1];

    template->pieces = ARRAY_OF(struct piece);
    for (const char *rest = entry->value; *rest;) {
        struct piece piece = { PIECE_TEXT, rest, .length = strcspn(rest, "{}") };

        if (piece.length > 0) {
            rest += piece.length;
        } else if (rest[0] == rest[1]) {
            piece.length = 1;
            rest += 2;
        } else {
            size_t length = strcspn(rest + 1, "{}");
            if (*rest != '{' || rest[length + 1] != '}')
                return config_error(why, entry->origin,
                                    "a %c has no partner; for the sign itself, write %c%c", *rest, *rest,
                                    *rest);
            snprintf(inside, sizeof(inside), "%.*s", (int)length, rest + 1);
            int r = parse_placeholder(inside, entry->origin, reader, &piece, why);
            if (r < 0)
                return r;
            rest += length + 2;
        }
        if (table_extend(&template->pieces, &piece, 1) < 0)
            return reason_set(why, -ENOMEM, "out of memory");
    }
    return 0;
}

void template_release(struct template *template) {
    table_release(&template->pieces);
}

static int put_amount(double number, enum metric_unit unit, FILE *out) {
    char text[AMOUNT_TEXT_SIZE];
    fputs(amount_format(number, unit, text), out);
    return 1;
}

static int put_party(const struct party *party, FILE *out) {
    char label[PARTY_LABEL_SIZE];

    if (party->known)
        fputs(party_label(party, label, sizeof(label)), out);
    return party->known;
}

static int put_cpus(const struct cpulist *cpus, FILE *out) {
    char list[CPULIST_TEXT_SIZE];

    if (cpulist_format(cpus, list, sizeof(list)) == 0)
        return 0;
    fprintf(out, "CPU%s %s", cpulist_count(cpus) > 1 ? "s" : "", list);
    return 1;
}

static int put_figure(const struct piece *piece, const struct figure *figure, FILE *out) {
    if (figure->weight <= 0)
        return 0;
    double number = figure->weighted / figure->weight;
    if (piece->kind == PIECE_IF)
        return fabs(number) >= 0.5;
    if (piece->kind == PIECE_RATIO)
        return figure[1].total != 0 &&
               put_amount(figure->total / figure[1].total, piece->has_unit ? piece->unit : UNIT_NUMBER, out);
    if (piece->kind != PIECE_MEAN)
        number = piece->kind == PIECE_TOTAL ? figure->total : figure->peak;
    put_amount(number, piece->has_unit ? piece->unit : figure->unit, out);
    if (!piece->has_unit && *figure->unit_label)
        fprintf(out, "%s%s", *figure->unit_label == '/' ? "" : " ", figure->unit_label);
    return 1;
}

static int put_story(struct story *story, bool is_drift, FILE *out) {
    char *kept = is_drift ? story->drift : story->change;
    char fresh[PHASE_CHANGE_SIZE];

    if (story->phases && (is_drift ? phases_describe_drift : phases_describe_change)(
                             story->phases, saturating_sub(story->start_ns, is_drift ? story->lead_ns : 0),
                             story->end_ns, fresh))
        memcpy(kept, fresh, sizeof(fresh));
    fputs(kept, out);
    return *kept != '\0';
}

/* Continued lines leave runs of blanks behind. */
static int put_text(const struct piece *piece, FILE *out) {
    for (size_t i = 0; i < piece->length; i++)
        if (!isblank((unsigned char)piece->text[i]))
            fputc(piece->text[i], out);
        else if (i == 0 || !isblank((unsigned char)piece->text[i - 1]))
            fputc(' ', out);
    return 1;
}

/* 1, 0 when it declines, or -errno. */
static int put_piece(const struct piece *piece, const struct template_input *input, FILE *out) {
    const struct finding *finding = input->finding;

    switch (piece->kind) {
    case PIECE_TEXT:
        return put_text(piece, out);
    case PIECE_SUBJECT:
        return put_party(&finding->subject, out);
    case PIECE_CULPRIT:
        return put_party(&finding->culprit, out);
    case PIECE_WHERE:
        return put_party(&finding->where, out);
    case PIECE_CPUS:
        return put_cpus(&finding->cpus, out);
    case PIECE_LOST:
        return put_amount(finding->lost_s, UNIT_SECONDS, out);
    case PIECE_DURATION:
        return put_amount(ns_to_seconds(saturating_sub(finding->end_ns, finding->start_ns)), UNIT_SECONDS,
                          out);
    case PIECE_SEVERITY:
        return put_amount(finding->severity, UNIT_SHARE, out);
    case PIECE_CONFIDENCE:
        return put_amount(finding->confidence, UNIT_SHARE, out);
    case PIECE_CULPRIT_SHARE:
        return finding->culprit.known && put_amount(finding->culprit_share, UNIT_SHARE, out);
    case PIECE_CHANGE:
    case PIECE_DRIFT:
        return put_story(input->story, piece->kind == PIECE_DRIFT, out);
    case PIECE_ADVICE:
        return adviser_write(input->adviser, piece->text, out);
    default:
        return put_figure(piece, &input->figures[piece->figure], out);
    }
}

/* Adds the pieces from `first` up to `end` to the text, unless one declines. */
static int try_alternative(const struct template *template, size_t first, size_t end,
                           const struct template_input *input, char **whole) {
    AUTO_FREE char *text = NULL;
    char *joined = NULL;
    size_t size = 0;
    int r = 1;

    FILE *out = open_memstream(&text, &size);
    if (!out)
        return -ENOMEM;
    for (size_t i = first; r > 0 && i < end; i++)
        r = put_piece(table_at(&template->pieces, i), input, out);
    if (fclose(out) != 0)
        r = -ENOMEM;
    if (r <= 0) {
        adviser_drop(input->adviser);
        return r;
    }
    adviser_keep(input->adviser);
    const char *part = text_trim(text);
    if (asprintf(&joined, "%s%s%s", *whole, **whole && !strchr(",.;:", *part) ? " " : "", part) < 0)
        return -ENOMEM;
    free(*whole);
    *whole = joined;
    return 1;
}

int template_render(const struct template *template, const struct template_input *input, char **ret) {
    AUTO_FREE char *whole = strdup("");
    int r = whole ? 0 : -ENOMEM;

    for (size_t first = 0, end = 0; r >= 0 && end <= template->pieces.count; end++) {
        const struct piece *piece = end < template->pieces.count ? table_at(&template->pieces, end) : NULL;
        if (piece && piece->kind > PIECE_AND)
            continue;
        if (r == 0)
            r = try_alternative(template, first, end, input, &whole);
        if (r > 0 && piece && piece->kind == PIECE_AND)
            r = 0;
        first = end + 1;
    }
    if (r < 0)
        return r;
    *ret = TAKE(whole);
    return 0;
}
