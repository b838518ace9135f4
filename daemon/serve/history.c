#include "daemon/serve/history.h"

#include <signal.h>
#include <string.h>

#include "daemon/serve/history_settings.h"
#include "daemon/serve/history_transfer.h"

#define STATE_DIRECTORY_DEFAULT "/var/lib/topotop"

enum {
    TRANSFERS_MAX = 16,
    TRANSFERS_PER_USER_MAX = 4,
    TRANSFERS_KEPT_FOR_ROOT = 4,
    EXIT_PATIENCE_S = 5,
};

struct history_sink {
    struct sink sink;
    struct history_limits limits;
    struct history_store store;
    struct transfer *transfers[TRANSFERS_MAX];
    size_t transfer_count;
};

static void reap_transfers(struct history_sink *history) {
    size_t kept = 0;

    for (size_t i = 0; i < history->transfer_count; i++)
        if (!transfer_reap(history->transfers[i]))
            history->transfers[kept++] = history->transfers[i];
    history->transfer_count = kept;
}

static void take(struct sink *sink, const struct epoch *epoch, const struct frame *frame) {
    struct history_sink *history = (struct history_sink *)sink;

    history_queue_add(history->store.queue, epoch, frame);
    reap_transfers(history);
}

static void release(struct sink *sink) {
    struct history_sink *history = (struct history_sink *)sink;
    struct timespec deadline = { time(NULL) + EXIT_PATIENCE_S, 0 };
    bool ended = true;

    for (size_t i = 0; i < history->transfer_count; i++)
        ended &= transfer_abort(history->transfers[i], &deadline);
    if (!ended || !history_queue_free(history->store.queue, &deadline)) {
        log_warning("history: the disk does not answer; the last frames may be lost");
        return; /* its threads may yet wake up */
    }
    history_writer_free(history->store.writer);
    shelf_free(history->store.shelf);
    free(history);
}

static int check(const struct settings *settings, const struct epoch *epoch, struct reason *why) {
    struct history_settings unused;

    (void)epoch;
    return history_settings_read(settings->config, &unused, why);
}

/* The directory comes from the command line or the environment, and so stays. */
static int follow(struct sink *sink, const struct settings *settings, sd_event *loop, struct reason *why) {
    const struct history_limits *limits = &((struct history_sink *)sink)->limits;
    struct history_settings own = { 0 };

    (void)loop;
    int r = history_settings_read(settings->config, &own, why);
    return r < 0 ? r : own.enabled && own.limits.age_ns == limits->age_ns && own.limits.size == limits->size;
}

static int find_directory(const struct settings *settings, char path[PATH_MAX], struct reason *why) {
    const char *state = settings->state_directory;
    const char *from_systemd = getenv("STATE_DIRECTORY"); /* a list, with colons */

    if (!state)
        state = from_systemd && *from_systemd ? from_systemd : STATE_DIRECTORY_DEFAULT;
    int length = (int)strcspn(state, state == from_systemd ? ":" : "");
    if (snprintf(path, PATH_MAX, "%.*s/history", length, state) >= PATH_MAX - NAME_MAX)
        return reason_set(why, -EINVAL, "the state directory's path is too long");
    return 0;
}

static int open_sink(const struct settings *settings, sd_event *loop, struct sink **ret, struct reason *why) {
    struct history_settings own = { 0 };
    char directory[PATH_MAX];

    (void)loop;
    int r = history_settings_read(settings->config, &own, why);
    if (r >= 0 && own.enabled)
        r = find_directory(settings, directory, why);
    if (r < 0 || !own.enabled)
        return r;
    struct history_sink *history = calloc(1, sizeof(*history));
    if (!history)
        return reason_set(why, -ENOMEM, "out of memory");
    history->sink = (struct sink){ .take = take, .follow = follow, .free = release };
    history->limits = own.limits;

    /* A limit on file sizes is then an error like a full disk. */
    (void)signal(SIGXFSZ, SIG_IGN);
    struct history_store *store = &history->store;
    r = shelf_new(directory, own.limits, &store->shelf);
    if (r >= 0)
        r = history_writer_new(store->shelf, &store->writer);
    if (r >= 0)
        r = history_queue_new(store->writer, &store->queue);
    if (r < 0) {
        release(&history->sink);
        return reason_set(why, r, "cannot start the history: %s", strerror(-r));
    }
    *ret = &history->sink;
    return 0;
}

const struct sink_kind history_sink = { .check = check, .open = open_sink };

static bool has_room_for(const struct history_sink *history, uid_t uid) {
    size_t own = 0;

    if (uid == 0)
        return history->transfer_count < TRANSFERS_MAX;
    for (size_t i = 0; i < history->transfer_count; i++)
        own += transfer_uid(history->transfers[i]) == uid;
    return own < TRANSFERS_PER_USER_MAX && history->transfer_count < TRANSFERS_MAX - TRANSFERS_KEPT_FOR_ROOT;
}

static struct history_sink *find_history(const struct table *sinks) {
    TABLE_FOREACH(struct sink *, sink, sinks)
        if (*sink && (*sink)->take == take)
            return (struct history_sink *)*sink;
    return NULL;
}

void history_follow_access(const struct table *sinks, const struct access *access) {
    const struct history_sink *history = find_history(sinks);

    for (size_t i = 0; history && i < history->transfer_count; i++)
        transfer_follow_access(history->transfers[i], access);
}

int history_serve(const struct table *sinks, struct client *client, const struct request *request,
                  struct reason *why) {
    struct history_sink *history = find_history(sinks);

    if (!history)
        return reason_set(why, -ENODATA,
                          "this topotopd keeps no history; set 'enabled = yes' in [history] of its "
                          "configuration, and reload it");
    reap_transfers(history);
    if (!has_room_for(history, client->viewer.uid))
        return reason_set(why, -EBUSY,
                          "topotopd is sending its history to as many clients as it takes; "
                          "try again");
    int r = transfer_start(&history->store, client, request, &history->transfers[history->transfer_count]);
    if (r < 0)
        return reason_set(why, r, "topotopd cannot send its history: %s", strerror(-r));
    history->transfer_count++;
    return 0;
}
