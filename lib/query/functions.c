/* The dimension `function`, and the sums that samples give. */
#include <errno.h>

#include "lib/base/time.h"
#include "lib/query/code.h"
#include "lib/query/groups.h"

/* Two binaries can each have a function of one name. */
struct function {
    uint64_t label; /* in functions.labels */
    name_ref binary;
};

struct sampled_work {
    uint64_t cpu;
    thread_ref thread;
    name_ref cgroup;
    uint64_t run_ns;
};

/* One instruction's part in a group. */
struct spot {
    uint64_t group;
    name_ref build_id;
    uint64_t offset;
    uint64_t run_ns;
};

struct functions functions_empty(void) {
    return (struct functions){ .labels = names_empty(),
                               .known = { .row_size = sizeof(struct function),
                                          .key_size = sizeof(struct function) },
                               .of_sample = ARRAY_OF(uint64_t) };
}

void functions_release(struct functions *functions) {
    names_release(&functions->labels);
    table_release(&functions->known);
    table_release(&functions->of_sample);
}

static int name_functions(struct query *query) {
    struct functions *functions = &query->functions;
    char label[CODE_LABEL_SIZE];

    names_clear(&functions->labels);
    table_truncate(&functions->known, 0);
    table_truncate(&functions->of_sample, 0);
    TABLE_FOREACH(const struct sample_row, row, &query->frame->samples) {
        struct address address = sample_address(query->frame, row);
        struct function key = { .binary = row->binary };
        /* The binaries of tasks that the filter leaves out are never opened. */
        if (query_takes(query, SUBJECT(row)) &&
            names_add(&functions->labels, code_label(&address, label), &key.label) < 0)
            return -ENOMEM;
        const struct function *known = table_upsert(&functions->known, &key);
        if (!known || table_extend(&functions->of_sample,
                                   &(uint64_t){ table_position(&functions->known, known) }, 1) < 0)
            return -ENOMEM;
    }
    return 0;
}

uint64_t query_function_key(const struct query *query, struct subject subject) {
    if (subject.sample && subject.sample <= query->functions.of_sample.count)
        return *(uint64_t *)table_at(&query->functions.of_sample, subject.sample - 1);
    uint64_t user = query_task_key(query, DIMENSION_USER, subject.thread, subject.cgroup);
    if (user == GROUP_KEY_IDLE || user == GROUP_KEY_UNATTRIBUTED || user == GROUP_KEY_OTHER_USERS)
        return user;
    return query->by_culprit ? GROUP_KEY_NONE : GROUP_KEY_NOT_SAMPLED;
}

const char *query_function_label(const struct query *query, uint64_t key) {
    if (key == GROUP_KEY_NOT_SAMPLED)
        return "(not sampled)";
    return names_get(&query->functions.labels,
                     ((struct function *)table_at(&query->functions.known, key))->label);
}

static int add_to_function(struct query *query, struct group *group, const struct sample_row *row,
                           struct table *spots) {
    struct spot key = { table_position(&query->groups, group), row->build_id, row->offset, 0 };

    struct spot *spot = table_upsert(spots, &key);
    if (!spot)
        return -ENOMEM;
    spot->run_ns += row->run_ns;
    if (spot->run_ns >= group->hottest_ns) {
        group->hottest_ns = spot->run_ns;
        group->member.sample = table_position(&query->frame->samples, row) + 1;
    }
    group->run_ns += row->run_ns;
    group->flags |= ROW_ESTIMATED;
    return 0;
}

/* So that the functions add up to the run time. */
static int sum_unsampled(struct query *query, struct table *sampled) {
    TABLE_FOREACH(const struct work_row, row, &query->frame->work) {
        uint64_t kind = frame_thread(query->frame, row->thread)->kind;
        const struct sampled_work *part = table_find(sampled, row);
        uint64_t left_ns = saturating_sub(row->run_ns, part ? part->run_ns : 0);
        if (left_ns == 0 || (kind != THREAD_TASK && kind != THREAD_OTHER) ||
            !query_takes(query, SUBJECT(row)))
            continue;
        struct group *group = query_group_of(query, SUBJECT(row));
        if (!group)
            return -ENOMEM;
        group->run_ns += left_ns;
        group->flags |= row->flags;
    }
    return 0;
}

int query_sum_samples(struct query *query) {
    CLEANUP(table_release) struct table sampled = TABLE_OF(struct sampled_work, run_ns);
    CLEANUP(table_release) struct table spots = TABLE_OF(struct spot, run_ns);

    if (query->by_function && name_functions(query) < 0)
        return -ENOMEM;
    TABLE_FOREACH(const struct sample_row, row, &query->frame->samples) {
        struct subject subject = SUBJECT(row);
        if (!query_takes(query, subject))
            continue;
        subject.sample = table_position(&query->frame->samples, row) + 1;
        struct group *group = query_group_of(query, subject);
        if (!group)
            return -ENOMEM;
        group->samples += row->count;
        if (!query->by_function)
            continue;
        struct sampled_work *work = table_upsert(&sampled, row);
        if (!work || add_to_function(query, group, row, &spots) < 0)
            return -ENOMEM;
        work->run_ns += row->run_ns;
    }
    return query->by_function ? sum_unsampled(query, &sampled) : 0;
}

bool query_hottest_address(const struct query *query, size_t position, struct address *ret) {
    const struct group *group = table_at(&query->groups, position);

    if (!query->by_function || !group->member.sample)
        return false;
    *ret = sample_address(query->frame, table_at(&query->frame->samples, group->member.sample - 1));
    return true;
}
