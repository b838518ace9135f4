#include "daemon/events/pmu.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <string.h>

#include "lib/base/cleanup.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define UNCORE_PREFIX "uncore_"

static int list_directory(const char *parent, const char *directory, glob_t *ret) {
    char pattern[PATH_MAX];

    (void)snprintf(pattern, sizeof(pattern), "%s/%s/*", parent, directory);
    return glob(pattern, 0, NULL, ret) == GLOB_NOSPACE ? -ENOMEM : 0;
}

static bool has_file(const struct pmu *pmu, const char *name) {
    char path[PATH_MAX];

    (void)snprintf(path, sizeof(path), "%s/%s", pmu->path, name);
    return access(path, F_OK) == 0;
}

static int add_pmu(struct table *pmus, const char *path) {
    char text[32];
    uint64_t type = 0;

    if (file_read(text, sizeof(text), "%s/type", path) < 0 || text_to_u64(text, UINT32_MAX, &type) < 0)
        return 0;
    struct pmu *pmu = table_append(pmus, 1);
    if (!pmu)
        return -ENOMEM;
    pmu->path = strdup(path);
    if (!pmu->path)
        return -ENOMEM;
    (void)snprintf(pmu->name, sizeof(pmu->name), "%s", basename(path));
    pmu->type = (uint32_t)type;
    if (strcmp(pmu->name, "cpu") == 0 || has_file(pmu, "cpus"))
        pmu->kind = PMU_CORE;
    else
        pmu->kind = has_file(pmu, "cpumask") ? PMU_SHARED : PMU_OTHER;
    return 0;
}

int pmus_load(const char *sysfs, struct table *pmus) {
    CLEANUP(globfree) glob_t found = { 0 };

    *pmus = ARRAY_OF(struct pmu);
    int r = list_directory(sysfs, "bus/event_source/devices", &found);
    for (size_t i = 0; r >= 0 && i < found.gl_pathc; i++)
        r = add_pmu(pmus, found.gl_pathv[i]);
    return r;
}

void pmus_release(struct table *pmus) {
    TABLE_FOREACH(struct pmu, pmu, pmus)
        free(pmu->path);
    table_release(pmus);
}

size_t pmus_count(const struct table *pmus, enum pmu_kind kind) {
    size_t count = 0;
    TABLE_FOREACH(const struct pmu, pmu, pmus)
        count += pmu->kind == kind;
    return count;
}

int pmu_read_cpus(const struct pmu *pmu, struct cpulist *ret) {
    char path[PATH_MAX];

    *ret = (struct cpulist){ 0 };
    (void)snprintf(path, sizeof(path), "%s/%s", pmu->path, pmu->kind == PMU_SHARED ? "cpumask" : "cpus");
    return cpulist_read(ret, path);
}

bool pmu_has_cpu(const struct pmu *pmu, unsigned cpu) {
    struct cpulist cpus;
    int r = pmu_read_cpus(pmu, &cpus);
    return r == -ENOENT || (r >= 0 && cpulist_has(&cpus, cpu));
}

size_t pmu_family_length(const struct pmu *pmu) {
    const char *suffix = strrchr(pmu->name, '_');
    uint64_t number = 0;

    return suffix && text_to_u64(suffix + 1, UINT64_MAX, &number) >= 0 ? (size_t)(suffix - pmu->name)
                                                                       : strlen(pmu->name);
}

bool pmu_same_family(const struct pmu *a, const struct pmu *b) {
    size_t length = pmu_family_length(a);
    return length == pmu_family_length(b) && strncmp(a->name, b->name, length) == 0;
}

static bool matches(const char *pattern, const char *name) {
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
           (text_starts_with(name, UNCORE_PREFIX) &&
            fnmatch(pattern, name + strlen(UNCORE_PREFIX), FNM_CASEFOLD) == 0);
}

bool pmu_is_called(const struct pmu *pmu, const char *name) {
    char family[sizeof(pmu->name)];

    (void)snprintf(family, sizeof(family), "%.*s", (int)pmu_family_length(pmu), pmu->name);
    return matches(name, pmu->name) || matches(name, family) ||
           (pmu->kind == PMU_CORE && strcasecmp(name, "cpu") == 0);
}

int pmu_visit_events(const struct pmu *pmu, int (*visit)(const struct pmu *, const char *name, void *context),
                     void *context) {
    CLEANUP(globfree) glob_t found = { 0 };

    int r = list_directory(pmu->path, "events", &found);
    for (size_t i = 0; r >= 0 && i < found.gl_pathc; i++) {
        const char *name = basename(found.gl_pathv[i]);
        /* NAME.scale, NAME.unit and the like describe NAME. */
        if (!strchr(name, '.'))
            r = visit(pmu, name, context);
    }
    return r;
}
