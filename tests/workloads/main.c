#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "tests/workloads/workload.h"

struct mode {
    const char *name;
    int min_args;
    int (*run)(char **args);
    const char *usage;
    const char *help;
};

static const struct mode modes[] = {
    { "spin", 1, mode_spin, "SECONDS", "stay runnable for that much wall time" },
    { "burn", 1, mode_burn, "SECONDS", "use that much CPU time" },
    { "sleep", 3, mode_sleep, "COUNT RUN SLEEP", "spin and sleep in turn" },
    { "touch", 1, mode_touch, "PAGES", "take one page fault per page" },
    { "phases", 2, mode_phases, "SECONDS KIND...", "compute, fault, switch or rest, that long each" },
    { "split", 1, mode_split, "SECONDS", "burn 75% of that in one function and 25% in another" },
    { "hop", 3, mode_hop, "COUNT CPU CPU", "move to these CPUs in turn" },
    { "team", 4, mode_team, "SECONDS COUNT RUN SLEEP", "threads that burn and sleep; CPUs may follow" },
    { "roam", 4, mode_roam, "SECONDS RUN CPU CPU...", "spin on these CPUs in turn" },
    { "sweep", 2, mode_sweep, "SECONDS PAGES", "write to the pages again and again" },
    { "refault", 2, mode_refault, "SECONDS PAGES", "the same, but give them back each time" },
    { "exec", 2, mode_exec, "SECONDS PROGRAM...", "burn, then exec" },
    { "thread-exec", 2, mode_thread_exec, "SECONDS PROGRAM...", "the same in a second thread" },
    { "threads", 2, mode_threads, "COUNT SECONDS", "burn in one new thread after another" },
    { "forks", 2, mode_forks, "COUNT PROGRAM...", "run the program again and again" },
    { "detach", 1, mode_detach, "SECONDS", "burn in the orphan of a double fork" },
    { "ping-pong", 1, mode_ping_pong, "SECONDS", "pass a byte between two processes" },
    { "volley", 3, mode_volley, "SECONDS FAULTS FAULTS [uneven]",
      "the same, with that many faults in each one's turn, or in the mean" },
    { "sleepers", 2, mode_sleepers, "SECONDS COUNT", "threads that never wake" },
    { "call", 2, mode_call, "COUNT CPU", "wake a listener on that CPU through a pipe" },
    { "alarms", 3, mode_alarms, "COUNT CPU CPU", "set a timer on one CPU, sleep on the other" },
    { "cgroups", 3, mode_cgroups, "PREFIX COUNT SECONDS", "make cgroup PREFIXn, burn in it, remove it" },
    { "instructions", 1, mode_instructions, "MILLIONS", "retire that many instructions in a loop" },
    { "pin-pmu", 2, mode_pin_pmu, "COUNT PROGRAM...", "hold that many of this CPU's counters, and exec" },
    { "iterate", 2, mode_iterate, "SECONDS KINDS",
      "a region per letter: n plain, d double, i intruder, s sleep" },
    { "mark", 1, mode_mark, "STEP...", "+NAME, -NAME, bSECONDS, sSECONDS, floods fN and nN, [ a thread ]" },
};
#define N_MODES (sizeof modes / sizeof modes[0])

static int usage(void) {
    fputs("Usage: workload [--cpu N] [--gate] MODE ARGUMENT...\n"
          "Prints the kernel's figures for each thread that worked, as lines of JSON.\n"
          "  --cpu N  run on that CPU only\n"
          "  --gate   stop (SIGSTOP) before and after the work\n\n",
          stderr);
    for (size_t i = 0; i < N_MODES; i++)
        fprintf(stderr, "  %-12s %-23s %s\n", modes[i].name, modes[i].usage, modes[i].help);
    return 2;
}

static const struct mode *find_mode(int n_words, char **words) {
    for (size_t i = 0; i < N_MODES; i++)
        if (n_words > modes[i].min_args && strcmp(words[0], modes[i].name) == 0)
            return &modes[i];
    return NULL;
}

static int pass_gate(bool gated) {
    return gated && raise(SIGSTOP) != 0 ? -errno : 0;
}

static int run(const struct mode *mode, char **args, const char *cpu_text, bool gated) {
    /* A test run that is killed must not leave spinners behind. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0)
        return -errno;

    int r = 0;
    if (cpu_text) {
        unsigned cpu = 0;
        r = parse_count(cpu_text, &cpu) < 0 ? -EINVAL : pin_to_cpu(cpu);
    }
    if (r == 0)
        r = pass_gate(gated);
    if (r == 0)
        r = mode->run(args);
    if (r == 0)
        r = report_truth("main");
    return r < 0 ? r : pass_gate(gated);
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        { "cpu", required_argument, NULL, 'c' },
        { "gate", no_argument, NULL, 'g' },
        { 0 },
    };
    const char *cpu_text = NULL;
    bool gated = false;
    for (int option; (option = getopt_long(argc, argv, "+", options, NULL)) >= 0;) {
        if (option == 'c')
            cpu_text = optarg;
        else if (option == 'g')
            gated = true;
        else
            return usage();
    }
    const struct mode *mode = find_mode(argc - optind, argv + optind);
    if (!mode)
        return usage();

    int r = run(mode, argv + optind + 1, cpu_text, gated);
    if (r < 0)
        fprintf(stderr, "workload %s: %s\n", mode->name, strerror(-r));
    return r < 0;
}
