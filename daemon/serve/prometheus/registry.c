#include "daemon/serve/prometheus/registry.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/base/time.h"

struct series_row {
    family_ref family;
    uint64_t labels; /* this and the cgroups are numbers in `texts` */
    uint64_t cgroups[2];
    double value;
    uint64_t *buckets;
    uint64_t round;         /* the last that gave it a value */
    uint64_t missing_round; /* the last that could not measure it */
    uint64_t alive_ns;
    unsigned paths; /* how many of its cgroups are real ones */
};

struct registry registry_empty(size_t cap) {
    return (struct registry){
        .cap = cap,
        .round = 1,
        .family_names = names_empty(),
        .families = ARRAY_OF(struct family),
        .texts = names_empty(),
        .series = TABLE_OF(struct series_row, cgroups),
    };
}

void registry_release(struct registry *registry) {
    TABLE_FOREACH(struct family, family, &registry->families)
        free(family->help);
    TABLE_FOREACH(struct series_row, row, &registry->series)
        free(row->buckets);
    names_release(&registry->family_names);
    table_release(&registry->families);
    names_release(&registry->texts);
    table_release(&registry->series);
}

static char *copy_help(const char *help, const char *name) {
    char text[LABEL_VALUE_MAX];
    return strdup(text_escape(*help ? help : name, TEXT_TERMINAL, text, sizeof(text)));
}

family_ref registry_family(struct registry *registry, const char *name, enum family_type type,
                           const char *help) {
    family_ref found = 0;

    if (names_find(&registry->family_names, name, &found))
        return found;
    struct family family = {
        .help = copy_help(help, name),
        .type = type,
        .round = registry->round,
    };
    if (family.help && table_extend(&registry->families, &family, 1) >= 0 &&
        names_add(&registry->family_names, name, &found) >= 0)
        return found;
    table_truncate(&registry->families, names_count(&registry->family_names) - 1);
    free(family.help);
    registry->errors++;
    return 0;
}

struct family *registry_family_at(const struct registry *registry, family_ref family) {
    return family ? table_at(&registry->families, family - 1) : NULL;
}

void registry_set_help(struct registry *registry, family_ref ref, const char *help) {
    struct family *family = registry_family_at(registry, ref);
    char *copy = family ? copy_help(help, names_get(&registry->family_names, ref)) : NULL;

    if (copy) {
        free(family->help);
        family->help = copy;
    }
}

void registry_begin_round(struct registry *registry, uint64_t now_ns) {
    registry->round++;
    registry->now_ns = now_ns;
    TABLE_FOREACH(struct family, family, &registry->families) {
        family->previous_round = family->round;
        family->round = registry->round;
        family->worst = QUALITY_EXACT;
    }
}

void registry_carry(struct registry *registry, family_ref family) {
    struct family *carried = registry_family_at(registry, family);
    if (carried)
        carried->round = carried->previous_round;
}

static size_t lines_of(const struct family *family) {
    return family->type == FAMILY_HISTOGRAM ? WAIT_BUCKETS + 2 : 1;
}

/* Stand-ins such as "(overflow)" are few, and must always find room. */
static unsigned count_paths(const struct labels *labels) {
    unsigned count = 0;

    for (size_t i = 0; i < ARRAY_SIZE(labels->cgroups) && labels->cgroups[i]; i++)
        count += labels->cgroups[i][0] == '/';
    return count;
}

static bool has_room(const struct registry *registry, const struct family *family, unsigned paths) {
    /* Pairs grow with the square of the cgroups. Neither they nor the rest may crowd the other out. */
    bool within_share = paths == 2 ? registry->pairs < registry->cap / 2
                                   : registry->capped - registry->pairs + lines_of(family) <=
                                         registry->cap - registry->cap / 4;
    return paths == 0 || (within_share && registry->capped + lines_of(family) <= registry->cap);
}

static struct series_row *add_series(struct registry *registry, family_ref ref, const struct labels *labels) {
    const struct family *family = registry_family_at(registry, ref);
    struct series_row added = { .family = ref, .paths = count_paths(labels) };

    int r = names_add(&registry->texts, labels->text, &added.labels);
    for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(added.cgroups) && labels->cgroups[i]; i++)
        r = names_add(&registry->texts, labels->cgroups[i], &added.cgroups[i]);
    if (r >= 0 && family->type == FAMILY_HISTOGRAM &&
        !(added.buckets = calloc(WAIT_BUCKETS, sizeof(*added.buckets))))
        r = -ENOMEM;
    struct series_row *row = r < 0 ? NULL : table_upsert(&registry->series, &added);
    if (!row) {
        free(added.buckets);
        registry->errors++;
        return NULL;
    }
    *row = added;
    registry->capped += added.paths ? lines_of(family) : 0;
    registry->pairs += added.paths == 2;
    registry->sorted = false;
    return row;
}

bool registry_put(struct registry *registry, family_ref ref, const struct labels *labels,
                  struct sample sample) {
    struct family *family = registry_family_at(registry, ref);
    struct series_row key = { .family = ref };
    struct series_row *row = NULL;

    if (!family)
        return true;
    if (names_find(&registry->texts, labels->text, &key.labels))
        row = table_find(&registry->series, &key);
    if (!value_present(sample.value) || !isfinite(sample.value.number) ||
        (family->type != FAMILY_GAUGE && sample.value.number < 0)) {
        if (row)
            row->missing_round = registry->round;
        return true;
    }
    if (!row && !has_room(registry, family, count_paths(labels))) {
        registry->refused++;
        return false;
    }
    if (!row && !(row = add_series(registry, ref, labels)))
        return true;

    row->value = (family->type == FAMILY_GAUGE ? 0 : row->value) + sample.value.number;
    for (size_t i = 0; row->buckets && sample.buckets && i < WAIT_BUCKETS; i++)
        row->buckets[i] += sample.buckets[i];
    row->round = registry->round;
    row->alive_ns = registry->now_ns;
    family->worst = quality_worst(family->worst, sample.value.quality);
    return true;
}

void registry_put_number(struct registry *registry, const char *name, enum family_type type, const char *help,
                         const struct labels *labels, double number) {
    registry_put(registry, registry_family(registry, name, type, help), labels,
                 (struct sample){ .value = { .number = number } });
}

/* A cgroup that is not in a frame did nothing, so its totals still hold. */
static bool lingers(const struct registry *registry, const struct series_row *row) {
    return row->cgroups[0] && registry_family_at(registry, row->family)->type != FAMILY_GAUGE;
}

/* Without memory the old texts stay, unused ones too, until the next time. */
static void forget_unused_texts(struct registry *registry) {
    CLEANUP(names_release) struct names texts = names_empty();
    AUTO_FREE uint64_t *moved = calloc(names_count(&registry->texts), sizeof(*moved));

    if (!moved)
        return;
    TABLE_FOREACH(const struct series_row, row, &registry->series) {
        const uint64_t used[] = { row->labels, row->cgroups[0], row->cgroups[1] };
        for (size_t i = 0; i < ARRAY_SIZE(used); i++)
            if (names_add(&texts, names_get(&registry->texts, used[i]), &moved[used[i]]) < 0)
                return;
    }
    TABLE_FOREACH(struct series_row, row, &registry->series) {
        row->labels = moved[row->labels];
        row->cgroups[0] = moved[row->cgroups[0]];
        row->cgroups[1] = moved[row->cgroups[1]];
    }
    table_truncate(&registry->series, registry->series.count);
    struct names old = registry->texts;
    registry->texts = texts;
    texts = old;
}

void registry_expire(struct registry *registry, uint64_t age_ns,
                     bool (*exists)(const char *cgroup, void *context), void *context) {
    enum presence {
        NOT_ASKED,
        EXISTS,
        GONE
    };
    AUTO_FREE enum presence *presence = calloc(names_count(&registry->texts), sizeof(*presence));
    size_t kept = 0;

    if (!presence)
        return;
    TABLE_FOREACH(struct series_row, row, &registry->series) {
        const struct family *family = registry_family_at(registry, row->family);
        bool alive = row->round == family->round || lingers(registry, row);
        for (size_t i = 0; alive && row->round != family->round && i < ARRAY_SIZE(row->cgroups); i++) {
            const char *path = names_get(&registry->texts, row->cgroups[i]);
            if (presence[row->cgroups[i]] == NOT_ASKED)
                presence[row->cgroups[i]] = *path != '/' || exists(path, context) ? EXISTS : GONE;
            alive = presence[row->cgroups[i]] == EXISTS;
        }
        if (alive)
            row->alive_ns = registry->now_ns;
        if (alive || saturating_sub(registry->now_ns, row->alive_ns) < age_ns) {
            *(struct series_row *)table_at(&registry->series, kept++) = *row;
            continue;
        }
        registry->capped -= row->paths ? lines_of(family) : 0;
        registry->pairs -= row->paths == 2;
        registry->expired += lines_of(family);
        free(row->buckets);
    }
    if (kept == registry->series.count)
        return;
    table_truncate(&registry->series, kept);
    forget_unused_texts(registry);
}

static int by_family_and_labels(const void *first, const void *second, void *texts) {
    const struct series_row *a = first;
    const struct series_row *b = second;

    if (a->family != b->family)
        return a->family < b->family ? -1 : 1;
    return strverscmp(names_get(texts, a->labels), names_get(texts, b->labels));
}

static void write_heading(FILE *out, const char *name, const struct family *family) {
    static const char *const types[] = {
        [FAMILY_COUNTER] = "counter", [FAMILY_GAUGE] = "gauge", [FAMILY_HISTOGRAM] = "histogram"
    };

    fprintf(out, "# HELP %s ", name);
    for (const char *c = family->help; *c; c++) {
        if (*c == '\\')
            fputc('\\', out);
        fputc(*c, out);
    }
    fprintf(out, "\n# TYPE %s %s\n", name, types[family->type]);
}

static void write_line(FILE *out, const char *name, const char *suffix, const char *labels, double value) {
    fprintf(out, "%s%s%s%s%s %.15g\n", name, suffix, *labels ? "{" : "", labels, *labels ? "}" : "", value);
}

static void write_histogram(FILE *out, const char *name, const char *labels, const struct series_row *row) {
    uint64_t count = 0;

    for (unsigned i = 0; i < WAIT_BUCKETS; i++) {
        char end[32] = "+Inf";
        if (i + 1 < WAIT_BUCKETS)
            snprintf(end, sizeof(end), "%.10g", ns_to_seconds((uint64_t)WAIT_FIRST_END_NS << 2 * i));
        count += row->buckets[i];
        fprintf(out, "%s_bucket{%s%sle=\"%s\"} %" PRIu64 "\n", name, labels, *labels ? "," : "", end, count);
    }
    write_line(out, name, "_sum", labels, row->value);
    write_line(out, name, "_count", labels, (double)count);
}

void registry_write(struct registry *registry, FILE *out) {
    family_ref headed = 0;

    if (!registry->sorted)
        table_sort(&registry->series, by_family_and_labels, &registry->texts);
    registry->sorted = true;
    TABLE_FOREACH(const struct series_row, row, &registry->series) {
        const struct family *family = registry_family_at(registry, row->family);
        const char *name = names_get(&registry->family_names, row->family);
        const char *labels = names_get(&registry->texts, row->labels);

        if (row->round != family->round && (!lingers(registry, row) || row->missing_round == family->round))
            continue;
        if (headed != row->family)
            write_heading(out, name, family);
        headed = row->family;
        if (row->buckets)
            write_histogram(out, name, labels, row);
        else
            write_line(out, name, "", labels, row->value);
    }
}
