#include "lib/query/members.h"

#include "lib/query/groups.h"

static bool find(const struct query *query, struct subject subject, size_t *ret_group) {
    if (!query_takes(query, subject))
        return false;
    const struct group *group = query_find_group(query, query_place_of_cpu(query, subject.cpu), subject);
    if (group)
        *ret_group = table_position(&query->groups, group);
    return group != NULL;
}

bool query_find_work(const struct query *query, const struct work_row *row, size_t *ret_group) {
    return find(query, SUBJECT(row), ret_group);
}

bool query_find_blame(const struct query *query, const struct blame_row *row, size_t *ret_group) {
    struct subject subject = SUBJECT(row);

    subject.culprit = row->culprit;
    subject.culprit_cgroup = row->culprit_cgroup;
    return find(query, subject, ret_group);
}

bool query_find_move(const struct query *query, const struct move_row *row, size_t *ret_group) {
    return find(query, SUBJECT(row), ret_group);
}

bool query_find_wake(const struct query *query, const struct wake_row *row, size_t *ret_group) {
    return find(query, subject_of_wake(row), ret_group);
}
