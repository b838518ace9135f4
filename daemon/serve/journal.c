#include "daemon/serve/journal.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>

#include "lib/base/time.h"

#define WINDOW_NS (JOURNAL_WINDOW_S * NS_PER_S)

/* The queue's last quarters are kept for what matters more. */
static const size_t queue_shares[JOURNAL_CLASS_COUNT] = {
    [JOURNAL_SAMPLES] = JOURNAL_QUEUE_BYTES / 2,
    [JOURNAL_CONDITIONS] = JOURNAL_QUEUE_BYTES - JOURNAL_QUEUE_BYTES / 4,
    [JOURNAL_FINDINGS] = JOURNAL_QUEUE_BYTES - JOURNAL_QUEUE_BYTES / 4,
    [JOURNAL_CHANGES] = JOURNAL_QUEUE_BYTES,
};

static atomic_bool directed;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    uint64_t allowed[JOURNAL_CLASS_COUNT];
    uint64_t spent[JOURNAL_CLASS_COUNT];
    uint64_t window_end_ns;
    uint64_t over_rate; /* these two have not been said yet */
    uint64_t unwritten;
    uint64_t silent_until_ns;
} budget;

static bool is_within_rate(enum journal_class class) {
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    if (now_ns >= budget.window_end_ns) {
        budget.window_end_ns = now_ns + WINDOW_NS;
        for (size_t i = 0; i < JOURNAL_CLASS_COUNT; i++)
            budget.spent[i] = 0;
    }
    return budget.spent[class] < budget.allowed[class];
}

bool journal_has_room(enum journal_class class) {
    pthread_mutex_lock(&lock);
    bool has_room = is_within_rate(class) && journal_writer_has_room(queue_shares[class]);
    pthread_mutex_unlock(&lock);
    return has_room;
}

bool journal_send(struct journal_entry *entry, enum journal_class class) {
    bool sent = !directed;

    if (sent && !entry->incomplete)
        log_notice("%s", journal_entry_message(entry));
    if (!sent) {
        pthread_mutex_lock(&lock);
        if (!is_within_rate(class))
            budget.over_rate++;
        else if ((sent = journal_writer_offer(entry, queue_shares[class])))
            budget.spent[class]++;
        else
            budget.unwritten++;
        pthread_mutex_unlock(&lock);
    }
    journal_entry_release(entry);
    return sent;
}

void journal_change(int priority, const char *event, const char *const *fields, const char *format, ...) {
    char message[JOURNAL_TEXT_MAX];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    struct journal_entry entry = journal_entry_new(priority, event, "%s", message);
    for (; fields && *fields; fields += 2)
        journal_entry_text(&entry, fields[0], fields[1]);
    entry.is_diagnostic = priority <= LOG_WARNING;
    (void)journal_send(&entry, JOURNAL_CHANGES);
}

static void route_message(int priority, const char *line) {
    struct journal_entry entry = journal_entry_new(priority, "message", "%s", line);

    entry.is_diagnostic = true;
    (void)journal_send(&entry, JOURNAL_CHANGES);
}

int journal_direct(struct journal_output output, uint64_t samples_per_window) {
    int r = journal_writer_direct(output);
    if (r < 0)
        return r;
    pthread_mutex_lock(&lock);
    budget.allowed[JOURNAL_SAMPLES] = samples_per_window;
    budget.allowed[JOURNAL_CONDITIONS] = budget.allowed[JOURNAL_CHANGES] = JOURNAL_CHANGES_PER_WINDOW;
    budget.allowed[JOURNAL_FINDINGS] = JOURNAL_FINDINGS_PER_WINDOW;
    pthread_mutex_unlock(&lock);
    if (!atomic_exchange(&directed, true))
        log_route(route_message);
    return 0;
}

static void say_what_was_held_back(void) {
    CLEANUP(journal_entry_release)
    struct journal_entry entry = journal_entry_new(
        LOG_WARNING, "held-back",
        "entries held back: %" PRIu64 " over the rate limit, %" PRIu64 " that the output did not take",
        budget.over_rate, budget.unwritten);

    journal_entry_count(&entry, "OVER_RATE", budget.over_rate);
    journal_entry_count(&entry, "UNWRITTEN", budget.unwritten);
    if (!journal_writer_offer(&entry, JOURNAL_QUEUE_BYTES))
        return;
    budget.over_rate = budget.unwritten = 0;
    budget.silent_until_ns = clock_ns(CLOCK_MONOTONIC) + WINDOW_NS;
}

static void settle_account(bool is_last) {
    pthread_mutex_lock(&lock);
    budget.unwritten += journal_writer_take_refused();
    if (budget.over_rate + budget.unwritten > 0 &&
        (is_last || clock_ns(CLOCK_MONOTONIC) >= budget.silent_until_ns))
        say_what_was_held_back();
    pthread_mutex_unlock(&lock);
}

void journal_tick(void) {
    settle_account(false);
}

void journal_finish(void) {
    settle_account(true);
    journal_writer_drain(NS_PER_S);
}
