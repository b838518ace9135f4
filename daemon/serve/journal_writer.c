#include "daemon/serve/journal_writer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>

#include "lib/base/time.h"

enum {
    RETRY_MS = 250
};

struct queued {
    STAILQ_ENTRY(queued) link;
    struct journal_entry entry; /* its fields are those below */
    char fields[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static STAILQ_HEAD(, queued) queue = STAILQ_HEAD_INITIALIZER(queue);
static size_t queued_bytes;
static bool is_running;
static struct journal_output next_output = { .fd = -1 };
static bool has_next_output;
static _Atomic uint64_t refused;

/* What only the thread touches. */
struct writer {
    struct journal_output output;
    size_t written; /* of the line of the queue's first entry */
    bool is_failing;
};

static void tell_of_file(struct writer *writer, int error) {
    struct reason line;

    if (writer->output.target != JOURNAL_TO_FILE || writer->is_failing == (error != 0))
        return;
    writer->is_failing = error != 0;
    reason_set(&line, 0, "cannot write the log file, and will keep trying: %s", strerror(error));
    log_to_stderr(error ? LOG_ERR : LOG_NOTICE, error ? line.text : "the log file can be written again");
}

/* False when it must be tried again. It then goes on where it stopped, so a full disk tears no line. */
static bool write_json(struct writer *writer, int fd, const struct journal_entry *entry) {
    AUTO_FREE char *line = journal_entry_json(entry);

    if (!line) {
        refused++;
        return true;
    }
    for (size_t length = strlen(line); writer->written < length;) {
        ssize_t written = write(fd, line + writer->written, length - writer->written);
        if (written <= 0) {
            int error = written < 0 ? errno : EIO;
            if (error != EAGAIN)
                tell_of_file(writer, error);
            (void)poll(&(struct pollfd){ .fd = error == EAGAIN ? fd : -1, .events = POLLOUT }, 1, RETRY_MS);
            return false;
        }
        writer->written += (size_t)written;
    }
    tell_of_file(writer, 0);
    return true;
}

static bool write_entry(struct writer *writer, const struct journal_entry *entry) {
    switch (writer->output.target) {
    case JOURNAL_TO_JOURNALD:
        refused += journal_entry_submit(entry) < 0;
        return true;
    case JOURNAL_TO_STDERR:
        return write_json(writer, STDERR_FILENO, entry);
    case JOURNAL_TO_FILE:
        if (!write_json(writer, writer->output.fd, entry))
            return false;
        break;
    default:
        break;
    }
    if (entry->is_diagnostic || writer->output.target == JOURNAL_TO_TERMINAL)
        log_to_stderr(entry->priority, journal_entry_message(entry));
    return true;
}

static bool is_same_file(int a, int b) {
    struct stat first;
    struct stat second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* Called with the lock, which it lets go of around what a file system can hold up. */
static void switch_output(struct writer *writer) {
    struct journal_output old = writer->output;

    writer->output = next_output;
    next_output.fd = -1;
    has_next_output = false;
    pthread_mutex_unlock(&lock);
    if (old.target != writer->output.target || (old.fd >= 0 && !is_same_file(old.fd, writer->output.fd)))
        writer->written = 0;
    closep(&old.fd);
    pthread_mutex_lock(&lock);
}

static void *run(void *unused) {
    struct writer writer = { .output.fd = -1 };

    pthread_mutex_lock(&lock);
    for (;;) {
        struct queued *first = STAILQ_FIRST(&queue);
        if (has_next_output) {
            switch_output(&writer);
        } else if (!first) {
            pthread_cond_broadcast(&changed);
            pthread_cond_wait(&changed, &lock);
        } else {
            pthread_mutex_unlock(&lock);
            bool is_done = write_entry(&writer, &first->entry);
            pthread_mutex_lock(&lock);
            if (!is_done)
                continue;
            writer.written = 0;
            queued_bytes -= sizeof(*first) + first->entry.fields.count;
            STAILQ_REMOVE_HEAD(&queue, link);
            free(first);
        }
    }
    return unused;
}

/* Signals are the event loop's. With SIGXFSZ blocked too, a limit on the file's size is just an error. */
static int start_thread(void) {
    sigset_t all;
    sigset_t before;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int r = -pthread_create(&thread, NULL, run, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (r < 0)
        return r;
    (void)pthread_setname_np(thread, "topotopd-log");
    return -pthread_detach(thread);
}

int journal_writer_direct(struct journal_output output) {
    pthread_mutex_lock(&lock);
    int never_used = next_output.fd;
    next_output = output;
    has_next_output = true;
    int r = is_running ? 0 : start_thread();
    is_running = r >= 0;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    closep(&never_used);
    return r;
}

bool journal_writer_has_room(size_t bytes) {
    pthread_mutex_lock(&lock);
    bool has_room = queued_bytes < bytes;
    pthread_mutex_unlock(&lock);
    return has_room;
}

bool journal_writer_offer(const struct journal_entry *entry, size_t bytes) {
    size_t size = entry->fields.count;

    if (entry->incomplete || !journal_writer_has_room(bytes))
        return false;
    struct queued *copy = malloc(sizeof(*copy) + size);
    if (!copy)
        return false;
    copy->entry = *entry;
    copy->entry.fields.rows = memcpy(copy->fields, entry->fields.rows, size);

    pthread_mutex_lock(&lock);
    STAILQ_INSERT_TAIL(&queue, copy, link);
    queued_bytes += sizeof(*copy) + size;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return true;
}

uint64_t journal_writer_take_refused(void) {
    return atomic_exchange(&refused, 0);
}

void journal_writer_drain(uint64_t patience_ns) {
    uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + patience_ns;
    struct timespec end = { (time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S) };

    pthread_mutex_lock(&lock);
    for (int r = 0; r == 0 && !STAILQ_EMPTY(&queue);)
        r = pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &end);
    pthread_mutex_unlock(&lock);
}
