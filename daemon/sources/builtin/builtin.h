/* The sources that need no plugin. They use a plugin's interface all the same. */
#pragma once

#include "lib/base/cleanup.h"
#include "lib/include/topotop/plugin.h"

extern const struct topotop_source file_source;
extern const struct topotop_source frequency_source;
extern const struct topotop_source interrupts_source;
extern const struct topotop_source memory_source;
extern const struct topotop_source pressure_source;
extern const struct topotop_source temperature_source;

/* Ends with NULL. */
extern const struct topotop_source *const builtin_sources[];

/* Those that read /proc and /sys take "root", the folder that holds the two. */
extern const char *const builtin_keys[];
const char *builtin_root(struct topotop_host *host);
int builtin_declare(struct topotop_host *host, const struct topotop_metric *metrics, size_t count);

#define OBJECT_FOREACH(item, host, metric)                                                                   \
    for (size_t index_ = 0, once_ = 1; once_; once_ = 0)                                                     \
        for (const struct topotop_object *(item); ((item) = (host)->object(host, metric, index_)); index_++)
