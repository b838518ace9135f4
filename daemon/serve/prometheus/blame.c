#include "daemon/serve/prometheus/blame.h"

#include <errno.h>
#include <string.h>

/* A party is a cgroup's name_ref, or one of these after the frame's last name. */
enum stand_in {
    STAND_IN_NONE,
    STAND_IN_QUOTA,
    STAND_IN_UNATTRIBUTED,
    STAND_IN_OVERFLOW,
    STAND_IN_COUNT,
};

struct pair {
    uint64_t victim;
    uint64_t culprit;
    uint64_t wait_ns;
    uint64_t flags;
};

/* There are many more pairs than parties, so each party's labels are made once. */
struct party {
    char *as_victim;
    char *as_culprit;
};

struct blame {
    const struct frame *frame;
    uint64_t first_stand_in;
    struct table pairs;
    struct table parties;
};

static void blame_release(struct blame *blame) {
    TABLE_FOREACH(struct party, party, &blame->parties) {
        free(party->as_victim);
        free(party->as_culprit);
    }
    table_release(&blame->parties);
    table_release(&blame->pairs);
}

static uint64_t culprit_of(const struct blame *blame, const struct blame_row *row) {
    switch (frame_thread(blame->frame, row->culprit)->kind) {
    case THREAD_IDLE:
        return blame->first_stand_in + STAND_IN_NONE;
    case THREAD_QUOTA:
        return blame->first_stand_in + STAND_IN_QUOTA;
    case THREAD_UNATTRIBUTED:
        return blame->first_stand_in + STAND_IN_UNATTRIBUTED;
    default:
        return row->culprit_cgroup;
    }
}

static int add_pair(struct blame *blame, struct pair added) {
    struct pair *pair = table_upsert(&blame->pairs, &added);
    if (!pair)
        return -ENOMEM;
    pair->wait_ns += added.wait_ns;
    pair->flags |= added.flags;
    return 0;
}

static int label_party(struct blame *blame, uint64_t number, bool is_culprit, struct labels *labels) {
    static const char *const stand_ins[STAND_IN_COUNT] = { "(none)", "(quota)", "(unattributed)",
                                                           CGROUP_OVERFLOW };
    struct party *party = table_at(&blame->parties, number);
    char **text = is_culprit ? &party->as_culprit : &party->as_victim;
    const char *path = number < blame->first_stand_in ? frame_name(blame->frame, number)
                                                      : stand_ins[number - blame->first_stand_in];
    struct labels own;

    if (!*text) {
        labels_clear(&own);
        labels_add_cgroup(&own, is_culprit ? "culprit" : "cgroup", path);
        *text = strdup(own.text);
    }
    if (!*text)
        return -ENOMEM;
    labels_repeat_cgroup(labels, *text, path);
    return 0;
}

/* A pair without room loses its culprit, and then its victim. It joins the end of the table for that. */
static int put_pairs(struct blame *blame, struct registry *registry, family_ref family) {
    const uint64_t overflow = blame->first_stand_in + STAND_IN_OVERFLOW;
    struct labels labels;
    int r = 0;

    for (size_t i = 0; r >= 0 && i < blame->pairs.count; i++) {
        struct pair pair = *(struct pair *)table_at(&blame->pairs, i);
        labels_clear(&labels);
        if (label_party(blame, pair.victim, false, &labels) < 0 ||
            label_party(blame, pair.culprit, true, &labels) < 0)
            return -ENOMEM;
        if (registry_put(registry, family, &labels,
                         (struct sample){ .value = wait_value(pair.wait_ns, pair.flags) }))
            continue;
        if (pair.culprit == overflow)
            pair.victim = overflow;
        pair.culprit = overflow;
        r = add_pair(blame, pair);
    }
    return r;
}

int exported_blame_add(struct registry *registry, const struct frame *frame) {
    CLEANUP(blame_release)
    struct blame blame = { frame, names_count(&frame->names), TABLE_OF(struct pair, wait_ns),
                           ARRAY_OF(struct party) };
    family_ref family = registry_family(registry, "topotop_cgroup_blame_seconds_total", FAMILY_COUNTER,
                                        "Time that a cgroup waited for a CPU behind the culprit");

    if (!family || !table_append(&blame.parties, blame.first_stand_in + STAND_IN_COUNT))
        return -ENOMEM;
    TABLE_FOREACH(const struct blame_row, row, &frame->blame)
        if (add_pair(&blame,
                     (struct pair){ row->cgroup, culprit_of(&blame, row), row->wait_ns, row->flags }) < 0)
            return -ENOMEM;
    return put_pairs(&blame, registry, family);
}
