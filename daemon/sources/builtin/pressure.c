/* The machine's pressure stall information. */
#include <errno.h>
#include <string.h>

#include "daemon/sources/builtin/builtin.h"
#include "lib/base/file.h"

#define PRESSURE_FILE "%s/proc/pressure/%s"
/* The kernel weighs CPUs by their busy time in whole jiffies. */
#define STALL(name, description)                                                                             \
    { name, "machine", "s", description, TOPOTOP_COUNTER, TOPOTOP_SUM, 0.004 }

static const struct topotop_metric metrics[] = {
    STALL("pressure_cpu_s", "Time in which some task waited for a CPU"),
    STALL("pressure_memory_s", "Time in which some task stalled for memory"),
    STALL("pressure_memory_full_s", "Time in which all tasks with work stalled for memory"),
    STALL("pressure_io_s", "Time in which some task stalled for I/O"),
    STALL("pressure_io_full_s", "Time in which all tasks with work stalled for I/O"),
};
/* In the same order. Each file has the line "some", then the line "full". */
static const struct {
    const char *name;
    int lines;
} files[] = { { "cpu", 1 }, { "memory", 2 }, { "io", 2 } };

static int describe(struct topotop_host *host) {
    return builtin_declare(host, metrics, ARRAY_SIZE(metrics));
}

static int open_source(struct topotop_host *host, void **state) {
    char text[512];

    (void)state;
    int r = file_read(text, sizeof(text), PRESSURE_FILE, builtin_root(host), "cpu");
    if (r == -ENOENT || r == -EOPNOTSUPP)
        host->unsupported(host, TOPOTOP_ALL_METRICS,
                          "the kernel needs CONFIG_PSI, and perhaps psi=1 at boot");
    return 0;
}

static int sample(struct topotop_host *host, void *state) {
    char text[512];
    int metric = 0;

    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        int r = file_read(text, sizeof(text), PRESSURE_FILE, builtin_root(host), files[i].name);
        if (r < 0)
            return host->fail(host, NULL, PRESSURE_FILE ": %s", builtin_root(host), files[i].name,
                              strerror(-r));
        char *rest = text;
        for (int line = 0; line < files[i].lines; line++, metric++) {
            const char *total = strstr(rest, "total=");
            if (total)
                host->report(host, metric, host->object(host, metric, 0),
                             strtod(total + strlen("total="), &rest) / 1e6);
        }
    }
    return 0;
}

const struct topotop_source pressure_source = {
    "pressure", builtin_keys, describe, open_source, sample, NULL
};
