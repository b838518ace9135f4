/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A CPU's tables. Only that CPU writes them, so there are no locks and no atomics.
 *
 * Functions that are not static are verified once instead of at every call, but must test their pointers.
 */
#pragma once

#include "bpf/maps.h"

enum {
    CHAIN_MAX = 12,
    NO_ROW = -1,
    NO_REGION_ROW = -2 /* for a thread that is inside a region */
};

static __always_inline struct sched_side *active_side(struct sched_cpu *cpu) {
    return &cpu->sides[cpu->side & 1];
}

static __always_inline struct sched_work *work_at(const struct sched_cpu *cpu, __u32 row) {
    return element(&work, cpu->side * table_rows[SCHED_WORK] + row);
}

static __always_inline __u64 who_merged(const struct sched_identity *identity) {
    return WHO_OTHER | (__u64)identity->outer_job << SCHED_JOB_BITS | identity->job;
}

static __always_inline bool has_key(const struct sched_link *row, const struct sched_key *key) {
    return row->key.who == key->who && row->key.cgroup == key->cgroup && row->key.uid == key->uid &&
           row->key.detail == key->detail;
}

/* Finds a key's row, or adds it while fewer than `limit` rows are used. */
static __always_inline int find_row(void *array, __u32 first, __u32 rows, __u32 *used, __u32 limit,
                                    const struct sched_key *key) {
    struct sched_link *bucket = element(array, first + sched_hash(key, rows));
    if (!bucket)
        return NO_ROW;

    /* A longer chain only yields a second row with the same key, which the daemon adds to the first. */
    __u32 link = bucket->head;
    for (int i = 0; i < CHAIN_MAX && link != 0; i++) {
        struct sched_link *row = element(array, first + link - 1);
        if (!row)
            break;
        if (has_key(row, key))
            return (int)link - 1;
        link = row->next;
    }

    __u32 fresh = *used;
    struct sched_link *row = element(array, first + fresh);
    if (fresh >= limit || !row)
        return NO_ROW;
    row->key = *key;
    row->next = bucket->head;
    bucket->head = fresh + 1;
    *used = fresh + 1;
    return (int)fresh;
}

OUT_OF_LINE int work_find(struct sched_cpu *cpu, const struct sched_key *key, __u32 limit) {
    if (!cpu || !key)
        return NO_ROW;
    __u32 rows = table_rows[SCHED_WORK];
    return find_row(&work, cpu->side * rows, rows, &active_side(cpu)->used[SCHED_WORK], limit, key);
}

static __always_inline int spare_row(struct sched_cpu *cpu, __u64 who) {
    struct sched_key key = { .who = who, .uid = SCHED_UID_UNKNOWN, .detail = cpu->number };
    return work_find(cpu, &key, table_rows[SCHED_WORK]);
}

OUT_OF_LINE int region_row_of(struct sched_cpu *cpu, const struct sched_thread *thread, __u32 where);

/* The row for a thread's work on CPU `where`. As the table fills: its own, its cgroup's, anybody's. */
OUT_OF_LINE int work_row_of(struct sched_cpu *cpu, const struct sched_thread *thread, __u32 where) {
    if (!cpu || !thread)
        return NO_ROW;
    const struct sched_identity *identity = &thread->identity;
    struct sched_key key = { identity->serial, thread->cgroup, identity->uid, where };
    __u32 limit = table_rows[SCHED_WORK] - SCHED_SPARE_ROWS - region_limit;
    __u32 reserve = limit / 4;
    int row = NO_ROW;

    if (marking) {
        row = region_row_of(cpu, thread, where);
        limit += active_side(cpu)->regions_used;
    }
    bool lost_region = marking && row == NO_REGION_ROW;
    if (row < 0)
        row = identity->serial ? work_find(cpu, &key, limit - reserve) : NO_ROW;
    if (row != NO_ROW) {
        struct sched_work *found = work_at(cpu, (__u32)row);
        if (found && found->identity.seen_ns != identity->seen_ns)
            found->identity = *identity;
        if (found && lost_region) {
            found->lost_region = 1;
            active_side(cpu)->lost_regions++;
        }
        return row;
    }
    active_side(cpu)->merged_rows++;
    key.who = who_merged(identity);
    row = work_find(cpu, &key, limit);
    return row != NO_ROW ? row : spare_row(cpu, WHO_OTHER);
}

/* Opens that row for work on this CPU. It is mostly the one that the thread had last, and up to date. */
static __always_inline struct sched_work *open_own_row(struct sched_cpu *cpu, struct sched_thread *thread) {
    const struct sched_identity *identity = &thread->identity;
    struct sched_key key = { identity->serial, thread->cgroup, identity->uid, cpu->number };
    struct sched_work *row = work_at(cpu, thread->row);

    if (rarely(marking || !row || !key.who || !has_key(&row->link, &key) ||
               row->identity.seen_ns != identity->seen_ns)) {
        thread->row = (__u32)work_row_of(cpu, thread, cpu->number);
        row = work_at(cpu, thread->row);
    }
    cpu->row = thread->row;
    return row;
}

/* Where the key's tally was last, if no other key has taken the place since. */
static __always_inline __u16 *tally_hint(struct sched_cpu *cpu, const struct sched_key *key) {
    __u32 mixed = ((__u32)key->who << 8) + ((__u32)key->cgroup << 20) + key->detail;
    return &cpu->tally_hints[mixed * 0x9e3779b1U >> (32 - SCHED_TALLY_HINT_BITS)];
}

/* Adds to a key's tally. Returns false when it has none and `limit` rows are used. */
OUT_OF_LINE int tally(struct sched_cpu *cpu, __u64 table, const struct sched_key *key, __u64 amount,
                      __u32 limit) {
    if (!cpu || !key || table >= SCHED_TABLES)
        return false;
    __u32 first = cpu->side * tallies_per_side + tally_start[table];
    int row = find_row(&tallies, first, table_rows[table], &active_side(cpu)->used[table], limit, key);
    struct sched_tally *found = element(&tallies, first + (__u32)row);
    if (row == NO_ROW || !found)
        return false;
    found->amount += amount;
    *tally_hint(cpu, key) = (__u16)row;
    return true;
}

/* Spares a switch the call of tally() for a key that had one lately. */
static __always_inline bool tally_again(struct sched_cpu *cpu, enum sched_table table,
                                        const struct sched_key *key, __u64 amount) {
    __u32 first = cpu->side * tallies_per_side + tally_start[table];
    __u32 row = *tally_hint(cpu, key);
    struct sched_tally *found = element(&tallies, first + row);

    if (usually(found && row < active_side(cpu)->used[table] && has_key(&found->link, key))) {
        found->amount += amount;
        return true;
    }
    return false;
}
