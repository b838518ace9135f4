/* How the groups of one query relate to those of another, and to those of another frame. */
#include "lib/frame/samples.h"
#include "lib/query/groups.h"

static uint32_t holding_place(struct query *outer, const struct query *inner, const struct group *group,
                              const struct hwloc_obj *object) {
    if (!object && outer->places.count == 1 && inner->places.count == 1)
        return 0;
    if (!object && group && group->member.cpu == NO_MEMBER && inner->by_places_only)
        /* Only a node can be without CPUs, and only in a grouping by nodes alone. */
        object = topology_anchored(inner->epoch->topology, HWLOC_OBJ_NUMANODE, group->key[0]);
    if (object)
        return query_place_of_object(outer, object);
    uint32_t place = group ? query_place_of_cpu(outer, group->member.cpu) : NO_PLACE;
    return place == NO_PLACE && !group && outer->places.count == 1 ? 0 : place;
}

bool query_find_holder(struct query *outer, const struct query *inner, size_t position,
                       const struct hwloc_obj *object, size_t *ret_group) {
    const struct group *group = position < inner->groups.count ? table_at(&inner->groups, position) : NULL;
    uint32_t place = holding_place(outer, inner, group, object);

    if (outer->by_places_only || (group && place == NO_PLACE)) {
        *ret_group = place;
        return place != NO_PLACE;
    }
    *ret_group = outer->groups.count;
    if (!group)
        return true;
    const struct group *holder = query_find_group(outer, place, group->member);
    if (holder)
        *ret_group = table_position(&outer->groups, holder);
    return true;
}

bool query_group_is_object(const struct query *query, size_t position) {
    if (position == query->groups.count)
        return false;
    const struct group *group = table_at(&query->groups, position);
    uint64_t key = query->grouping.count ? group->key[query->grouping.count - 1] : 0;
    return key != GROUP_KEY_NONE && key != GROUP_KEY_IDLE && key != GROUP_KEY_UNATTRIBUTED;
}

bool query_group_has_only_readings(const struct query *query, size_t position) {
    const struct group *group = table_at(&query->groups, position);
    return !query->by_places_only && group->member.thread == NO_MEMBER;
}

const struct thread_row *query_group_thread(const struct query *query, size_t position) {
    return frame_thread(query->frame,
                        ((const struct group *)table_at(&query->groups, position))->member.thread);
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

uint64_t query_group_identity(const struct query *query, size_t position) {
    const struct group *group = table_at(&query->groups, position);
    struct address address = { .binary = "" };
    uint64_t hash = 1;

    query_hottest_address(query, position, &address);
    for (const char *c = address.binary; *c; c++)
        hash = mix(hash, (unsigned char)*c);
    for (size_t i = 0; i < query->grouping.count; i++) {
        struct key key = query_key(query, position, i);
        if (key.type == KEY_TEXT) {
            for (const char *c = key.text; *c; c++)
                hash = mix(hash, (unsigned char)*c);
        } else if (key.type == KEY_NUMBER && key.name) {
            const struct thread_row *thread = frame_thread(query->frame, group->key[i]);
            enum dimension_kind kind = query->grouping.dimensions[i].kind;
            bool is_thread = kind == DIMENSION_THREAD || kind == DIMENSION_WAKER_THREAD;
            hash = mix(mix(hash, key.number), is_thread ? thread->serial : thread->process_start_ns);
        } else {
            hash = mix(hash, group->key[i]);
        }
        hash = mix(hash, UINT64_MAX - i);
    }
    return hash ? hash : 1;
}
