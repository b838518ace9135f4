/* Each NUMA node's memory, and where its pages were handed out. */
#include <errno.h>
#include <string.h>

#include "daemon/sources/builtin/builtin.h"
#include "lib/base/file.h"

#define NODE_FILE "%s/sys/devices/system/node/node%u/%s"
#define BYTES(name, description)                                                                             \
    { name, "numa", "B", description, TOPOTOP_GAUGE, TOPOTOP_SUM, 0 }
#define PAGES(name, description)                                                                             \
    { name, "numa", "", description, TOPOTOP_COUNTER, TOPOTOP_SUM, 0 }

static const struct topotop_metric metrics[] = {
    BYTES("mem_total_bytes", "The node's memory"),
    BYTES("mem_free_bytes", "Memory that holds nothing, not even cached files"),
    BYTES("mem_file_bytes", "Memory that holds files, shared memory included"),
    BYTES("mem_anon_bytes", "Memory that holds processes' own data"),
    PAGES("numa_hits", "Allocations from this node that asked for it"),
    PAGES("numa_misses", "Allocations from this node that asked for another"),
    PAGES("numa_local", "Allocations from this node by its own CPUs"),
    PAGES("numa_remote", "Allocations from this node by other nodes' CPUs"),
};
/* In the same order. */
static const char *const meminfo_fields[] = { " MemTotal:", " MemFree:", " FilePages:", " AnonPages:" };
static const char *const numastat_fields[] = { "numa_hit", "numa_miss", "local_node", "other_node" };

static int describe(struct topotop_host *host) {
    return builtin_declare(host, metrics, ARRAY_SIZE(metrics));
}

static int open_source(struct topotop_host *host, void **state) {
    const struct topotop_object *node = host->object(host, 0, 0);
    char text[8192];

    (void)state;
    if (file_read(text, sizeof(text), NODE_FILE, builtin_root(host), node->number, "meminfo") == -ENOENT)
        host->unsupported(host, TOPOTOP_ALL_METRICS, "the kernel was built without CONFIG_NUMA");
    return 0;
}

static int sample(struct topotop_host *host, void *state) {
    char text[8192];

    (void)state;
    OBJECT_FOREACH(node, host, 0) {
        int r = file_read(text, sizeof(text), NODE_FILE, builtin_root(host), node->number, "meminfo");
        for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(meminfo_fields); i++) {
            const char *field = strstr(text, meminfo_fields[i]);
            if (field)
                host->report(host, (int)i, node, 1024 * strtod(field + strlen(meminfo_fields[i]), NULL));
        }
        if (r >= 0)
            r = file_read(text, sizeof(text), NODE_FILE, builtin_root(host), node->number, "numastat");
        for (size_t i = 0; r >= 0 && i < ARRAY_SIZE(numastat_fields); i++) {
            uint64_t count = 0;
            if (text_field_u64(text, numastat_fields[i], &count) >= 0)
                host->report(host, (int)(ARRAY_SIZE(meminfo_fields) + i), node, (double)count);
        }
        if (r < 0 && r != -ENOENT) /* a node can be unplugged */
            return host->fail(host, NULL, "cannot read node %u: %s", node->number, strerror(-r));
    }
    return 0;
}

const struct topotop_source memory_source = { "memory", builtin_keys, describe, open_source, sample, NULL };
