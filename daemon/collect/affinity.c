#include "daemon/collect/affinity.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/cpulist.h"
#include "lib/base/time.h"

#define NS_PER_READ (50 * NS_PER_US)

int affinity_collect(struct frame *frame) {
    size_t count = frame->threads.count;
    size_t reads = MIN(count, saturating_sub(frame->end_ns, frame->start_ns) / NS_PER_READ);
    struct cpulist named = { 0 };
    name_ref name = 0;

    for (size_t i = 0; i < reads; i++) {
        struct thread_row *thread = table_at(&frame->threads, (frame->sequence * reads + i) % count);
        char text[CPULIST_TEXT_SIZE];
        struct cpulist allowed;

        if (thread->kind != THREAD_TASK || thread->tid == 0 ||
            sched_getaffinity((pid_t)thread->tid, sizeof(allowed), (cpu_set_t *)&allowed) < 0)
            continue;
        /* Most threads have the mask of the one before. */
        if (memcmp(&allowed, &named, sizeof(named)) != 0) {
            named = allowed;
            cpulist_format(&named, text, sizeof(text));
            if (names_add(&frame->names, text, &name) < 0)
                return -ENOMEM;
        }
        thread->affinity = name;
        thread->affinity_ns = name ? frame->end_ns : 0;
    }
    return 0;
}
