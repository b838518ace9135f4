/* The keys of groups in the dimensions that tell tasks apart. */
#include <errno.h>
#include <string.h>

#include "lib/query/groups.h"

/* A thread or a process, which has several rows in a frame when it was renamed or has several threads. */
struct identity {
    uint64_t serial; /* 0 for a process */
    uint64_t pid;
    uint64_t process_start_ns;
    bool known;
    thread_ref latest;
};

static struct identity *identity_of(struct query *query, const struct thread_row *thread, bool process) {
    struct identity key = {
        .serial = process ? 0 : thread->serial,
        .pid = thread->pid,
        .process_start_ns = thread->process_start_ns,
    };
    return table_upsert(&query->identities, &key);
}

static int choose_representatives(struct query *query, bool process) {
    const struct table *threads = &query->frame->threads;
    bool *known = process ? &query->knows_processes : &query->knows_threads;

    if (*known)
        return 0;
    *known = true;
    if (query->identities.row_size == 0)
        query->identities = TABLE_OF(struct identity, known);
    table_truncate(&query->identities, 0);
    for (thread_ref i = 0; i < threads->count; i++) {
        const struct thread_row *thread = table_at(threads, i);
        struct thread_facts *facts = table_at(&query->threads, i);
        struct identity *identity = identity_of(query, thread, process);
        if (!identity)
            return -ENOMEM;
        if (!identity->known || thread->seen_ns > frame_thread(query->frame, identity->latest)->seen_ns)
            identity->latest = i;
        identity->known = true;
        *(process ? &facts->process : &facts->thread) =
            (uint32_t)table_position(&query->identities, identity);
    }
    TABLE_FOREACH(struct thread_facts, facts, &query->threads) {
        uint32_t *representative = process ? &facts->process : &facts->thread;
        *representative =
            (uint32_t)((struct identity *)table_at(&query->identities, *representative))->latest;
    }
    return 0;
}

static bool shows_pid(const struct frame *frame, uint64_t pid) {
    TABLE_FOREACH(const struct thread_row, thread, &frame->threads)
        if (thread->pid == pid || thread->tid == pid)
            return true;
    return false;
}

static bool selects_only_own(const struct query *query, const struct filter *filter) {
    const uint64_t *uid = table_first(&filter->uids);

    if (filter->job || (uid && filter->uids.count == 1 && *uid == query->epoch->viewer_uid))
        return true;
    TABLE_FOREACH(const uint64_t, pid, &filter->pids)
        if (!shows_pid(query->frame, *pid))
            return false;
    return filter->pids.count > 0;
}

static void find_sight(struct query *query, const struct filter *filter) {
    query->sight = SIGHT_ALL;
    query->other_users = 0;
    if (!query->epoch->restricted)
        return;
    for (name_ref name = 1; name < names_count(&query->frame->names); name++)
        if (strcmp(frame_name(query->frame, name), OTHER_USERS) == 0)
            query->other_users = name;
    if (!selects_only_own(query, filter))
        query->sight = filter_selects_tasks(filter) ? SIGHT_OWN_PART : SIGHT_OTHERS_RUN;
}

static int list_hosts(struct query *query) {
    table_truncate(&query->hosts, 0);
    for (const char *rest = query->epoch->host; *rest; rest += *rest == ',') {
        size_t length = strcspn(rest, ",");
        char *name = table_append(&query->hosts, 1);
        if (!name)
            return -ENOMEM;
        snprintf(name, HOST_NAME_SIZE, "%.*s", (int)length, rest);
        rest += length;
    }
    return 0;
}

static int judge_tasks(struct query *query, const struct filter *filter) {
    const struct frame *frame = query->frame;
    bool *cgroup_taken = table_append(&query->cgroup_taken, names_count(&frame->names));
    struct thread_facts *facts = table_append(&query->threads, frame->threads.count);
    bool takes_all = !filter_selects_tasks(filter);

    if (!cgroup_taken || !facts)
        return -ENOMEM;
    for (name_ref name = 0; name < names_count(&frame->names); name++)
        cgroup_taken[name] = filter_takes_cgroup(filter, frame_name(frame, name));
    TABLE_FOREACH(const struct thread_row, thread, &frame->threads)
        *facts++ = (struct thread_facts){ .taken = takes_all || filter_takes_thread(filter, thread),
                                          .in_region = thread->region,
                                          .kind = (uint8_t)thread->kind };
    return 0;
}

static int inherit_tasks(struct query *query, const struct query *earlier) {
    if (table_extend(&query->cgroup_taken, earlier->cgroup_taken.rows, earlier->cgroup_taken.count) < 0 ||
        table_extend(&query->threads, earlier->threads.rows, earlier->threads.count) < 0)
        return -ENOMEM;
    if (!earlier->by_places_only)
        TABLE_FOREACH(struct thread_facts, facts, &query->threads)
            facts->group = 0;
    return 0;
}

int query_identify_tasks(struct query *query, const struct filter *filter, const struct query *earlier) {
    find_sight(query, filter);
    table_truncate(&query->cgroup_taken, 0);
    table_truncate(&query->threads, 0);
    query->knows_threads = earlier && earlier->knows_threads;
    query->knows_processes = earlier && earlier->knows_processes;
    if ((earlier ? inherit_tasks(query, earlier) : judge_tasks(query, filter)) < 0)
        return -ENOMEM;

    for (size_t i = 0; i < query->grouping.count; i++) {
        enum dimension_kind kind = query->grouping.dimensions[i].kind;
        bool process =
            kind == DIMENSION_PROCESS || kind == DIMENSION_CULPRIT_PROCESS || kind == DIMENSION_WAKER_PROCESS;
        bool thread = kind == DIMENSION_THREAD || kind == DIMENSION_WAKER_THREAD;
        if ((process || thread) && choose_representatives(query, process) < 0)
            return -ENOMEM;
        if (kind == DIMENSION_HOST && list_hosts(query) < 0)
            return -ENOMEM;
    }
    return 0;
}

uint64_t query_task_key(const struct query *query, enum dimension_kind kind, thread_ref thread,
                        name_ref cgroup) {
    const struct thread_row *row = frame_thread(query->frame, thread);
    const struct thread_facts *facts = table_at(&query->threads, thread);

    if (kind == DIMENSION_HOST)
        return row->host < query->hosts.count ? row->host : GROUP_KEY_NONE;
    if (facts->kind == THREAD_UNATTRIBUTED)
        return GROUP_KEY_UNATTRIBUTED;
    if (facts->kind == THREAD_IDLE && kind >= DIMENSION_WAKER_PU)
        return GROUP_KEY_INTERRUPT;
    if (facts->kind == THREAD_IDLE || facts->kind == THREAD_QUOTA)
        return kind >= DIMENSION_CULPRIT_CGROUP ? GROUP_KEY_NONE : GROUP_KEY_IDLE;
    if (dimension_is_cgroup((struct dimension){ .kind = kind }))
        return cgroup;
    if (cgroup && cgroup == query->other_users)
        return GROUP_KEY_OTHER_USERS;
    if (kind == DIMENSION_USER)
        return row->uid == UID_UNKNOWN ? GROUP_KEY_OTHER : row->uid;
    if (facts->kind == THREAD_OTHER)
        return GROUP_KEY_OTHER;
    if (kind == DIMENSION_RANK)
        return row->rank ? row->rank - 1 : GROUP_KEY_NONE;
    if (kind == DIMENSION_REGION)
        return row->region ? row->region : GROUP_KEY_NONE;
    if (kind == DIMENSION_COMMAND)
        return row->command;
    return kind == DIMENSION_THREAD || kind == DIMENSION_WAKER_THREAD ? facts->thread : facts->process;
}

struct key query_key(const struct query *query, size_t group, size_t dimension) {
    const struct frame *frame = query->frame;
    uint64_t key = ((const struct group *)table_at(&query->groups, group))->key[dimension];

    if (key == GROUP_KEY_NONE || key == GROUP_KEY_IDLE)
        return (struct key){ .type = KEY_NONE, .name = key == GROUP_KEY_IDLE ? "(idle)" : NULL };
    if (key == GROUP_KEY_INTERRUPT)
        return (struct key){ .type = KEY_TEXT, .text = "(interrupt)" };
    if (key == GROUP_KEY_OTHER_USERS)
        return (struct key){ .type = KEY_TEXT, .text = OTHER_USERS };
    if (key == GROUP_KEY_OTHER || key == GROUP_KEY_UNATTRIBUTED)
        return (struct key){ .type = KEY_TEXT,
                             .text = key == GROUP_KEY_OTHER ? "(other)" : "(unattributed)" };

    switch (query->grouping.dimensions[dimension].kind) {
    case DIMENSION_CGROUP:
    case DIMENSION_CULPRIT_CGROUP:
    case DIMENSION_WAKER_CGROUP:
    case DIMENSION_COMMAND:
    case DIMENSION_REGION:
        return (struct key){ .type = KEY_TEXT, .text = frame_name(frame, key) };
    case DIMENSION_FUNCTION:
        return (struct key){ .type = KEY_TEXT, .text = query_function_label(query, key) };
    case DIMENSION_PROCESS:
    case DIMENSION_CULPRIT_PROCESS:
    case DIMENSION_WAKER_PROCESS:
        return (struct key){ .type = KEY_NUMBER,
                             .number = frame_thread(frame, key)->pid,
                             .name = frame_name(frame, frame_thread(frame, key)->command) };
    case DIMENSION_HOST:
        return (struct key){ .type = KEY_TEXT, .text = table_at(&query->hosts, key) };
    case DIMENSION_THREAD:
    case DIMENSION_WAKER_THREAD:
        return (struct key){ .type = KEY_NUMBER,
                             .number = frame_thread(frame, key)->tid,
                             .name = frame_name(frame, frame_thread(frame, key)->name) };
    default:
        return (struct key){ .type = KEY_NUMBER, .number = key };
    }
}
