/*
 * A source with a known answer: NAME_s counts the seconds of the monotonic clock. The call that `hang_in`
 * names takes 10 s whenever the file `hang_if` exists.
 */
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <topotop/plugin.h>

#ifndef VERSION
#define VERSION TOPOTOP_PLUGIN_VERSION
#endif

static bool should_hang(struct topotop_host *host, const char *call) {
    const char *hang_in = host->setting(host, "hang_in");
    return hang_in && strcmp(hang_in, call) == 0 && access(host->setting(host, "hang_if"), F_OK) == 0;
}

static int describe(struct topotop_host *host) {
    char name[64];
    snprintf(name, sizeof(name), "%s_s", host->name);
    return host->declare(host, &(struct topotop_metric){ name, "machine", "s", .kind = TOPOTOP_COUNTER });
}

static int open_source(struct topotop_host *host, void **state) {
    if (should_hang(host, "open"))
        sleep(10);
    *state = should_hang(host, "close") ? host : NULL;
    return 0;
}

static int sample(struct topotop_host *host, void *state) {
    struct timespec now;

    (void)state;
    if (should_hang(host, "sample"))
        sleep(10);
    clock_gettime(CLOCK_MONOTONIC, &now);
    host->report(host, 0, host->object(host, 0, 0), (double)now.tv_sec + (double)now.tv_nsec / 1e9);
    return 0;
}

static void close_source(void *hangs) {
    if (hangs)
        sleep(10);
}

static const char *const keys[] = { "hang_in", "hang_if", NULL };
static const struct topotop_source source = { "clock", keys, describe, open_source, sample, close_source };

const struct topotop_plugin topotop_plugin = { .version = VERSION, .sources = &source, .source_count = 1 };
