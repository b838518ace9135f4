/* The checks of the surroundings, and the order of them all. */
#include "daemon/doctor/checks.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "daemon/collect/cgroups.h"
#include "daemon/collect/isolation.h"
#include "lib/base/cgroupfs.h"

/* The kernel gives its initial namespaces fixed inode numbers. */
#define HOST_CGROUP_NAMESPACE 0xeffffffbU
#define HOST_PID_NAMESPACE 0xeffffffcU
#define HOST_USER_NAMESPACE 0xeffffffdU

DEFINE_CLEANUP(struct cgroups *, cgroups_free)

static bool in_other_namespace(const char *path, ino_t hosts) {
    struct stat namespace;
    return stat(path, &namespace) == 0 && namespace.st_ino != hosts;
}

static void check_kernel(struct findings *findings) {
    struct utsname system = { 0 };

    (void)uname(&system);
    findings_add(findings, "kernel", CHECK_OK, NULL, "Linux %s on %s", system.release, system.machine);
}

static bool capable(unsigned capability) {
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

    return syscall(SYS_capget, &header, sets) == 0 &&
           sets[CAP_TO_INDEX(capability)].effective >> capability % 32 & 1;
}

static void check_privileges(struct findings *findings) {
    if (in_other_namespace("/proc/self/ns/user", HOST_USER_NAMESPACE))
        findings_add(findings, "privileges", CHECK_FAILED,
                     "run on the host, or in a container that shares its user namespace",
                     "uid %u in a user namespace, whose capabilities do not count for BPF", geteuid());
    else if (capable(CAP_SYS_ADMIN))
        findings_add(findings, "privileges", CHECK_OK, NULL, "uid %u with CAP_SYS_ADMIN", geteuid());
    else if (capable(CAP_BPF) && capable(CAP_PERFMON))
        findings_add(findings, "privileges", CHECK_OK, NULL, "uid %u with CAP_BPF and CAP_PERFMON",
                     geteuid());
    else
        findings_add(findings, "privileges", CHECK_FAILED,
                     geteuid() == 0 ? "grant CAP_BPF and CAP_PERFMON, or CAP_SYS_ADMIN"
                                    : "run with sudo, or use a topotopd that runs as root",
                     "uid %u without %s", geteuid(),
                     capable(CAP_BPF)       ? "CAP_PERFMON"
                     : capable(CAP_PERFMON) ? "CAP_BPF"
                                            : "CAP_BPF and CAP_PERFMON");
}

static void check_cgroups(struct findings *findings) {
    CLEANUP(cgroups_freep) struct cgroups *cgroups = NULL;
    char mount_point[PATH_MAX];

    if (cgroups_new(&cgroups) < 0)
        findings->out_of_memory = true;
    else if (cgroupfs_mount_point(mount_point) < 0)
        findings_add(findings, "cgroups", CHECK_FAILED,
                     "mount cgroup2, or boot with systemd.unified_cgroup_hierarchy=1",
                     "cgroup v2 is not mounted, so cgroups have no names");
    else if (*cgroups_why_no_throttling(cgroups))
        findings_add(findings, "cgroups", CHECK_LIMITED, "boot with systemd.unified_cgroup_hierarchy=1",
                     "v2 at %s; no throttled_s, since %s", mount_point, cgroups_why_no_throttling(cgroups));
    else
        findings_add(findings, "cgroups", CHECK_OK, NULL, "v2 at %s, with the cpu controller", mount_point);
}

static void check_namespaces(struct findings *findings) {
    bool pids = in_other_namespace("/proc/self/ns/pid", HOST_PID_NAMESPACE);
    bool cgroups = in_other_namespace("/proc/self/ns/cgroup", HOST_CGROUP_NAMESPACE);

    if (!pids && !cgroups) {
        findings_add(findings, "namespaces", CHECK_OK, NULL, "the host's pid and cgroup namespaces");
        return;
    }
    findings_add(findings, "namespaces", CHECK_LIMITED,
                 "share the host's namespaces, as with docker run --pid=host --cgroupns=host", "%s%s%s",
                 pids ? "in a pid namespace: BPF reports the host's pids, not those seen here" : "",
                 pids && cgroups ? "; " : "",
                 cgroups ? "in a cgroup namespace: cgroups outside it may have no names" : "");
}

static void check_isolation(struct findings *findings) {
    struct isolation isolation;
    unsigned count = 0;

    isolation_init(&isolation, &(struct settings){ 0 });
    struct cpulist isolated = isolation_cpus(&isolation);
    CPULIST_FOREACH(cpu, &isolated)
        count++;
    if (count == 0)
        findings_add(findings, "isolated-cpus", CHECK_OK, NULL, "none");
    else
        findings_add(
            findings, "isolated-cpus", CHECK_LIMITED,
            "to interrupt them all the same: topotopd --undisturbed none",
            "%u, the first being CPU %u; they get no interrupts, so their times are estimated and their "
            "counters stale",
            count, cpulist_next(&isolated, 0));
}

int checks_run(json_t *records, struct reason *why) {
    static void (*const checks[])(struct findings *) = {
        check_kernel,  check_privileges, check_bpf,       check_counters,
        check_cgroups, check_namespaces, check_isolation,
    };
    struct findings findings = { .records = records };

    for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
        checks[i](&findings);
    return findings.out_of_memory ? reason_set(why, -ENOMEM, "out of memory") : 0;
}
