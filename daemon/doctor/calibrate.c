#include "daemon/doctor/calibrate.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>

#include "daemon/doctor/read_cost.h"
#include "daemon/doctor/trial.h"

#define ERROR_TOLERATED 0.01

enum {
    RUNS = 3
};

static const struct subject {
    const char *name;
    struct trial_event event;
    uint64_t (*cause)(void);
} subjects[] = {
    { "instructions", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, true }, cause_instructions },
    { "branches", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, true }, cause_branches },
    { "cycles", { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, true }, cause_cycles },
    { "page-faults", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, true }, cause_page_faults },
    /* A switch happens in the kernel, so in user mode alone it would count 0. */
    { "context-switches", { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, false }, cause_switches },
};

/* NAN stands for what is not known. */
struct run {
    double expected;
    double counted;
    double error;
    bool scaled;
};

struct outcome {
    const char *status;
    struct run run;
    double bpf_read_ns;
    double syscall_read_ns;
    struct reason note;
};

static int compare_runs(const void *left, const void *right) {
    const struct run *a = left;
    const struct run *b = right;
    return isnan(a->error) ? (a->counted > b->counted) - (a->counted < b->counted)
                           : (a->error > b->error) - (a->error < b->error);
}

/* Of the runs in which it got a counter. */
static bool find_median_run(const struct subject *subject, int fd, struct run *ret) {
    struct run runs[RUNS];
    size_t count = 0;

    for (int i = 0; i < RUNS; i++) {
        struct event_reading reading;
        uint64_t caused = 0;
        if (trial_measure(fd, subject->cause, &caused, &reading) < 0 || reading.running_ns == 0)
            continue;
        double expected = caused ? (double)caused : NAN;
        double scale = fmax(1, (double)reading.enabled_ns / (double)reading.running_ns);
        double counted = round((double)reading.value * scale);
        runs[count++] = (struct run){ expected, counted, (counted - expected) / expected, scale > 1 };
    }
    qsort(runs, count, sizeof(*runs), compare_runs);
    if (count > 0)
        *ret = runs[count / 2];
    return count > 0;
}

static void explain_refusal(int error, struct outcome *outcome) {
    outcome->status = error == -EACCES || error == -EPERM ? "denied" : "unsupported";
    if (error == -EACCES || error == -EPERM)
        reason_set(&outcome->note, 0, "run with sudo");
    else if (error == -ENOENT || error == -EOPNOTSUPP || error == -ENODEV)
        reason_set(&outcome->note, 0, "no counter here counts it");
    else
        reason_set(&outcome->note, 0, "%s", strerror(-error));
}

static void judge(struct outcome *outcome) {
    const struct run *run = &outcome->run;

    outcome->status = run->counted == 0 || fabs(run->error) > ERROR_TOLERATED ? "inaccurate" : "ok";
    if (run->scaled)
        reason_set(&outcome->note, 0, "scaled: it took turns with other events");
    else if (isnan(run->expected))
        reason_set(&outcome->note, 0, "no known count to compare with");
    else if (isnan(outcome->bpf_read_ns))
        reason_set(&outcome->note, 0, "BPF cannot read it; see topotop doctor");
}

static struct outcome calibrate(const struct subject *subject, int cpu, struct read_cost_bpf *timer) {
    struct outcome outcome = { .run = { NAN, NAN, NAN, false }, .bpf_read_ns = NAN, .syscall_read_ns = NAN };
    AUTO_CLOSE int fd = trial_open(subject->event, 0, cpu, -1);

    if (fd < 0) {
        explain_refusal(fd, &outcome);
        return outcome;
    }
    if (find_median_run(subject, fd, &outcome.run)) {
        outcome.bpf_read_ns = read_cost_in_bpf(timer, fd);
        outcome.syscall_read_ns = read_cost_by_syscall(fd);
        judge(&outcome);
    } else {
        outcome.status = "not-counted";
        reason_set(&outcome.note, 0, "others hold every counter");
    }
    /* The timer's map keeps the event alive, and it must not hold a counter that the next one needs. */
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    return outcome;
}

static json_t *whole_or_null(double number) {
    return isnan(number) ? json_null() : json_integer(llround(number));
}

int calibrate_run(json_t *records, struct reason *why) {
    CLEANUP(read_timer_freep) struct read_cost_bpf *timer = read_timer_new();
    int cpu = trial_stay_on_cpu();

    for (const struct subject *subject = subjects; subject < subjects + ARRAY_SIZE(subjects); subject++) {
        struct outcome outcome = calibrate(subject, cpu, timer);
        json_t *record = json_pack(
            "{ss si ss so so so so so so}", "event", subject->name, "cpu", cpu, "status", outcome.status,
            "expected", whole_or_null(outcome.run.expected), "counted", whole_or_null(outcome.run.counted),
            "error", isnan(outcome.run.error) ? json_null() : json_real(outcome.run.error), "bpf_read_ns",
            whole_or_null(outcome.bpf_read_ns), "syscall_read_ns", whole_or_null(outcome.syscall_read_ns),
            "note", record_text(outcome.note.text));
        if (json_array_append_new(records, record) < 0)
            return reason_set(why, -ENOMEM, "out of memory");
    }
    return 0;
}
