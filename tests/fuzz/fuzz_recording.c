/* The input describes a recording, which is read from its start, from its end and from its middle. */
#include "lib/store/recording_reader.h"
#include "tests/fuzz/support.h"

static void read_on(struct recording *recording, bool uses_frames) {
    struct recording_event event;

    while (recording_next(recording, &event) >= 0 && event.kind != RECORDING_END) {
        if (event.kind == RECORDING_FRAME && uses_frames) {
            fuzz_use_frame(recording_epoch(recording), event.frame);
            uses_frames = false;
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(recording_freep) struct recording *recording = NULL;
    CLEANUP(epoch_cache_release) struct epoch_cache cache = { 0 };
    CLEANUP(frame_freep) struct frame *totals = NULL;
    AUTO_CLOSE int fd = fuzz_open_stream(data, size);
    const struct epoch *epoch = NULL;
    struct extent extent;
    struct reason why;
    uint64_t time_ns = 0;
    char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    if (frame_new(&totals) < 0 || recording_open(path, &recording, &why) < 0)
        return 0;
    read_on(recording, true);
    (void)recording_totals(recording, &cache, &epoch, totals);
    if (recording_extent(recording, &extent) >= 0 &&
        recording_time_of_wall(recording, extent.wall_end_ns - 1, &time_ns) >= 0 &&
        recording_seek(recording, time_ns) >= 0)
        read_on(recording, false);
    return 0;
}
