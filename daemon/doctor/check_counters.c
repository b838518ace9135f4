/* Whether perf events open, whether there is a PMU that counts, and how much of it is free. */
#include <errno.h>
#include <string.h>

#include "daemon/doctor/capacity.h"
#include "daemon/doctor/checks.h"
#include "daemon/doctor/trial.h"
#include "lib/base/cleanup.h"
#include "lib/base/file.h"

static bool check_access(struct findings *findings, int cpu) {
    struct trial_event clock = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK };
    AUTO_CLOSE int fd = trial_open(clock, -1, cpu, -1);
    const char *remedy =
        "run with sudo, or grant CAP_PERFMON; in a container, allow perf_event_open in seccomp";
    char paranoid[16];

    if (file_read(paranoid, sizeof(paranoid), "/proc/sys/kernel/perf_event_paranoid") < 0)
        stpcpy(paranoid, "unreadable");
    if (fd >= 0) {
        findings_add(findings, "perf-events", CHECK_OK, NULL,
                     "they open for whole CPUs; kernel.perf_event_paranoid is %s", paranoid);
        return true;
    }
    if (fd == -ENOSYS)
        remedy = "use a kernel with CONFIG_PERF_EVENTS; in a container, allow perf_event_open in seccomp";
    else if (strtol(paranoid, NULL, 10) > 2)
        remedy = "run with sudo, grant CAP_SYS_ADMIN, or grant CAP_PERFMON and set "
                 "kernel.perf_event_paranoid=2";
    findings_add(findings, "perf-events", CHECK_FAILED, remedy,
                 "they do not open for whole CPUs (%s); kernel.perf_event_paranoid is %s", strerror(-fd),
                 paranoid);
    return false;
}

static void name_core_pmus(char *out, size_t size) {
    CLEANUP(pmus_release) struct table pmus = ARRAY_OF(struct pmu);
    size_t used = 0;

    *out = '\0';
    (void)pmus_load("/sys", &pmus);
    TABLE_FOREACH(const struct pmu, pmu, &pmus)
        if (pmu->kind == PMU_CORE && used < size)
            used += (size_t)snprintf(out + used, size - used, "%s%s", used ? ", " : "", pmu->name);
}

/* It counts its own thread in user mode, which takes the fewest privileges. Returns whether there is a PMU.
 */
static bool check_pmu(struct findings *findings, int cpu) {
    static const char enable_pmu[] =
        "in a virtual machine, turn on its virtual PMU (QEMU: -cpu host,pmu=on), or "
        "choose an instance type that has one";
    struct trial_event event = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, .user_only = true };
    AUTO_CLOSE int fd = trial_open(event, 0, cpu, -1);
    struct event_reading reading = { 0 };
    uint64_t caused = 0;
    char names[256];

    name_core_pmus(names, sizeof(names));
    const char *name = *names ? names : "the PMU";
    int r = fd < 0 ? fd : trial_measure(fd, cause_instructions, &caused, &reading);
    if (r < 0 && !*names)
        findings_add(findings, "pmu", CHECK_FAILED, enable_pmu,
                     "no hardware counters, so no cycles, instructions or cache misses; times, waits and "
                     "software events do not need them");
    else if (r == -EACCES || r == -EPERM)
        findings_add(findings, "pmu", CHECK_UNKNOWN, NULL, "%s is present, but perf events are denied", name);
    else if (r < 0)
        findings_add(findings, "pmu", CHECK_FAILED, enable_pmu, "%s refuses to count instructions: %s", name,
                     strerror(-r));
    else if (reading.running_ns == 0)
        findings_add(findings, "pmu", CHECK_UNKNOWN, NULL, "%s is present, but no counter came free", name);
    else if ((double)reading.value * (double)reading.enabled_ns <
             (double)caused * (double)reading.running_ns / 2)
        findings_add(findings, "pmu", CHECK_FAILED, enable_pmu,
                     "%s opens events, but counted %llu of %llu instructions", name,
                     (unsigned long long)reading.value, (unsigned long long)caused);
    else
        findings_add(findings, "pmu", CHECK_OK, NULL, "%s counts instructions", name);
    return r >= 0 || *names;
}

static void check_capacity(struct findings *findings) {
    struct cpulist cpus;
    struct capacity capacity;
    struct reason free_counters;

    int r = trial_cpus(&cpus);
    if (r >= 0)
        r = capacity_measure(&cpus, &capacity);
    if (r < 0) {
        findings_add(findings, "counters", CHECK_UNKNOWN, NULL, "cannot try them: %s", strerror(-r));
        return;
    }
    if (capacity.fewest == capacity.most)
        reason_set(&free_counters, 0, "%u free on each CPU", capacity.most);
    else
        reason_set(&free_counters, 0, "%u free on CPU %u, and up to %u on others", capacity.fewest,
                   capacity.fewest_on, capacity.most);

    enum check_status status = capacity.most == 0 ? CHECK_FAILED : CHECK_LIMITED;
    if (capacity.most_held > 0)
        findings_add(findings, "counters", status,
                     "end the programs that pin counters, such as another monitor or the NMI watchdog",
                     "%s; others hold %u, so events are scaled sooner, or not counted", free_counters.text,
                     capacity.most_held);
    else
        findings_add(findings, "counters", capacity.fewest > 0 ? CHECK_OK : status, NULL,
                     "%s; more events than that take turns, and are scaled", free_counters.text);
}

static void check_watchdog(struct findings *findings, bool has_pmu) {
    char setting[16];

    if (file_read(setting, sizeof(setting), "/proc/sys/kernel/nmi_watchdog") < 0 || strcmp(setting, "0") == 0)
        findings_add(findings, "nmi-watchdog", CHECK_OK, NULL, "off");
    else if (!has_pmu)
        findings_add(findings, "nmi-watchdog", CHECK_OK, NULL, "on, with no counter to take");
    else
        findings_add(findings, "nmi-watchdog", CHECK_LIMITED,
                     "if you need that counter more than the detection of hard lockups: sysctl "
                     "kernel.nmi_watchdog=0",
                     "on; it usually holds one counter on each CPU");
}

void check_counters(struct findings *findings) {
    int cpu = trial_stay_on_cpu();
    bool may_open = check_access(findings, cpu);
    bool has_pmu = check_pmu(findings, cpu);

    if (has_pmu && may_open)
        check_capacity(findings);
    else
        findings_add(findings, "counters", CHECK_UNKNOWN, NULL, "cannot be tried without %s",
                     has_pmu ? "perf events" : "a PMU");
    check_watchdog(findings, has_pmu);
}
