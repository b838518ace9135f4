#include "daemon/events/event.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

struct event event_empty(void) {
    return (struct event){ .encodings = ARRAY_OF(struct encoding) };
}

void event_release(struct event *event) {
    table_release(&event->encodings);
}

int event_add_encoding(struct event *event, const struct encoding *encoding) {
    struct encoding *added = table_append(&event->encodings, 1);
    if (!added)
        return -ENOMEM;
    *added = *encoding;
    added->attr.size = sizeof(added->attr);
    if (added->scale == 0)
        added->scale = 1;
    return 0;
}

/* Without modifiers nothing is excluded: a host counts its guests' work, and msr or RAPL accept the event. */
void event_apply_modifiers(struct event *event, unsigned modifiers) {
    TABLE_FOREACH(struct encoding, encoding, &event->encodings) {
        struct perf_event_attr *attr = &encoding->attr;
        if (modifiers & (MODIFIER_USER | MODIFIER_KERNEL | MODIFIER_HYPERVISOR)) {
            attr->exclude_user = !(modifiers & MODIFIER_USER);
            attr->exclude_kernel = !(modifiers & MODIFIER_KERNEL);
            attr->exclude_hv = !(modifiers & MODIFIER_HYPERVISOR);
        }
        if (modifiers & (MODIFIER_GUEST | MODIFIER_HOST)) {
            attr->exclude_guest = !(modifiers & MODIFIER_GUEST);
            attr->exclude_host = !(modifiers & MODIFIER_HOST);
        }
        if (modifiers & MODIFIER_PINNED)
            attr->pinned = 1;
    }
}

const struct perf_event_attr *event_attr(const struct event *event, unsigned cpu) {
    TABLE_FOREACH(const struct encoding, encoding, &event->encodings)
        if (!encoding->pmu || pmu_has_cpu(encoding->pmu, cpu))
            return &encoding->attr;
    return NULL;
}

bool event_is_shared(const struct event *event) {
    const struct encoding *first = table_first(&event->encodings);
    return first && first->pmu && first->pmu->kind == PMU_SHARED;
}

bool event_uses_hardware(const struct event *event) {
    const struct encoding *first = table_first(&event->encodings);
    if (!first || (first->pmu && first->pmu->kind == PMU_OTHER))
        return false;
    return first->attr.type != PERF_TYPE_SOFTWARE && first->attr.type != PERF_TYPE_TRACEPOINT;
}

bool event_is_discrete(const struct event *event) {
    const struct encoding *first = table_first(&event->encodings);
    if (first && first->attr.type == PERF_TYPE_SOFTWARE)
        return first->attr.config != PERF_COUNT_SW_CPU_CLOCK &&
               first->attr.config != PERF_COUNT_SW_TASK_CLOCK;
    return first && first->attr.type == PERF_TYPE_TRACEPOINT;
}

bool event_counts_switches(const struct event *event) {
    const struct encoding *first = table_first(&event->encodings);
    return first && first->attr.type == PERF_TYPE_SOFTWARE &&
           first->attr.config == PERF_COUNT_SW_CONTEXT_SWITCHES && !first->attr.exclude_kernel;
}

int event_open(const struct perf_event_attr *attr, int pid, int cpu, int leader) {
    struct perf_event_attr timed = *attr;

    timed.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    int fd = (int)syscall(SYS_perf_event_open, &timed, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? -errno : fd;
}

bool event_read(int fd, struct event_reading *ret) {
    return fd >= 0 && read(fd, ret, sizeof(*ret)) == sizeof(*ret);
}
