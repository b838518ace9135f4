/* Each CPU's interrupt and steal time, from /proc/stat. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "daemon/sources/builtin/builtin.h"
#include "lib/base/cpulist.h"
#include "lib/base/text.h"

/* USER_HZ is 100 on x86-64 and arm64. */
#define TICK_S 0.01
#define SECONDS(name, description)                                                                           \
    { name, "pu", "s", description, TOPOTOP_COUNTER, TOPOTOP_SUM, TICK_S }

/* In the order of their columns, which follow the CPU's number, user, nice, system, idle and iowait. */
static const struct topotop_metric metrics[] = {
    SECONDS("irq_s", "Time in hardware interrupts"),
    SECONDS("softirq_s", "Time in software interrupts"),
    SECONDS("steal_s", "Time that the hypervisor gave to others while this CPU had work"),
};
enum {
    FIRST_COLUMN = 6,
    COLUMN_COUNT = FIRST_COLUMN + ARRAY_SIZE(metrics)
};

static int describe(struct topotop_host *host) {
    return builtin_declare(host, metrics, ARRAY_SIZE(metrics));
}

/* The state is the objects by CPU number. */
static int open_source(struct topotop_host *host, void **state) {
    const struct topotop_object **cpus = calloc(CPUS_MAX, sizeof(void *));
    if (!cpus)
        return host->fail(host, NULL, "out of memory");
    OBJECT_FOREACH(cpu, host, 0)
        cpus[cpu->number] = cpu;
    *state = cpus;
    return 0;
}

static void report_line(struct topotop_host *host, const struct topotop_object **cpus, const char *line) {
    uint64_t columns[COLUMN_COUNT];
    char *end = NULL;

    for (size_t i = 0; i < COLUMN_COUNT; i++, line = end) {
        columns[i] = strtoull(line, &end, 10);
        if (end == line)
            return;
    }
    for (size_t i = 0; columns[0] < CPUS_MAX && i < ARRAY_SIZE(metrics); i++)
        host->report(host, (int)i, cpus[columns[0]], (double)columns[FIRST_COLUMN + i] * TICK_S);
}

static int sample(struct topotop_host *host, void *cpus) {
    char path[PATH_MAX];
    char line[512];

    snprintf(path, sizeof(path), "%s/proc/stat", builtin_root(host));
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file)
        return host->fail(host, NULL, "%s: %s", path, strerror(errno));
    while (fgets(line, sizeof(line), file) && text_starts_with(line, "cpu"))
        if (isdigit((unsigned char)line[strlen("cpu")]))
            report_line(host, cpus, line + strlen("cpu"));
    return 0;
}

const struct topotop_source interrupts_source = { "interrupts", builtin_keys, describe,
                                                  open_source,  sample,       free };
