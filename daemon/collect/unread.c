#include "daemon/collect/unread.h"

#include <math.h>

/* Rounding the running sum, not each part, makes the parts add up to the whole. */
struct dealer {
    uint64_t whole;
    double all_weights;
    double weights;
    uint64_t dealt;
};

static uint64_t deal(struct dealer *dealer, double weight) {
    uint64_t before = dealer->dealt;

    dealer->weights += weight;
    if (weight > 0)
        dealer->dealt = (uint64_t)round((double)dealer->whole * (dealer->weights / dealer->all_weights));
    return dealer->dealt - before;
}

/* The reads stretch a sampled slice. That adds cycles to it, but no faults or tracepoints. */
static double extent(const struct sched_slices *slices, bool by_slices) {
    return (double)(by_slices ? slices->count : slices->ns);
}

static double expected(const struct sched_work *row, size_t counter, bool by_slices, double mean_rate) {
    double sampled = extent(&row->sampled, by_slices);
    double rate = sampled > 0 ? (double)row->counts[counter].sampled / sampled : mean_rate;

    return rate * extent(&row->unread, by_slices);
}

static void share_counter(const struct programs *programs, size_t side_number, const struct sched_side *side,
                          size_t counter) {
    bool by_slices = programs->sizes.discrete_counters >> counter & 1;
    struct dealer value = { .whole = side->unread[counter].value };
    struct dealer missed = { .whole = side->unread[counter].missed_ns };

    for (uint32_t i = 0; i < side->used[SCHED_WORK]; i++)
        missed.all_weights += extent(&programs_work(programs, side_number, i)->unread, by_slices);
    if (missed.all_weights == 0)
        return;
    double mean_rate = (double)value.whole / missed.all_weights;
    for (uint32_t i = 0; i < side->used[SCHED_WORK]; i++)
        value.all_weights += expected(programs_work(programs, side_number, i), counter, by_slices, mean_rate);
    bool too_rare_to_sample = value.all_weights == 0;
    if (too_rare_to_sample)
        value.all_weights = missed.all_weights;

    for (uint32_t i = 0; i < side->used[SCHED_WORK]; i++) {
        struct sched_work *row = programs_work(programs, side_number, i);
        double unread = extent(&row->unread, by_slices);
        row->counts[counter].value +=
            deal(&value, too_rare_to_sample ? unread : expected(row, counter, by_slices, mean_rate));
        row->counts[counter].missed_ns += deal(&missed, unread);
    }
}

void unread_share_out(const struct programs *programs, size_t side_number, const struct sched_side *side) {
    for (size_t counter = 0; counter < programs->sizes.counter_count; counter++)
        if (side->unread[counter].value || side->unread[counter].missed_ns)
            share_counter(programs, side_number, side, counter);
}
