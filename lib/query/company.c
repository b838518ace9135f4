#include "lib/query/company.h"

#include <errno.h>

#include "lib/query/groups.h"
#include "lib/query/members.h"

struct stay {
    uint64_t group;
    uint64_t cpu;
    uint64_t run_ns;
};

static int sum_stays(struct query *query, struct table *stays, uint64_t *cpu_run_ns) {
    TABLE_FOREACH(const struct work_row, row, &query->frame->work) {
        if (((const struct thread_facts *)table_at(&query->threads, row->thread))->kind == THREAD_IDLE ||
            query_place_of_cpu(query, row->cpu) == NO_PLACE)
            continue;
        cpu_run_ns[row->cpu] += row->run_ns;
        size_t group = 0;
        if (!query_find_work(query, row, &group))
            continue;
        struct stay *stay = table_upsert(stays, &(struct stay){ group, row->cpu, 0 });
        if (!stay)
            return -ENOMEM;
        stay->run_ns += row->run_ns;
    }
    return 0;
}

static uint64_t place_identity(const struct place *place) {
    uint64_t hash = 1;

    for (size_t i = 0; i < DIMENSIONS_MAX; i++)
        hash = (hash ^ place->key[i] ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

int query_company(struct query *query, struct table *rows) {
    CLEANUP(table_release) struct table stays = TABLE_OF(struct stay, run_ns);
    AUTO_FREE uint64_t *cpu_run_ns = calloc(query->place_of_cpu.count + 1, sizeof(*cpu_run_ns));
    double length_ns = (double)query->frame->covered_ns;

    table_truncate(rows, 0);
    if (!cpu_run_ns || !table_append(rows, query->groups.count + 1) ||
        sum_stays(query, &stays, cpu_run_ns) < 0)
        return -ENOMEM;
    table_truncate(rows, query->groups.count);
    TABLE_FOREACH(const struct stay, stay, &stays) {
        const struct group *group = table_at(&query->groups, stay->group);
        struct company *company = table_at(rows, stay->group);
        if (group->run_ns == 0 || length_ns == 0)
            continue;
        company->place = place_identity(table_at(&query->places, group->place));
        company->run = (double)group->run_ns / length_ns;
        company->crowd += (double)stay->run_ns / (double)group->run_ns *
                          (double)(cpu_run_ns[stay->cpu] - stay->run_ns) / length_ns;
    }
    return 0;
}
