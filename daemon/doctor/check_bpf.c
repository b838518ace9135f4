/* Whether the scheduler programs load and run, and what stands in their way. */
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sched.h>
#include <string.h>

#include "daemon/collect/programs.h"
#include "daemon/doctor/checks.h"
#include "lib/base/file.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"

enum {
    TRIAL_TABLE_SIZE = 256
};

static void check_types(struct findings *findings) {
    struct btf *types = btf__parse_raw(KERNEL_TYPES);

    if (types)
        findings_add(findings, "btf", CHECK_OK, NULL, "the kernel describes its types");
    else
        findings_add(findings, "btf", CHECK_FAILED, "use a kernel with CONFIG_DEBUG_INFO_BTF, and mount /sys",
                     "cannot read " KERNEL_TYPES ": %s", strerror(errno));
    btf__free(types);
}

static void check_lockdown(struct findings *findings, bool programs_run) {
    char modes[128] = "";

    int r = file_read(modes, sizeof(modes), "/sys/kernel/security/lockdown");
    if (r < 0 && programs_run)
        findings_add(findings, "lockdown", CHECK_OK, NULL, "not in the way");
    else if (r < 0)
        findings_add(findings, "lockdown", CHECK_UNKNOWN, NULL,
                     "cannot read /sys/kernel/security/lockdown: %s", strerror(-r));
    else if (strstr(modes, "[confidentiality]"))
        findings_add(findings, "lockdown", CHECK_FAILED, "boot with lockdown=integrity",
                     "confidentiality mode, which forbids BPF to read the kernel's memory");
    else
        findings_add(findings, "lockdown", CHECK_OK, NULL, "%s",
                     strstr(modes, "[integrity]") ? "integrity mode, which allows tracing" : "off");
}

/* The flush stays on this CPU, so that no other is interrupted. */
static int try_programs(bool *ret_timed_reads, struct reason *why) {
    CLEANUP(programs_freep) struct programs *programs = NULL;
    int cpu_limit = libbpf_num_possible_cpus();

    if (cpu_limit <= 0)
        return reason_set(why, -EIO, "cannot count the CPUs; mount /sys");
    struct program_sizes sizes = {
        .cpu_limit = (unsigned)cpu_limit,
        .rows = TRIAL_TABLE_SIZE,
        .threads = TRIAL_TABLE_SIZE,
        .counter_count = 1,
        .timed_counters = 1,
    };
    int r = programs_new(&sizes, &programs, why);
    if (r >= 0)
        r = programs_attach(programs, why);
    if (r < 0)
        return r;
    r = programs_flush(programs, (unsigned)sched_getcpu());
    if (r < 0)
        return reason_set(why, r, "the programs load but do not run (%s); use a kernel with CONFIG_NET",
                          strerror(-r));
    *ret_timed_reads = programs->sizes.timed_counters != 0;
    return 0;
}

void check_bpf(struct findings *findings) {
    struct reason why = { "" };
    bool timed_reads = false;

    int r = try_programs(&timed_reads, &why);
    check_types(findings);
    check_lockdown(findings, r >= 0);
    if (r < 0) {
        findings_add(findings, "bpf", CHECK_FAILED, why.text,
                     "the scheduler programs do not run, so a private daemon estimates from /proc, without "
                     "culprits, counters or short-lived tasks");
        findings_add(findings, "counter-reads", CHECK_UNKNOWN, NULL, "cannot be tried without BPF");
        return;
    }
    findings_add(findings, "bpf", CHECK_OK, NULL, "the scheduler programs load, attach and run");
    if (timed_reads)
        findings_add(findings, "counter-reads", CHECK_OK, NULL,
                     "BPF reads each counter with its running time");
    else
        findings_add(findings, "counter-reads", CHECK_LIMITED, NULL,
                     "the kernel refuses bpf_perf_event_read_value(); the older helper takes its place, and "
                     "needs more reads at each switch");
}
