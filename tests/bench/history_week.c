/* Feeds a history a simulated week of 64 CPUs and 500 active threads, and checks its size and its totals. */
#include <ftw.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "lib/base/time.h"
#include "lib/history/reader.h"
#include "lib/history/writer.h"
#include "tests/simulate/simulator.h"
#include "tests/simulate/sums.h"

#define WEEK_NS (NS_PER_S * 7 * 24 * 3600)
/* Only so much is fed in frames of a second: it is more than the finest tier keeps. */
#define RECENT_NS (NS_PER_S * 2 * 3600)

static const struct history_limits limits = { WEEK_NS, 1 << 30 };
static uint64_t bytes_found;

static int add_size(const char *path, const struct stat *status, int kind) {
    (void)path;
    bytes_found += kind == FTW_F ? (uint64_t)status->st_blocks * 512 : 0;
    return 0;
}

static uint64_t size_of(const char *directory) {
    bytes_found = 0;
    return ftw(directory, add_size, 1) < 0 ? UINT64_MAX : bytes_found;
}

static int add_frame(const struct epoch *epoch, const struct frame *frame, void *sums) {
    (void)epoch;
    return sums_add(sums, frame);
}

static void print_tiers(struct shelf *shelf) {
    CLEANUP(table_release) struct table segments = SEGMENTS;

    (void)shelf_list(shelf, &segments);
    for (unsigned tier = 0; tier < TIER_COUNT; tier++) {
        uint64_t size = 0;
        uint64_t covered_ns = 0;
        TABLE_FOREACH(const struct segment, segment, &segments) {
            size += segment->tier == tier ? segment->size : 0;
            covered_ns += segment->tier == tier ? segment->extent.covered_ns : 0;
        }
        printf("tier %-5s %6.1f h %4" PRIu64 " MiB\n", tiers[tier].name, ns_to_seconds(covered_ns) / 3600,
               size >> 20);
    }
}

/* Gives the largest size that the directory had, looked at every 10 frames. */
static int feed(struct shelf *shelf, uint64_t interval_ns, struct sums *fed, uint64_t *ret_peak) {
    struct simulation simulation = { "pack:2 [numa] l3:2 core:8 pu:2", 500, .interval_ns = interval_ns };
    CLEANUP(simulator_freep) struct simulator *simulator = NULL;
    CLEANUP(frame_freep) struct frame *frame = NULL;
    struct history_writer *writer = NULL;
    uint64_t spent_ns = 0;
    uint64_t frames = 0;

    if (simulator_new(&simulation, &simulator) < 0 || frame_new(&frame) < 0 ||
        history_writer_new(shelf, &writer) < 0)
        return -ENOMEM;
    history_set_epoch(writer, simulator_epoch(simulator));
    while (fed->covered_ns < WEEK_NS) {
        bool is_recent = fed->covered_ns >= WEEK_NS - RECENT_NS;
        if (simulator_next(simulator, is_recent ? NS_PER_S : 0, frame) < 0 || sums_add(fed, frame) < 0)
            break;
        uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        history_write(writer, frame);
        spent_ns += is_recent ? clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns : 0;
        if (++frames % 10 == 0) {
            uint64_t size = size_of(shelf_directory(shelf));
            *ret_peak = MAX(*ret_peak, size);
        }
    }
    history_writer_free(writer);
    printf("%" PRIu64 " frames; those of a second took %.2f%% of a CPU\n", frames,
           100.0 * (double)spent_ns / RECENT_NS);
    return fed->covered_ns < WEEK_NS ? -ENOMEM : 0;
}

int main(int argc, char **argv) {
    CLEANUP(sums_release) struct sums fed = sums_empty();
    CLEANUP(sums_release) struct sums kept = sums_empty();
    uint64_t interval_ns = 10 * NS_PER_S;
    struct shelf *shelf = NULL;
    struct rusage usage;
    uint64_t peak = 0;

    if (argc < 2 || argc > 3 || (argc == 3 && duration_parse(argv[2], &interval_ns) < 0)) {
        log_notice("usage: history-week NEW-DIRECTORY [INTERVAL]");
        return 2;
    }
    int r = shelf_new(argv[1], limits, &shelf);
    if (r >= 0)
        r = feed(shelf, interval_ns, &fed, &peak);
    uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (r >= 0)
        r = history_read(shelf, (struct history_span){ 0, UINT64_MAX }, add_frame, &kept);
    if (r >= 0)
        print_tiers(shelf);
    shelf_free(shelf);
    if (r < 0) {
        log_errno(r, "the simulation failed");
        return EXIT_FAILURE;
    }
    getrusage(RUSAGE_SELF, &usage);
    bool same = sums_equal(&fed, &kept);
    printf("at most %" PRIu64 " of %" PRIu64 " MiB on disk, and %ld MiB of memory\n", peak >> 20,
           limits.size >> 20, usage.ru_maxrss >> 10);
    printf("%.1f h read back in %.1f s of CPU; the totals %s\n", ns_to_seconds(kept.covered_ns) / 3600,
           ns_to_seconds(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns), same ? "are unchanged" : "DIFFER");
    return same && peak <= limits.size ? EXIT_SUCCESS : EXIT_FAILURE;
}
