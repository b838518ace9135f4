/*
 * /proc/PID/numa_maps would walk every page table while it keeps the process from mapping memory, for seconds
 * if that is large. move_pages() without targets only looks up the addresses that it is given.
 */
#include "daemon/collect/page_probe.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    PROBES_PER_ROUND = 512,
    HITS_WANTED = 256,
    HITS_NEEDED = 64,
    MAPPINGS_MAX = 16384,
    RESIDENT_BYTES_MIN = 32 << 20, /* less than this lives mostly in the caches */
};

struct mapping {
    uint64_t start;
    uint64_t size;
};

/* Only writable ones. Code and constants are mostly shared with others, and placed by whoever came first. */
static int read_mappings(uint64_t pid, uint64_t tid, struct table *mappings, uint64_t *ret_size) {
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    char path[64];

    snprintf(path, sizeof(path), "/proc/%" PRIu64 "/task/%" PRIu64 "/maps", pid, tid);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file)
        return -errno;
    *ret_size = 0;
    for (size_t count = 0; getline(&line, &capacity, file) > 0; count++) {
        char *rest = NULL;
        struct mapping mapping = { .start = strtoull(line, &rest, 16) };
        if (count == MAPPINGS_MAX || *rest != '-')
            return -ENODATA;
        mapping.size = strtoull(rest + 1, &rest, 16) - mapping.start;
        if (strncmp(rest, " rw", 3) != 0)
            continue;
        if (table_extend(mappings, &mapping, 1) < 0)
            return -ENOMEM;
        *ret_size += mapping.size;
    }
    return 0;
}

/* One address from each of equal stretches, at random within it so as not to fall in step with interleaving.
 */
static void choose_addresses(const struct table *mappings, uint64_t size, unsigned short random[3],
                             uintptr_t addresses[PROBES_PER_ROUND]) {
    const struct mapping *mapping = table_first(mappings);
    uint64_t stretch = size / PROBES_PER_ROUND;
    uint64_t passed = 0;

    for (size_t i = 0; i < PROBES_PER_ROUND; i++) {
        uint64_t offset = i * stretch + (uint64_t)(erand48(random) * (double)(stretch - 1));
        for (; offset - passed >= mapping->size; mapping++)
            passed += mapping->size;
        addresses[i] = mapping->start + (offset - passed);
    }
}

int page_probe(struct placement *placement, uint64_t tid, uint64_t *probes) {
    CLEANUP(table_release) struct table mappings = ARRAY_OF(struct mapping);
    unsigned short random[3] = { (unsigned short)tid, 0x5eed, (unsigned short)*probes };
    uint64_t size = 0;
    unsigned done = 0;
    unsigned hits = 0;

    memset(placement->pages, 0, sizeof(placement->pages));
    int r = read_mappings(placement->pid, tid, &mappings, &size);
    if (r < 0)
        return r;
    if (size < RESIDENT_BYTES_MIN || mappings.count == 0)
        return -ENODATA;
    while (hits < HITS_WANTED && done < PAGE_PROBES_MAX) {
        uintptr_t addresses[PROBES_PER_ROUND];
        int nodes[PROBES_PER_ROUND];

        choose_addresses(&mappings, size, random, addresses);
        if (syscall(SYS_move_pages, (pid_t)tid, (unsigned long)PROBES_PER_ROUND, addresses, NULL, nodes, 0) <
            0)
            return -errno;
        done += PROBES_PER_ROUND;
        *probes += PROBES_PER_ROUND;
        for (size_t i = 0; i < PROBES_PER_ROUND; i++) {
            hits += nodes[i] >= 0;
            if (nodes[i] >= 0 && nodes[i] < PLACEMENT_NODES_MAX)
                placement->pages[nodes[i]]++;
        }
        /* Three more, since a few hits say little. */
        if (size / done * (hits + 3) < RESIDENT_BYTES_MIN)
            return -ENODATA;
    }
    return hits >= HITS_NEEDED ? 0 : -ENODATA;
}
