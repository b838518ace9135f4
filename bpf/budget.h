/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Which slices get their counters read. docs/overhead.md explains the scheme.
 *
 * Nothing is lost over an unread slice: the next read finds its counts, and keeps them for the daemon to
 * share out.
 */
#pragma once

#include "bpf/counters.h"
#include "bpf/region_rows.h"

/* How far reads may run ahead of the budget. A burst is paid off later, and a storm's end shows this soon. */
#define CREDIT_NS 100000000ULL
#define READ_SPACING_MAX_NS 10000000ULL

enum {
    READS_PER_TIMING = 64,
    LONG_SLICE_SPACINGS = 32,
    /* Two reads for each sample, and two ways to earn one. */
    SPACINGS_PER_SAMPLE = 4,
    /* Cheaper reads would afford a row more samples than it needs, which is about 1,200 a second. */
    AMPLE_READ_COST_NS = 2048,
};

/* An interrupt can stretch one timing without limit, so each moves the mean only a little. */
static __always_inline void note_read_cost(struct sched_budget *budget, __u64 ns) {
    __u64 mean = budget->read_cost_ns;

    mean = mean ? (7 * mean + earlier(ns, 2 * mean) + 4) / 8 : ns;
    budget->read_cost_ns = mean;
    budget->spacing_ns = earlier(mean * budget_divisor, READ_SPACING_MAX_NS);
}

OUT_OF_LINE int read_counters(struct sched_cpu *cpu, __u64 slice_ns, bool is_sample) {
    if (!cpu)
        return 0;
    bool timing = budget_divisor && ++cpu->budget.reads % READS_PER_TIMING == 0;
    __u64 start = timing ? bpf_ktime_get_ns() : 0;

    charge_counters(cpu, slice_ns, is_sample);
    if (timing)
        note_read_cost(&cpu->budget, bpf_ktime_get_ns() - start);
    return 0;
}

static __always_inline void add_slice(struct sched_slices *slices, __u64 ns) {
    slices->ns += ns;
    slices->count++;
}

/* At the end of the open row's slice. Unless a switch ends it, all that is unread is read as well. */
static __always_inline void count_slice(struct sched_cpu *cpu, struct sched_work *row, __u64 ns,
                                        bool at_switch) {
    struct sched_budget *budget = &cpu->budget;

    if (counter_count == 0)
        return;
    bool is_short = budget_divisor && ns < LONG_SLICE_SPACINGS * budget->spacing_ns;
    if (usually(is_short && budget->choice == SCHED_SKIP)) {
        add_slice(&row->unread, ns);
        budget->unread_ns += ns | 1; /* never 0 */
        if (at_switch)
            return;
        ns = 0;
    }
    bool is_sample = is_short && budget->choice == SCHED_SAMPLE;
    if (is_sample)
        add_slice(&row->sampled, ns);
    /* A long slice that was not chosen shares its counts with the short ones before it. */
    row->counts_shared |= budget->unread_ns && ns;
    budget->choice = SCHED_READ;
    read_counters(cpu, ns, is_sample);
}

/* A row saves up little while it is away, or its first slices after that would fill the sample. */
static __always_inline void forget_absence(const struct sched_cpu *cpu, struct sched_work *row, __u64 now) {
    if (!row->earning_since_ns)
        row->earning_since_ns = row->present_ns = cpu->boundary_seen;
    if (now > row->present_ns + CREDIT_NS)
        row->earning_since_ns += now - row->present_ns - CREDIT_NS;
    row->present_ns = now;
}

static __always_inline __u64 earning_time(const struct sched_work *row, __u64 now) {
    return usually(now > row->earning_since_ns) ? now - row->earning_since_ns : 0;
}

/* A row earns samples by the time that it runs, and by an equal share of the time that passes. So one that
 * runs seldom is read in full beside a storm. */
static __always_inline bool draw_sample(struct sched_cpu *cpu, struct sched_work *row, __u64 now) {
    __u64 price_ns = (row->sampled.count + row->unread.count) * SPACINGS_PER_SAMPLE * cpu->budget.spacing_ns;

    cpu->budget.random = cpu->budget.random * 1664525 + 1013904223;
    __u64 drawn_ns = (cpu->budget.random >> 16) * price_ns >> 16;
    if (usually(drawn_ns > earning_time(row, now) / AMPLE_READ_COST_NS * cpu->budget.read_cost_ns))
        return false;
    forget_absence(cpu, row, now);
    __u64 share_ns = earning_time(row, now) / active_side(cpu)->used[SCHED_WORK];
    return drawn_ns <= row->sampled.ns + row->unread.ns + share_ns;
}

/* At a switch, for the slice that starts. Choosing before its length is known keeps the sample fair. */
static __always_inline void choose_reading(struct sched_cpu *cpu, struct sched_work *row, __u64 now) {
    struct sched_budget *budget = &cpu->budget;

    if (counter_count == 0 || budget_divisor == 0)
        return;
    __u64 debt_ns = (usually(budget->paid_off_ns > now) ? budget->paid_off_ns - now : 0) + budget->spacing_ns;
    budget->paid_off_ns = now + (usually(debt_ns > 2 * CREDIT_NS) ? 2 * CREDIT_NS : debt_ns);
    bool may_skip = usually(debt_ns > CREDIT_NS) && !(marking && is_region_row(row));
    if (may_skip && usually(!draw_sample(cpu, row, now))) {
        budget->choice = SCHED_SKIP;
        return;
    }
    budget->choice = may_skip ? SCHED_SAMPLE : SCHED_READ;
    if (budget->unread_ns)
        read_counters(cpu, 0, false);
}
