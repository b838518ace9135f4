/*
 * An example plugin. The source "load" gives the kernel's load average, and the function spread() the
 * distance from the smallest value to the largest.
 *
 *     cc -shared -fPIC -o load_plugin.so load_plugin.c
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <topotop/plugin.h>

enum {
    LOAD /* metrics are numbered in the order of their declaration */
};

static int describe(struct topotop_host *host) {
    const struct topotop_metric load = {
        .name = "load_average",
        .level = "machine",
        .description = "Tasks that ran or waited, averaged over a minute",
        .kind = TOPOTOP_GAUGE,
    };
    return host->declare(host, &load);
}

static int sample(struct topotop_host *host, void *state) {
    const char *setting = host->setting(host, "path");
    const char *path = setting ? setting : "/proc/loadavg";
    char line[128] = "";
    char *end = NULL;

    (void)state;
    FILE *file = fopen(path, "re");
    if (!file)
        return host->fail(host, "path", "%s: %s", path, strerror(errno));
    double load = fgets(line, sizeof(line), file) ? strtod(line, &end) : 0;
    fclose(file);
    if (!end || end == line)
        return host->fail(host, "path", "%s holds no number", path);
    host->report(host, LOAD, host->object(host, LOAD, 0), load);
    return 0;
}

static double spread(const double *values, size_t count) {
    double smallest = values[0];
    double largest = values[0];

    for (size_t i = 1; i < count; i++) {
        smallest = values[i] < smallest ? values[i] : smallest;
        largest = values[i] > largest ? values[i] : largest;
    }
    return largest - smallest;
}

static const char *const keys[] = { "path", NULL };
static const struct topotop_source source = {
    .name = "load", .keys = keys, .describe = describe, .sample = sample
};
static const struct topotop_function function = { "spread", "The largest value minus the smallest", spread };

const struct topotop_plugin topotop_plugin = {
    .version = TOPOTOP_PLUGIN_VERSION,
    .sources = &source,
    .source_count = 1,
    .functions = &function,
    .function_count = 1,
};
