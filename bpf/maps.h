/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The programs' settings and maps. The daemon sizes them before it loads them. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/kernel.h"
#include "bpf/shared.h"

#define ONCE(lvalue) (*(volatile __typeof__(lvalue) *)&(lvalue))
/* Being cold moves the calls out of a hook's usual path. libbpf looks for such functions only in .text. */
#define OUT_OF_LINE __attribute__((noinline, cold, section(".text")))

enum {
    SLOT_HINTS = 1 << 15,
    CGROUP_EVENT_BYTES = 1 << 20
};

const volatile __u32 cpu_limit = 1;
const volatile __u32 slot_limit = 1;
const volatile __u32 table_rows[SCHED_TABLES] = { 0 };
const volatile __u32 tally_start[SCHED_TABLES] = { 0 }; /* within one side's tallies */
const volatile __u32 tallies_per_side = 0;
const volatile __u32 counter_count = 0;
const volatile __u32 timed_counters = 0;   /* bit n: read counter n with its enabled and running times */
const volatile __u32 clocked_counters = 0; /* bit n: take those times from clocks instead; see counters.h */
const volatile __u32 switch_counters = 0;  /* bit n: counter n has no perf event, and counts switches */
const volatile __u32 budget_divisor = 0;   /* reads may take one part in this many of a CPU; 0 for any */
const volatile bool tracing = false;
const volatile bool marking = false;
const volatile __u32 region_limit = 0; /* of a side's work rows, those that are set aside for regions */
/* The daemon's pid namespace, unless it is the initial one. */
const volatile __u64 pid_namespace_device = 0;
const volatile __u64 pid_namespace_inode = 0;

__u32 slots_seeded = 0;
__u32 cgroup_events_lost = 0;
/* By the low bits of a tid, the slot it had last. It spares nearly every look-up in slot_of_task. */
__u32 slot_hints[SLOT_HINTS] = { 0 };

#define MAPPED_ARRAY(name, value_type)                                                                       \
    struct {                                                                                                 \
        __uint(type, BPF_MAP_TYPE_ARRAY);                                                                    \
        __uint(map_flags, BPF_F_MMAPABLE);                                                                   \
        __uint(key_size, sizeof(__u32));                                                                     \
        __uint(value_size, sizeof(value_type));                                                              \
    } name SEC(".maps")

MAPPED_ARRAY(cpus, struct sched_cpu);
MAPPED_ARRAY(threads, struct sched_thread);
MAPPED_ARRAY(work, struct sched_work);
MAPPED_ARRAY(tallies, struct sched_tally);

/* By address, not by tid: an exec in a thread swaps tids. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u64);
    __type(value, __u32);
} slot_of_task SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_STACK);
    __uint(value_size, sizeof(__u32));
} free_slots SEC(".maps");

/* From a pid to the job that its next exec starts. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1024);
    __type(key, __u32);
    __type(value, __u32);
} pending_jobs SEC(".maps");

/* At row * cpu_limit + CPU: a row for each counter, then those of the clocks. */
struct {
    __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(__u32));
} counters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, CGROUP_EVENT_BYTES);
} cgroup_events SEC(".maps");

/* By CPU. The daemon makes the rings, and only when it traces; this one is a pattern. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __type(key, __u32);
    __array(
        values, struct {
            __uint(type, BPF_MAP_TYPE_RINGBUF);
            __uint(max_entries, 1 << 16);
        });
} trace_rings SEC(".maps");

/* By slot, who woke the thread last. The detail is the CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, struct sched_key);
} wakers SEC(".maps");

/* The verifier turns these into a bounds check and an addition. */
static __always_inline void *element(void *array, __u32 index) {
    return bpf_map_lookup_elem(array, &index);
}

/*
 * In a hook, a jump that is taken costs as much as nine instructions. Clang cannot turn a BPF branch around,
 * so it moves rare code out of the way only when the usual case has a block of its own, and that comes first.
 */
static __always_inline bool usually(bool condition) {
    if (__builtin_expect(condition, true)) {
        asm volatile("");
        return true;
    }
    return false;
}

static __always_inline bool rarely(bool condition) {
    return !usually(!condition);
}

static __always_inline __u64 later(__u64 a, __u64 b) {
    return a > b ? a : b;
}

static __always_inline __u64 earlier(__u64 a, __u64 b) {
    return a < b ? a : b;
}
