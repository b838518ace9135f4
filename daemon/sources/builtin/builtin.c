#include "daemon/sources/builtin/builtin.h"

const struct topotop_source *const builtin_sources[] = {
    &file_source,   &frequency_source, &interrupts_source,
    &memory_source, &pressure_source,  &temperature_source,
    NULL,
};

const char *const builtin_keys[] = { "root", NULL };

const char *builtin_root(struct topotop_host *host) {
    const char *root = host->setting(host, "root");
    return root ? root : "";
}

int builtin_declare(struct topotop_host *host, const struct topotop_metric *metrics, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (host->declare(host, &metrics[i]) < 0)
            return -1;
    return 0;
}
