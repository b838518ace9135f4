/* These numbers are in stored files, and docs/format.md lists them. A new value goes after the last. */
#include <assert.h>

#include "lib/frame/epoch.h"
#include "lib/frame/histogram.h"
#include "lib/frame/trace.h"
#include "lib/store/stream.h"

#define STORED(condition) static_assert(condition, "this changes the format of recordings")

STORED(RECORD_EPOCH == 1 && RECORD_FRAME == 2 && RECORD_REQUEST == 3 && RECORD_REPLY == 4 &&
       RECORD_TRACE == 5 && RECORD_METADATA == 6 && RECORD_MARK == 7 && RECORD_TOTALS == 8 &&
       RECORD_SUMMARY == 9);
STORED(ROW_ESTIMATED == 1 && ROW_STALE == 2 && ROW_WAIT_ESTIMATED == 4 && ROW_SCALED == 8 &&
       ROW_RUN_ONLY == 16 && ROW_WITHHELD == 32 && ROW_BORROWED == 64 && ROW_WAKES_LOST == 128 &&
       ROW_REGION_LOST == 256 && ROW_COUNTS_SHARED == 512);
STORED(HEALTH_MERGED_ROWS == 0 && HEALTH_MERGED_DETAILS == 1 && HEALTH_UNTRACKED_SWITCHES == 2 &&
       HEALTH_MISSED_SWITCHES == 3 && HEALTH_COUNTER_ERRORS == 4 && HEALTH_DROPPED_FRAMES == 5 &&
       HEALTH_DAEMON_CPU_NS == 6 && HEALTH_UNBALANCED_MARKERS == 7 && HEALTH_LOST_REGIONS == 8 &&
       HEALTH_HOOKS_NS == 9 && HEALTH_UNREAD_SLICES == 10);
STORED(TRACE_LOST_IN_KERNEL == 0 && TRACE_LOST_IN_TRANSIT == 1 && TRACE_LOST_TO_CAP == 2);

/* Released readers refuse further values of these, so one more takes a new STREAM_VERSION. */
STORED(COLLECTOR_BPF == 0 && COLLECTOR_PROC == 1 && COLLECTOR_SIMULATED == 2 && COLLECTOR_KIND_COUNT == 3);
STORED(SERIES_COUNTER == 0 && SERIES_DELTA == 1 && SERIES_GAUGE == 2 && SERIES_MAXIMUM == 3 &&
       SERIES_KIND_COUNT == 4);
STORED(ACROSS_SUM == 0 && ACROSS_MEAN == 1 && ACROSS_MAX == 2 && ACROSS_COUNT == 3);
STORED(THREAD_TASK == 0 && THREAD_OTHER == 1 && THREAD_IDLE == 2 && THREAD_UNATTRIBUTED == 3 &&
       THREAD_QUOTA == 4 && THREAD_KIND_COUNT == 5);
STORED(SLICE_BLOCKED == 0 && SLICE_PREEMPTED == 1 && SLICE_CONTINUED == 2 && SLICE_UNSEEN == 3 &&
       SLICE_ENDING_COUNT == 4);
STORED(HISTOGRAM_UNIT_SHIFT == 7 && HISTOGRAM_BUCKETS == 124);
