/* Each CPU's clock, from cpufreq. */
#include <errno.h>
#include <limits.h>

#include "daemon/sources/builtin/builtin.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

#define FREQUENCY_FILE "%s/sys/devices/system/cpu/cpu%u/cpufreq/scaling_cur_freq"

static int describe(struct topotop_host *host) {
    return host->declare(host, &(struct topotop_metric){ "freq_hz", "pu", "Hz", "The CPU's clock frequency",
                                                         TOPOTOP_GAUGE, TOPOTOP_MEAN, 0 });
}

static int open_source(struct topotop_host *host, void **state) {
    (void)state;
    OBJECT_FOREACH(cpu, host, 0) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), FREQUENCY_FILE, builtin_root(host), cpu->number);
        if (access(path, F_OK) == 0)
            return 0;
    }
    host->unsupported(host, 0, "there is no cpufreq driver, as in most virtual machines");
    return 0;
}

static int sample(struct topotop_host *host, void *state) {
    (void)state;
    OBJECT_FOREACH(cpu, host, 0) {
        char text[64];
        uint64_t khz = 0;
        /* Some kernels and drivers answer by interrupting that CPU. */
        if (!cpu->isolated &&
            file_read(text, sizeof(text), FREQUENCY_FILE, builtin_root(host), cpu->number) >= 0 &&
            text_to_u64(text, UINT32_MAX, &khz) >= 0 && khz > 0)
            host->report(host, 0, cpu, 1000 * (double)khz);
    }
    return 0;
}

const struct topotop_source frequency_source = { "frequency", builtin_keys, describe,
                                                 open_source, sample,       NULL };
