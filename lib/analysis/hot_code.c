#include "lib/analysis/hot_code.h"

#include <errno.h>
#include <string.h>

enum {
    SPOTS_MAX = 2048,
    NAMES_MAX = 512,
    SAMPLES_MIN = 10,
};

struct spot {
    uint64_t binary; /* both in profile.names */
    uint64_t build_id;
    uint64_t modified_ns;
    uint64_t offset;
    uint64_t in_kernel;
    uint64_t count;
    uint64_t run_ns;
};

struct function {
    uint64_t label;
    uint64_t binary;
    uint64_t count;
    uint64_t run_ns;
    const struct spot *hottest;
};

void profile_release(struct profile *profile) {
    names_release(&profile->names);
    table_release(&profile->spots);
    free(profile->texts);
}

static uint64_t party_hash(const struct party *party) {
    uint64_t hash = party->number * DIMENSION_KIND_COUNT + party->level.kind;

    for (const char *c = party->level.kind == DIMENSION_CGROUP ? party->cgroup : ""; *c; c++)
        hash = hash * 1000003 + (unsigned char)*c;
    return hash;
}

static bool is_of_party(const struct frame *frame, const struct sample_row *row, const struct party *party) {
    const struct thread_row *thread = frame_thread(frame, row->thread);

    switch (party->level.kind) {
    case DIMENSION_CGROUP:
        return strcmp(frame_name(frame, row->cgroup), party->cgroup) == 0;
    case DIMENSION_THREAD:
        return thread->tid == party->number && thread->host == party->host;
    default:
        return dimension_is_place(party->level) ||
               (party->pid && thread->pid == party->pid && thread->host == party->host);
    }
}

static int hottest_first(const void *first, const void *second, void *unused) {
    const struct spot *a = first;
    const struct spot *b = second;

    (void)unused;
    return (a->run_ns < b->run_ns) - (a->run_ns > b->run_ns);
}

/* What finds no room still counts in the whole, so a share is never overstated. */
static int add_sample(struct profile *profile, const struct frame *frame, const struct sample_row *row) {
    struct address address = sample_address(frame, row);
    struct spot key = { .modified_ns = row->modified_ns, .offset = row->offset, .in_kernel = row->in_kernel };

    profile->run_ns += row->run_ns;
    if (names_count(&profile->names) >= NAMES_MAX &&
        (!names_find(&profile->names, address.binary, &key.binary) ||
         !names_find(&profile->names, address.build_id, &key.build_id)))
        return 0;
    if (profile->spots.count == SPOTS_MAX) {
        table_sort(&profile->spots, hottest_first, NULL);
        table_truncate(&profile->spots, SPOTS_MAX / 2);
    }
    if (names_add(&profile->names, address.binary, &key.binary) < 0 ||
        names_add(&profile->names, address.build_id, &key.build_id) < 0)
        return -ENOMEM;
    struct spot *spot = table_upsert(&profile->spots, &key);
    if (!spot)
        return -ENOMEM;
    spot->count += row->count;
    spot->run_ns += row->run_ns;
    return 0;
}

int profile_add(struct profile *profile, const struct frame *frame, const struct party *party,
                const struct cpulist *cpus, const struct filter *filter) {
    uint64_t hash = party->known ? party_hash(party) : 0;

    if (profile->spots.row_size == 0 || profile->party != hash) {
        profile_release(profile);
        *profile = (struct profile){ hash, names_empty(), .spots = TABLE_OF(struct spot, count) };
    }
    TABLE_FOREACH(const struct sample_row, row, &frame->samples) {
        if (!party->known || !cpulist_has(cpus, row->cpu) || !is_of_party(frame, row, party))
            continue;
        if (filter && !(filter_takes_thread(filter, frame_thread(frame, row->thread)) &&
                        filter_takes_cgroup(filter, frame_name(frame, row->cgroup))))
            continue;
        if (add_sample(profile, frame, row) < 0)
            return -ENOMEM;
    }
    return 0;
}

static struct address address_of(const struct profile *profile, const struct spot *spot) {
    return (struct address){ names_get(&profile->names, spot->binary),
                             names_get(&profile->names, spot->build_id), spot->modified_ns, spot->offset,
                             spot->in_kernel != 0 };
}

static int find_hottest(const struct profile *profile, struct function *best) {
    CLEANUP(table_release) struct table functions = TABLE_OF(struct function, count);
    CLEANUP(names_release) struct names labels = names_empty();
    char label[CODE_LABEL_SIZE];

    TABLE_FOREACH(const struct spot, spot, &profile->spots) {
        struct address address = address_of(profile, spot);
        struct function key = { .binary = spot->binary };
        if (names_add(&labels, code_label(&address, label), &key.label) < 0)
            return -ENOMEM;
        struct function *function = table_upsert(&functions, &key);
        if (!function)
            return -ENOMEM;
        function->count += spot->count;
        function->run_ns += spot->run_ns;
        if (!function->hottest || spot->run_ns > function->hottest->run_ns)
            function->hottest = spot;
        if (function->run_ns > best->run_ns)
            *best = *function;
    }
    return 0;
}

int profile_conclude(struct profile *profile, struct hot_code *ret) {
    struct function best = { 0 };
    char label[CODE_LABEL_SIZE];
    char *texts = NULL;
    unsigned line = 0;

    *ret = (struct hot_code){ 0 };
    int r = find_hottest(profile, &best);
    if (r < 0 || !best.hottest || best.count < SAMPLES_MIN)
        return r;
    struct address address = address_of(profile, best.hottest);
    code_label(&address, label);
    const char *file = code_source(&address, &line);
    if (asprintf(&texts, "%s%c%s%c%s", label, '\0', address.binary, '\0', file ? file : "") < 0)
        return -ENOMEM;
    free(profile->texts);
    profile->texts = texts;
    const char *binary = strchr(texts, '\0') + 1;
    *ret = (struct hot_code){ texts, binary, strchr(binary, '\0') + 1, line,
                              (double)best.run_ns / (double)profile->run_ns };
    return 0;
}

static int mention(const struct party *party, const struct hot_code *code, char **message) {
    char label[PARTY_LABEL_SIZE];
    char place[CODE_LABEL_SIZE] = "";
    char share[AMOUNT_TEXT_SIZE];
    char *longer = NULL;

    if (!code->function)
        return 0;
    if (*code->file)
        snprintf(place, sizeof(place), " (%.960s:%u)", basename(code->file), code->line);
    if (asprintf(&longer, "%s Of the samples of %s, %s are in %s%s.", *message,
                 party_label(party, label, sizeof(label)), amount_format(code->share, UNIT_SHARE, share),
                 code->function, place) < 0)
        return -ENOMEM;
    free(*message);
    *message = longer;
    return 0;
}

int hot_code_mention(const struct finding *finding, char **message) {
    int r = mention(&finding->subject, &finding->subject_code, message);
    return r < 0 ? r : mention(&finding->culprit, &finding->culprit_code, message);
}
