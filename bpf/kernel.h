/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The few kernel fields that the programs read. libbpf finds their real offsets at load time. */
#pragma once

#include <linux/types.h>

#define TASK_RUNNING 0
#define TASK_DEAD 0x80
#define SOFTIRQ_OFFSET 0x100 /* in the preempt count, while a soft interrupt is served */
#define CSD_FLAG_TYPE_MASK 0xf0
#define CSD_TYPE_TTWU 0x30 /* a wakeup, among the calls that CPUs queue for each other */
#define IDLE_STATE_EXIT 0xffffffffU

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
    __u64 id;
    const char *name;
};

struct cgroup_root {
    int hierarchy_id;
};

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
    struct cgroup_root *root;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

typedef struct {
    __u32 val;
} kuid_t;

struct cred {
    kuid_t euid;
};

struct thread_info {
    __u32 cpu;
};

/* With CONFIG_SCHED_INFO. The times are on the run queue's clock. */
struct sched_info {
    __u64 run_delay;
    __u64 last_arrival;
    __u64 last_queued;
};

struct rq {
    __u64 nr_switches;
    __u64 clock;
};

struct cfs_rq {
    struct rq *rq;
};

struct sched_entity {
    __u64 sum_exec_runtime;
    struct cfs_rq *cfs_rq; /* with CONFIG_FAIR_GROUP_SCHED */
};

struct mm_struct {
    unsigned long env_start;
    unsigned long env_end;
};

struct uprobe_task {
    unsigned int depth;
};

struct pt_regs___x86 {
    unsigned long di;
    unsigned long si;
    unsigned long orig_ax;
};

struct pt_regs___arm64 {
    __u64 regs[31];
    __u64 orig_x0;
};

struct __call_single_node {
    unsigned int u_flags;
};

struct task_struct {
    struct __call_single_node wake_entry;
    struct sched_entity se;
    struct sched_info sched_info;
    struct thread_info thread_info;
    unsigned int __state;
    void *stack;
    int nr_cpus_allowed;
    int pid;
    int tgid;
    unsigned long nvcsw;
    unsigned long nivcsw;
    __u64 start_time;
    __u64 self_exec_id;
    struct task_struct *group_leader;
    const struct cred *real_cred;
    struct css_set *cgroups;
    struct mm_struct *mm;
    struct uprobe_task *utask; /* with CONFIG_UPROBES */
    char comm[16];
};

/* Before Linux 5.16. */
struct task_struct___with_cpu {
    unsigned int cpu;
};

struct thread_info___arm64 {
    struct {
        __u32 count;
    } preempt;
};

struct bpf_iter__task {
    struct task_struct *task;
};

#pragma clang attribute pop
