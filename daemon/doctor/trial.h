/* Counters opened only to see how they behave, and code that makes them count a known amount. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "daemon/events/event.h"

struct trial_event {
    uint32_t type;
    uint64_t config;
    bool user_only;
};

/* A descriptor, or a negative errno. A leader is never pinned, and starts disabled. */
int trial_open(struct trial_event event, pid_t pid, int cpu, int leader);
int trial_enable(int leader);

/* The online CPUs, less those that topotopd leaves undisturbed. It also moves this thread off those. */
int trial_cpus(struct cpulist *ret);

/* Binds this thread to the CPU that it is on, and returns that. On a hybrid CPU this settles the PMU. */
int trial_stay_on_cpu(void);

/* Each returns how many of its events it caused, or 0 when that is not known. */
uint64_t cause_instructions(void);
uint64_t cause_branches(void);
uint64_t cause_cycles(void);
uint64_t cause_page_faults(void);
uint64_t cause_switches(void);

/* Runs `cause` between two readings, and gives their difference. */
int trial_measure(int fd, uint64_t (*cause)(void), uint64_t *ret_caused, struct event_reading *ret);
