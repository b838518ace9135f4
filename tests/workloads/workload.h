/* Loads with known answers, for testing topotop against the kernel's own books. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

/* A mode gets its arguments, already counted and ended by NULL. It returns 0 or a negative errno. */
int mode_spin(char **args);
int mode_burn(char **args);
int mode_sleep(char **args);
int mode_touch(char **args);
int mode_phases(char **args);
int mode_split(char **args);
int mode_hop(char **args);
int mode_team(char **args);
int mode_roam(char **args);
int mode_sweep(char **args);
int mode_refault(char **args);
int mode_exec(char **args);
int mode_thread_exec(char **args);
int mode_threads(char **args);
int mode_forks(char **args);
int mode_detach(char **args);
int mode_ping_pong(char **args);
int mode_volley(char **args);
int mode_sleepers(char **args);
int mode_call(char **args);
int mode_alarms(char **args);
int mode_cgroups(char **args);
int mode_instructions(char **args);
int mode_pin_pmu(char **args);
int mode_iterate(char **args);
int mode_mark(char **args);

int parse_seconds(const char *text, double *ret);
int parse_count(const char *text, unsigned *ret);
int pin_to_cpu(unsigned cpu);
double clock_seconds(clockid_t clock);

/* Stays runnable until the clock has advanced by that much. */
void spin_for(clockid_t clock, double seconds);

/* Prints what the kernel has booked to the calling thread since its birth, as one line of JSON. */
int report_truth(const char *role);

/* Waits for a child. Returns -ECHILD unless it exited with status 0. */
int reap(pid_t child);
