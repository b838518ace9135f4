#include "daemon/serve/journal_changes.h"

#include <string.h>

#include "daemon/serve/journal.h"

/* Counters that take turns miss a frame now and then, and /proc or a skipped hook can blur one. */
enum {
    LASTING_FRAMES = 5
};

static const struct trouble_kind {
    const char *event;
    const char *subject;
    const char *begins;
    const char *ends;
    enum health_count health; /* HEALTH_COUNT for unattributed time */
    uint64_t frames_to_begin;
} kinds[CHANGES_TROUBLE_KINDS] = {
    { "table-full", "rows", "the table of rows is full, so threads merge into (other); raise [collect] rows",
      "the table of rows has room again", HEALTH_MERGED_ROWS, 1 },
    { "table-full", "details",
      "the tables of blame, waits or moves are full, so their detail merges; raise [collect] rows",
      "the tables of blame, waits and moves have room again", HEALTH_MERGED_DETAILS, 1 },
    { "table-full", "threads",
      "the table of threads is full, so the waits of further threads are unknown; raise [collect] threads",
      "the table of threads has room again", HEALTH_UNTRACKED_SWITCHES, 1 },
    { "counter", "reads", "reads of counters fail", "reads of counters work again", HEALTH_COUNTER_ERRORS,
      1 },
    { "unattributed", "time", "over 0.5% of the CPU time cannot be traced to a task",
      "CPU time is traced to tasks again", HEALTH_COUNT, LASTING_FRAMES },
};

static void follow_trouble(struct trouble *trouble, const struct trouble_kind *kind, uint64_t count) {
    trouble->count += count;
    trouble->frames = count ? trouble->frames + 1 : 0;
    trouble->calm_frames = count ? 0 : trouble->calm_frames + 1;
    if (!trouble->has_begun && !count)
        trouble->count = 0;
    if (trouble->has_begun ? trouble->calm_frames < CHANGES_CALM_FRAMES
                           : trouble->frames < kind->frames_to_begin)
        return;
    if (!journal_has_room(JOURNAL_CHANGES))
        return;

    bool ends = trouble->has_begun;
    struct journal_entry entry = journal_entry_new(ends ? LOG_NOTICE : LOG_WARNING, kind->event, "%s",
                                                   ends ? kind->ends : kind->begins);
    journal_entry_text(&entry, "STATE", ends ? "end" : "begin");
    journal_entry_text(&entry, "SUBJECT", kind->subject);
    journal_entry_count(&entry, "COUNT", trouble->count);
    if (journal_send(&entry, JOURNAL_CHANGES))
        trouble->has_begun = !ends;
}

/* Whether tasks ran and the counter saw none of it. While it works, the first row settles that. */
static bool is_stalled(const struct frame *frame, uint32_t column) {
    bool has_missed = false;

    TABLE_FOREACH(const struct work_row, row, &frame->work) {
        if (row->run_ns == 0 || (row->flags & ROW_RUN_ONLY) ||
            frame_thread(frame, row->thread)->kind != THREAD_TASK)
            continue;
        if (row->counts[column].missed_ns < row->run_ns)
            return false;
        has_missed = true;
    }
    return has_missed;
}

static void follow_counter(struct trouble *trouble, const struct series *series, const struct frame *frame) {
    bool stalled = is_stalled(frame, series->column);
    struct reason begins;
    struct reason ends;

    if (!stalled && !trouble->has_begun) {
        *trouble = (struct trouble){ 0 };
        return;
    }
    reason_set(&begins, 0, "%s is not counting; see topotop doctor", series->name);
    reason_set(&ends, 0, "%s counts again", series->name);
    struct trouble_kind kind = {
        "counter", series->name, begins.text, ends.text, HEALTH_COUNT, LASTING_FRAMES
    };
    follow_trouble(trouble, &kind, stalled);
}

static void follow_cpus(struct changes *changes, const struct frame *frame) {
    struct cpulist online = { 0 };
    struct cpulist changed;

    TABLE_FOREACH(const struct cpu_row, row, &frame->cpus)
        if (row->cpu < CPUS_MAX)
            cpulist_add(&online, (unsigned)row->cpu);
    if (!changes->knows_cpus)
        changes->online = online;
    changes->knows_cpus = true;
    for (size_t i = 0; i < ARRAY_SIZE(changed.words); i++)
        changed.words[i] = online.words[i] ^ changes->online.words[i];

    CPULIST_FOREACH(cpu, &changed) {
        bool is_online = cpulist_has(&online, cpu);
        if (!journal_has_room(JOURNAL_CHANGES))
            return;
        struct journal_entry entry = journal_entry_new(LOG_NOTICE, "cpu-offline", "CPU %u %s", cpu,
                                                       is_online ? "came online" : "went offline");
        journal_entry_text(&entry, "STATE", is_online ? "end" : "begin");
        journal_entry_count(&entry, "PU", cpu);
        if (journal_send(&entry, JOURNAL_CHANGES))
            (is_online ? cpulist_add : cpulist_remove)(&changes->online, cpu);
    }
}

static void follow_collector(struct changes *changes, const struct epoch *epoch) {
    bool is_falling_back = epoch->collector == COLLECTOR_PROC;
    const char *collector = collector_name(epoch->collector);

    if (is_falling_back != changes->is_falling_back)
        journal_change(is_falling_back ? LOG_WARNING : LOG_NOTICE, "fallback",
                       JOURNAL_FIELDS("STATE", is_falling_back ? "begin" : "end", "COLLECTOR", collector),
                       "%s", is_falling_back ? epoch->notice : "collecting with BPF again");
    else if (*epoch->notice && strncmp(epoch->notice, changes->notice, sizeof(changes->notice) - 1) != 0)
        log_notice("%s", epoch->notice);
    changes->is_falling_back = is_falling_back;
    (void)snprintf(changes->notice, sizeof(changes->notice), "%s", epoch->notice);
}

/* One entry for all, since a virtual machine lacks most of them. */
static void follow_unsupported(struct changes *changes, const struct epoch *epoch) {
    char names[sizeof(changes->unsupported)] = "";

    TABLE_FOREACH(const struct series, series, &epoch->series) {
        size_t used = strlen(names);
        if (*series->missing)
            (void)snprintf(names + used, sizeof(names) - used, "%s%s", used ? " " : "", series->name);
    }
    if (strcmp(names, changes->unsupported) == 0)
        return;
    memcpy(changes->unsupported, names, sizeof(names));
    journal_change(LOG_INFO, "unsupported",
                   JOURNAL_FIELDS("STATE", *names ? "begin" : "end", "SUBJECT", names), "%s%s",
                   *names ? "not measured here (topotop doctor says why): " : "all is measured again", names);
}

void changes_follow(struct changes *changes, const struct epoch *epoch, const struct frame *frame) {
    if (changes->epoch_id != epoch->id) {
        changes->epoch_id = epoch->id;
        follow_collector(changes, epoch);
        follow_unsupported(changes, epoch);
    }
    follow_cpus(changes, frame);
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
        follow_trouble(&changes->troubles[i], &kinds[i],
                       kinds[i].health != HEALTH_COUNT
                           ? frame->health[kinds[i].health]
                           : epoch->collector == COLLECTOR_BPF && frame_is_much_unattributed(frame));
    TABLE_FOREACH(const struct series, series, &epoch->series)
        if (series->kind == SERIES_COUNTER && !*series->missing && series->column < frame->counter_count)
            follow_counter(&changes->counters[series->column], series, frame);
}
