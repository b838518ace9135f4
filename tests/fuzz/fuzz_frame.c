/* The input is the payload of a frame or of a trace. */
#include "lib/store/trace_codec.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(frame_freep) struct frame *frame = NULL;
    CLEANUP(trace_freep) struct trace *trace = NULL;
    struct record record = { .data = data, .size = size };

    require(frame_new(&frame) == 0 && trace_new(&trace) == 0, "there is memory");
    if (frame_decode(&record, fuzz_epoch(), frame) >= 0)
        fuzz_use_frame(fuzz_epoch(), frame);
    if (trace_decode(&record, trace) >= 0)
        trace_keep_start(trace, 0.5, 0);
    return 0;
}
