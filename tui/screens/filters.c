#include "tui/screens/filters.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "tui/output/units.h"
#include "tui/screens/cpu_text.h"

enum {
    CPUS_WIDTH = 40
};

static int copy_names(struct names *to, const struct names *from) {
    int r = 0;
    for (uint64_t id = 1, ignored = 0; id < names_count(from) && r >= 0; id++)
        r = names_add(to, names_get(from, id), &ignored);
    return r;
}

int filter_copy(struct filter *to, const struct filter *from) {
    int r = copy_names(&to->cgroups, &from->cgroups);
    if (r >= 0)
        r = copy_names(&to->units, &from->units);
    for (size_t i = 0; i < from->pids.count && r >= 0; i++)
        r = filter_add_pid(to, *(const uint64_t *)table_at(&from->pids, i));
    for (size_t i = 0; i < from->uids.count && r >= 0; i++)
        r = filter_add_uid(to, *(const uint64_t *)table_at(&from->uids, i));
    to->pids_are_tids = from->pids_are_tids;
    to->has_cpus = from->has_cpus;
    to->cpus = from->cpus;
    to->job = from->job;
    return r;
}

PRINTF_LIKE(2, 3) static void add_words(struct reason *words, const char *format, ...) {
    size_t length = strlen(words->text);
    va_list arguments;

    if (length > 0 && length + 1 < sizeof words->text)
        words->text[length++] = ' ';
    va_start(arguments, format);
    vsnprintf(words->text + length, sizeof words->text - length, format, arguments);
    va_end(arguments);
}

static void add_names(struct reason *words, const char *kind, const struct names *names) {
    for (uint64_t id = 1; id < names_count(names); id++)
        add_words(words, "%s %s", id == 1 ? kind : "or", names_get(names, id));
}

void filter_describe(const struct filter *filter, struct reason *ret) {
    char text[CPU_TEXT_SIZE];

    ret->text[0] = '\0';
    add_names(ret, "cgroup", &filter->cgroups);
    add_names(ret, "unit", &filter->units);
    TABLE_FOREACH(const uint64_t, pid, &filter->pids) {
        const char *kind = filter->pids_are_tids ? "thread" : "pid";
        add_words(ret, "%s %" PRIu64, pid == table_first(&filter->pids) ? kind : "or", *pid);
    }
    TABLE_FOREACH(const uint64_t, uid, &filter->uids) {
        add_words(ret, "%s %s", uid == table_first(&filter->uids) ? "user" : "or", user_name(*uid));
    }
    if (filter->job)
        add_words(ret, "the command");
    if (filter->has_cpus)
        add_words(ret, "cpu %s", cpu_text(&filter->cpus, CPUS_WIDTH, text));
}

static bool takes(const struct filter *filter, const struct frame *frame, const struct work_row *row) {
    return filter_takes_cpu(filter, row->cpu) &&
           filter_takes_thread(filter, frame_thread(frame, row->thread)) &&
           filter_takes_cgroup(filter, frame_name(frame, row->cgroup));
}

static void add_footprint(const struct filter *filter, const struct filter *within, const struct frame *frame,
                          struct cpulist *ret) {
    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        if (row->cpu < CPUS_MAX && !cpulist_has(ret, row->cpu) && (row->run_ns || row->wait_ns) &&
            frame_thread(frame, row->thread)->kind != THREAD_IDLE && takes(filter, frame, row) &&
            takes(within, frame, row))
            cpulist_add(ret, (unsigned)row->cpu);
    }
}

void filter_footprint(const struct filter *filter, const struct filter *within, const struct frame *frame,
                      struct cpulist *ret) {
    *ret = filter_selects_tasks(filter) ? (struct cpulist){ 0 } : filter->cpus;
    if (!filter_selects_tasks(filter) || !frame)
        return;
    add_footprint(filter, within, frame, ret);
    if (cpulist_count(ret) > 0)
        return;
    /* A culprit is named though the filter does not take it. */
    struct filter any_task = filter_empty();
    any_task.has_cpus = within->has_cpus;
    any_task.cpus = within->cpus;
    add_footprint(filter, &any_task, frame, ret);
}
