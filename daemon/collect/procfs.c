#include "daemon/collect/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/frame/frame.h"

/* Fields of stat, numbered as in proc(5). */
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_USER_TIME = 14,
    STAT_CHILDREN_SYSTEM_TIME = 17,
    STAT_START = 22,
    STAT_CPU = 39,
};

DEFINE_CLEANUP(DIR *, closedir)

static uint64_t ticks_to_ns(uint64_t ticks) {
    return ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

static int parse_numbers(char *text, uint64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char *start = text;
        numbers[i] = strtoull(start, &text, 10);
        if (text == start)
            return -EBADMSG;
    }
    return 0;
}

int procfs_read_times(const char *directory, struct task_times *ret) {
    char text[128];
    uint64_t numbers[3];

    int r = file_read(text, sizeof(text), "%s/schedstat", directory);
    if (r >= 0)
        r = parse_numbers(text, numbers, ARRAY_SIZE(numbers));
    if (r >= 0)
        *ret = (struct task_times){ numbers[0], numbers[1], numbers[2] };
    return r;
}

int procfs_read_stat(const char *directory, struct task_stat *ret) {
    char text[2048];
    uint64_t fields[STAT_CPU + 1];

    int r = file_read(text, sizeof(text), "%s/stat", directory);
    if (r < 0)
        return r;
    /* The name may hold anything, parentheses too. */
    char *name = strchr(text, '(');
    char *rest = strrchr(text, ')');
    if (!name || !rest || strlen(rest) < sizeof(") S") ||
        parse_numbers(rest + strlen(") S"), &fields[STAT_PARENT], STAT_CPU - STAT_STATE) < 0)
        return -EBADMSG;

    *ret = (struct task_stat){
        .exited = rest[2] == 'Z',
        .parent = fields[STAT_PARENT],
        .faults = fields[STAT_MINOR_FAULTS] + fields[STAT_MAJOR_FAULTS],
        .start_ns = ticks_to_ns(fields[STAT_START]),
        .cpu = fields[STAT_CPU],
    };
    for (int field = STAT_USER_TIME; field <= STAT_CHILDREN_SYSTEM_TIME; field++)
        ret->family_run_ns += ticks_to_ns(fields[field]);
    (void)snprintf(ret->name, sizeof(ret->name), "%.*s", (int)(rest - name - 1), name + 1);
    return 0;
}

int procfs_read_status(const char *directory, struct task_status *ret) {
    char text[16384];
    uint64_t uids[2]; /* real, effective */
    uint64_t sleeps = 0;

    int r = file_read(text, sizeof(text), "%s/status", directory);
    if (r < 0)
        return r;
    char *uid_line = strstr(text, "\nUid:");
    if (!uid_line || parse_numbers(uid_line + strlen("\nUid:"), uids, ARRAY_SIZE(uids)) < 0 ||
        text_field_u64(text, "voluntary_ctxt_switches", &sleeps) < 0 ||
        text_field_u64(text, "nonvoluntary_ctxt_switches", &ret->preemptions) < 0)
        return -EBADMSG;
    ret->uid = uids[1];
    ret->switches = sleeps + ret->preemptions;

    /* The v2 line comes last, and a cgroup's name holds no newline. */
    const char *line = "";
    if (file_read(text, sizeof(text), "%s/cgroup", directory) >= 0)
        line = strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text;
    (void)snprintf(ret->cgroup, sizeof(ret->cgroup), "%.*s", PATH_MAX - 1,
                   text_starts_with(line, "0::") ? line + strlen("0::") : CGROUP_UNKNOWN);
    return 0;
}

int procfs_read_idle_ns(uint64_t *idle_ns, unsigned cpu_limit) {
    enum {
        CPU,
        IDLE = 4,
        IO_WAIT,
        FIELDS
    };
    AUTO_FCLOSE FILE *file = fopen("/proc/stat", "re");
    char line[512];

    if (!file)
        return -errno;
    while (fgets(line, sizeof(line), file) && text_starts_with(line, "cpu")) {
        uint64_t fields[FIELDS];
        char *numbers = line + strlen("cpu");
        if (isdigit((unsigned char)*numbers) && parse_numbers(numbers, fields, FIELDS) >= 0 &&
            fields[CPU] < cpu_limit)
            idle_ns[fields[CPU]] = ticks_to_ns(fields[IDLE] + fields[IO_WAIT]);
    }
    return 0;
}

int procfs_each_id(const char *directory, int (*visit)(uint64_t id, void *context), void *context) {
    CLEANUP(closedirp) DIR *entries = opendir(directory);
    int r = 0;

    for (const struct dirent *entry; entries && r >= 0 && (entry = readdir(entries));) {
        uint64_t id = 0;
        if (text_to_u64(entry->d_name, INT_MAX, &id) >= 0)
            r = visit(id, context);
    }
    return r;
}
