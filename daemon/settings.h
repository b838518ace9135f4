/* What topotopd was asked to do. */
#pragma once

#include <stdbool.h>

#include "lib/analysis/rules.h"
#include "lib/base/cpulist.h"
#include "lib/base/log.h"
#include "lib/base/names.h"
#include "lib/config/config.h"
#include "lib/monitor/monitors.h"
#include "lib/plugin/loader.h"
#include "lib/query/cgroup_scope.h"

enum collector_choice {
    CHOOSE_AUTO,
    CHOOSE_BPF,
    CHOOSE_PROC
};

/* One whose calls are regions. The strings lie in the command line. */
struct probed_function {
    uint64_t offset;
    const char *name;
    size_t name_length;
    const char *path;
};

struct settings {
    struct config *config;
    struct plugins *plugins;
    struct monitors *monitors;
    struct rules *rules;
    bool check;     /* only check the configuration */
    unsigned holds; /* beside their owner's */
    const char *socket_path;
    const char *listen;          /* --listen, or NULL */
    const char *state_directory; /* or NULL */
    int private_fd;              /* the socket of the one client that started us, or -1 */
    bool trace;                  /* also send that client each slice and wakeup */
    enum collector_choice collector;
    uint64_t interval_ns;
    uint32_t rows;          /* per CPU and interval; 0 to size by the machine */
    uint32_t threads;       /* tracked at once; 0 likewise */
    struct names events;    /* [ALIAS=]EVENT */
    bool undisturbed_given; /* else they are the CPUs that the kernel isolates */
    struct cpulist undisturbed;
    uint32_t budget_divisor; /* reading counters may take one part in this many of a CPU; 0 for any */
    bool sample;             /* the code that threads run */
    uint32_t sample_hz;
    bool sample_pages;
    bool markers;
    struct table functions; /* of struct probed_function */
    struct cgroup_scope scope;
};

/* 1 to go on, 0 after --help or --version, -EINVAL with the cause in `why`. Release them in every case. */
int settings_parse(struct settings *settings, int argc, char **argv, struct reason *why);
void settings_release(struct settings *settings);
/* For settings on the heap: they are released and freed once their owner and each holder has dropped them. */
struct settings *settings_hold(const struct settings *settings);
void settings_drop(struct settings *settings); /* accepts NULL */

/* Whether hooks and counters that were started with one of them also serve the other. */
bool settings_count_alike(const struct settings *a, const struct settings *b);
