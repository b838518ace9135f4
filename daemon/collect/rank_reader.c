/* Reading a process's memory can block for as long as that process likes, so a thread of its own does it. */
#include "daemon/collect/rank_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "lib/base/time.h"
#include "lib/frame/launcher.h"

#define PATIENCE_NS (20 * NS_PER_MS)

enum {
    PROCESSES_MAX = 16384,
    ENVIRONMENT_MAX = 1 << 20,
};

struct process {
    uint64_t pid;
    uint64_t process_start_ns;
    char command[16]; /* an exec brings another environment */
    uint64_t rank;
};

#define PROCESSES TABLE_OF(struct process, rank)

/* What one thread looks up. Whoever lets go of it last frees it. */
struct batch {
    struct table processes;
    atomic_bool let_go;
};

struct rank_reader {
    struct table known;
    struct batch *batch; /* while its thread has not been joined */
    pthread_t thread;
};

static void let_go(struct batch *batch) {
    if (!atomic_exchange(&batch->let_go, true))
        return;
    table_release(&batch->processes);
    free(batch);
}

int rank_reader_new(struct rank_reader **ret) {
    *ret = malloc(sizeof(**ret));
    if (!*ret)
        return -ENOMEM;
    **ret = (struct rank_reader){ .known = PROCESSES };
    return 0;
}

void rank_reader_free(struct rank_reader *reader) {
    if (!reader)
        return;
    if (reader->batch) {
        pthread_detach(reader->thread);
        let_go(reader->batch);
    }
    table_release(&reader->known);
    free(reader);
}

static uint64_t read_rank(uint64_t pid) {
    char text[RANK_TEXT_SIZE] = "";
    struct rank_scan scan = { 0 };
    char path[48];

    snprintf(path, sizeof(path), "/proc/%" PRIu64 "/environ", pid);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    for (size_t total = 0, length = 0; file && total < ENVIRONMENT_MAX; total++) {
        int byte = getc_unlocked(file);
        if (byte == EOF)
            break;
        if (length < sizeof(text))
            text[length++] = (char)byte;
        if (byte == '\0') {
            rank_scan_take(&scan, text);
            length = 0;
        }
    }
    return rank_scan_result(&scan);
}

static void *look_up(void *context) {
    struct batch *batch = context;

    pthread_setname_np(pthread_self(), "ranks");
    TABLE_FOREACH(struct process, process, &batch->processes)
        process->rank = read_rank(process->pid);
    let_go(batch);
    return NULL;
}

static struct process process_of(const struct frame *frame, const struct thread_row *thread) {
    struct process process = { thread->pid, .process_start_ns = thread->process_start_ns };
    const char *command = frame_name(frame, thread->command);

    memcpy(process.command, command, strnlen(command, sizeof(process.command)));
    return process;
}

static int list_unknown(struct rank_reader *reader, const struct frame *frame, struct table *unknown) {
    TABLE_FOREACH(const struct thread_row, thread, &frame->threads) {
        if (thread->rank != RANK_UNREAD)
            continue;
        struct process key = process_of(frame, thread);
        if (!table_find(&reader->known, &key) && !table_upsert(unknown, &key))
            return -ENOMEM;
    }
    return 0;
}

static int start_batch(struct rank_reader *reader, const struct frame *frame) {
    CLEANUP(table_release) struct table unknown = PROCESSES;
    sigset_t all;
    sigset_t before;

    int r = list_unknown(reader, frame, &unknown);
    if (r < 0 || unknown.count == 0)
        return r;
    AUTO_FREE struct batch *batch = calloc(1, sizeof(*batch));
    if (!batch)
        return -ENOMEM;
    batch->processes = unknown;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* After a failure the next frame tries again. */
    if (pthread_create(&reader->thread, NULL, look_up, batch) == 0) {
        reader->batch = TAKE(batch);
        unknown = PROCESSES;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return 0;
}

static int finish_batch(struct rank_reader *reader, uint64_t patience_ns) {
    uint64_t until_ns = clock_ns(CLOCK_MONOTONIC) + patience_ns;
    struct timespec until = { (time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S) };

    if (!reader->batch || pthread_clockjoin_np(reader->thread, NULL, CLOCK_MONOTONIC, &until) != 0)
        return 0;
    struct batch *batch = TAKE(reader->batch);
    /* Those that still run are simply read again. */
    if (reader->known.count > PROCESSES_MAX)
        table_truncate(&reader->known, 0);
    int r = table_extend(&reader->known, batch->processes.rows, batch->processes.count);
    let_go(batch);
    return r;
}

int rank_reader_complete(struct rank_reader *reader, struct frame *frame, bool foreign_pids) {
    int r = finish_batch(reader, 0);

    if (r >= 0 && !reader->batch && !foreign_pids) {
        r = start_batch(reader, frame);
        if (r >= 0)
            r = finish_batch(reader, PATIENCE_NS);
    }
    TABLE_FOREACH(struct thread_row, thread, &frame->threads) {
        if (thread->rank != RANK_UNREAD)
            continue;
        struct process key = process_of(frame, thread);
        const struct process *process = table_find(&reader->known, &key);
        thread->rank = process ? process->rank : 0;
    }
    return r;
}
