#include "daemon/serve/journal_condition.h"

#include <errno.h>
#include <string.h>

#include "daemon/serve/journal.h"
#include "lib/base/time.h"

struct episode {
    uint64_t identity;
    bool has_begun;       /* as far as the log says */
    bool was_held_back;   /* its next entry, which is therefore counted already */
    uint64_t contrary_ns; /* for how long the values have said otherwise */
    uint64_t since_ns;    /* on the wall clock */
    uint64_t held_ns;
    size_t group; /* + 1 in this period, or 0 when the row is gone */
    /* Kept for an end without a row. */
    char *subject;
    struct journal_entry keys;
};

struct table episodes_empty(void) {
    return TABLE_OF(struct episode, has_begun);
}

static void episode_release(struct episode *episode) {
    free(episode->subject);
    journal_entry_release(&episode->keys);
}

static bool holds(const struct log_plan *plan, struct value value) {
    enum relation relation = value.number < plan->threshold   ? RELATION_BELOW
                             : value.number > plan->threshold ? RELATION_ABOVE
                                                              : RELATION_EQUAL;
    return value_present(value) && (plan->relations & relation);
}

static int add_episode(struct table *episodes, uint64_t identity, const struct log_period *period,
                       size_t group) {
    struct row_words subject;
    struct episode episode = {
        .identity = identity,
        .since_ns = period->frame->wall_start_ns,
        .group = group + 1,
        .subject = strdup(row_subject(period, group, &subject)),
        .keys.fields = ARRAY_OF(char),
    };

    row_add_keys(&episode.keys, period, group);
    if (episode.subject && !episode.keys.incomplete && table_extend(episodes, &episode, 1) >= 0)
        return 0;
    episode_release(&episode);
    return -ENOMEM;
}

/* The entry that takes the episode to its other state. */
static struct journal_entry describe(const struct episode *episode, const char *log_name, int priority,
                                     const char *values) {
    struct journal_entry entry =
        episode->has_begun ? journal_entry_new(priority > LOG_NOTICE ? priority : LOG_NOTICE, "condition",
                                               "[%s] ends on %s after %.1fs: %s", log_name, episode->subject,
                                               ns_to_seconds(episode->held_ns), values)
                           : journal_entry_new(priority, "condition", "[%s] begins on %s: %s", log_name,
                                               episode->subject, values);

    journal_entry_text(&entry, "STATE", episode->has_begun ? "end" : "begin");
    entry.incomplete |=
        table_extend(&entry.fields, episode->keys.fields.rows, episode->keys.fields.count) < 0;
    journal_entry_time(&entry, "SINCE", episode->since_ns);
    if (episode->has_begun)
        journal_entry_number(&entry, "DURATION", ns_to_seconds(episode->held_ns));
    return entry;
}

static bool announce(const struct episode *episode, const struct log_plan *plan,
                     const struct log_period *period) {
    struct row_words summary;
    struct journal_entry entry =
        describe(episode, period->name, plan->priority,
                 episode->group ? row_summary(period, episode->group - 1, &summary) : "it no longer runs");

    if (episode->group)
        row_add_values(&entry, period, episode->group - 1);
    else
        journal_entry_text(&entry, "REASON", "gone");
    return journal_send(&entry, JOURNAL_CONDITIONS);
}

/* False when it is over. An entry that is held back is tried again, so that each begin gets its end. */
static bool advance(struct episode *episode, const struct log_plan *plan, const struct log_period *period) {
    bool is_true = episode->group && holds(plan, row_first_value(period, episode->group - 1));
    uint64_t length_ns = period->frame->covered_ns;

    if (is_true)
        episode->held_ns += length_ns + (episode->has_begun ? episode->contrary_ns : 0);
    if (is_true == episode->has_begun) {
        episode->contrary_ns = 0;
        return is_true;
    }
    episode->contrary_ns += length_ns;
    /* Periods are never exactly as long as was asked. */
    if (episode->contrary_ns + length_ns / 10 < plan->for_ns ||
        (episode->was_held_back && !journal_has_room(JOURNAL_CONDITIONS)))
        return true;
    episode->was_held_back = !announce(episode, plan, period);
    if (episode->was_held_back)
        return true;
    episode->contrary_ns = 0;
    episode->has_begun = is_true;
    return is_true;
}

int episodes_follow(struct table *episodes, const struct log_plan *plan, const struct log_period *period) {
    size_t kept = 0;

    TABLE_FOREACH(struct episode, episode, episodes)
        episode->group = 0;
    for (size_t group = 0; group < query_group_count(period->query); group++) {
        uint64_t identity = query_group_identity(period->query, group);
        struct episode *episode = table_find(episodes, &identity);

        if (episode)
            episode->group = group + 1;
        else if (holds(plan, row_first_value(period, group)) && row_is_worth_logging(period, group) &&
                 add_episode(episodes, identity, period, group) < 0)
            return -ENOMEM;
    }
    TABLE_FOREACH(struct episode, episode, episodes) {
        if (advance(episode, plan, period))
            *(struct episode *)table_at(episodes, kept++) = *episode;
        else
            episode_release(episode);
    }
    table_truncate(episodes, kept);
    return 0;
}

void episodes_close(struct table *episodes, const char *log_name) {
    TABLE_FOREACH(struct episode, episode, episodes) {
        if (episode->has_begun) {
            struct journal_entry entry = describe(episode, log_name, LOG_NOTICE, "it is no longer watched");
            journal_entry_text(&entry, "REASON", "unwatched");
            (void)journal_send(&entry, JOURNAL_CONDITIONS);
        }
        episode_release(episode);
    }
    table_release(episodes);
}
