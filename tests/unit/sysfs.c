#include "tests/unit/sysfs.h"

#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

/* Each is "PATH TEXT". */
#define X86_FORMATS(pmu)                                                                                     \
    pmu "/format/event config:0-7,32-35", pmu "/format/umask config:8-15", pmu "/format/edge config:18",     \
        pmu "/format/ldlat config1:0-15"
#define IN_MIB(event, terms) event " " terms, event ".scale 6.103515625e-5", event ".unit MiB"
#define MEMORY_CONTROLLER(pmu, type)                                                                         \
    pmu "/type " type, pmu "/cpumask 0,8", X86_FORMATS(pmu),                                                 \
        IN_MIB(pmu "/events/cas_count_read", "event=0x04,umask=0x03"),                                       \
        IN_MIB(pmu "/events/cas_count_write", "event=0x04,umask=0x0c")
#define ARM_CORE(pmu, type, cpus)                                                                            \
    pmu "/type " type, pmu "/cpus " cpus, pmu "/format/event config:0-15",                                   \
        pmu "/events/l2d_cache_refill event=0x0017", pmu "/events/l3d_cache event=0x002b"

static const char *const server[] = {
    "cpu/type 4",
    X86_FORMATS("cpu"),
    "cpu/events/mem-loads event=0xcd,umask=0x1,ldlat=3",
    "cpu/events/by-mask event=0x10,umask=?",
    MEMORY_CONTROLLER("uncore_imc_0", "20"),
    MEMORY_CONTROLLER("uncore_imc_1", "21"),
    "uncore_imc_free_running_0/type 22",
    "uncore_imc_free_running_0/cpumask 0,8",
    X86_FORMATS("uncore_imc_free_running_0"),
    "power/type 30",
    "power/cpumask 0,8",
    "power/format/event config:0-7",
    "power/events/energy-pkg event=0x02",
    "power/events/energy-pkg.scale 2.3283064365386962890625e-10",
    "power/events/energy-pkg.unit Joules",
    "msr/type 11",
    "msr/format/event config:0-63",
    "msr/events/tsc event=0x00",
    NULL,
};

static const char *const hybrid[] = {
    "cpu_core/type 4",
    "cpu_core/cpus 0-11",
    X86_FORMATS("cpu_core"),
    "cpu_core/events/mem-stores event=0xcd,umask=0x2",
    "cpu_core/events/slots event=0x00,umask=0x4",
    "cpu_atom/type 10",
    "cpu_atom/cpus 12-19",
    X86_FORMATS("cpu_atom"),
    "cpu_atom/events/mem-stores event=0xd0,umask=0x6",
    NULL,
};

static const char *const big_little[] = {
    ARM_CORE("armv8_cortex_a55", "8", "0-3"),
    ARM_CORE("armv8_cortex_a76", "9", "4-7"),
    "arm_dsu_0/type 12",
    "arm_dsu_0/cpumask 0",
    "arm_dsu_0/format/event config:0-31",
    "arm_dsu_0/events/l3d_cache event=0x2b",
    NULL,
};

void sysfs_write(const struct sysfs *sysfs, const char *path, const char *text) {
    AUTO_FREE char *whole = NULL;

    assert_true(asprintf(&whole, "%s/bus/event_source/devices/%s", sysfs->root, path) > 0);
    for (char *slash = whole + strlen(sysfs->root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)mkdir(whole, 0700);
        *slash = '/';
    }
    AUTO_FCLOSE FILE *file = fopen(whole, "we");
    assert_non_null(file);
    assert_true(fprintf(file, "%s\n", text) > 0);
}

struct sysfs *sysfs_new(enum sysfs_machine machine) {
    static const char *const *const machines[] = { server, hybrid, big_little };
    struct sysfs *sysfs = calloc(1, sizeof(*sysfs));

    assert_non_null(sysfs);
    stpcpy(sysfs->root, "/tmp/topotop-sysfs-XXXXXX");
    assert_non_null(mkdtemp(sysfs->root));
    for (const char *const *file = machines[machine]; *file; file++) {
        AUTO_FREE char *path = strndup(*file, strcspn(*file, " "));
        sysfs_write(sysfs, path, strchr(*file, ' ') + 1);
    }
    sysfs_write(sysfs, "../../../kernel/tracing/events/sched/sched_switch/id", "316");
    return sysfs;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

void sysfs_free(struct sysfs *sysfs) {
    event_list_release(&sysfs->list);
    (void)nftw(sysfs->root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(sysfs);
}

int sysfs_load(struct sysfs *sysfs, const char *config, const char *request, const struct cpulist *online) {
    CLEANUP(settings_release) struct settings settings = { .events = names_empty() };
    uint64_t id = 0;

    event_list_release(&sysfs->list);
    assert_int_equal(config_new(&settings.config, &sysfs->why), 0);
    assert_int_equal(config_read_text(settings.config, "my.conf", config, strlen(config), &sysfs->why), 0);
    assert_true(names_add(&settings.events, request, &id) >= 0);
    return event_list_init(&sysfs->list, &settings, sysfs->root, online, &sysfs->why);
}

const struct event *sysfs_event(const struct sysfs *sysfs, const char *name) {
    TABLE_FOREACH(const struct event, event, &sysfs->list.events)
        if (strcmp(event->name, name) == 0)
            return event;
    return NULL;
}

const struct event *sysfs_resolve(struct sysfs *sysfs, const char *name) {
    if (sysfs_load(sysfs, "", name, NULL) < 0)
        fail_msg("%s: %s", name, sysfs->why.text);
    return sysfs_event(sysfs, name);
}
