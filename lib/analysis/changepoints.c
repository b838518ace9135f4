/*
 * PELT (Killick, Fearnhead and Eckley, 2012) proposes the boundaries. It answers to any change that is
 * significant, so those that are small, or owed to one wild point, are then taken out again.
 */
#include "lib/analysis/changepoints.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "lib/monitor/statistics.h"

#define LEAST_CHANGE 0.3
/* Added to every variance, or a series that stands perfectly still would make any ripple a change. */
#define LEAST_VARIANCE 0.0025
#define SIGMA_PER_QUARTILE_RANGE 0.7413
/* Of each side's spread, that a change has to clear as well. */
#define SPREADS_APART 1.5

enum {
    SEGMENT_MIN = 2
};

static void describe_series(const struct points *points, size_t first, size_t end, size_t series,
                            struct profile *profile) {
    double values[POINTS_MAX];
    struct samples samples = { .values = values };

    for (size_t i = first; i < end; i++)
        if (!isnan(points->at[i].values[series]))
            values[samples.count++] = points->at[i].values[series];
    profile->levels[series] = NAN;
    if (2 * samples.count <= end - first)
        return;

    /* Whole ranks, so that an extreme value has no part in the quartile next to it. */
    size_t trimmed = (samples.count + 1) / 4;
    double share = samples.count > 1 ? (double)trimmed / (double)(samples.count - 1) : 0;
    samples.share = share;
    double low = statistic_quantile(&samples);
    samples.share = 1 - share;
    double high = statistic_quantile(&samples);

    double sum = 0;
    double seconds = 0;
    for (const struct point *point = points->at + first; point < points->at + end; point++)
        if (!isnan(point->values[series])) {
            sum += point->seconds * fmin(fmax(point->values[series], low), high);
            seconds += point->seconds;
        }
    profile->levels[series] = sum / seconds;
    profile->spreads[series] = SIGMA_PER_QUARTILE_RANGE * (high - low);
}

struct profile profile_of(const struct points *points, size_t first, size_t end) {
    struct profile profile = { .count = end - first };

    for (size_t i = first; i < end; i++)
        profile.seconds += points->at[i].seconds;
    for (size_t series = 0; series < points->series; series++)
        describe_series(points, first, end, series, &profile);
    return profile;
}

void profile_merge(struct profile *into, const struct profile *from, size_t series) {
    double share = from->seconds / (into->seconds + from->seconds);

    for (size_t i = 0; i < series; i++) {
        if (isnan(into->levels[i])) {
            into->levels[i] = from->levels[i];
            into->spreads[i] = from->spreads[i];
        } else if (!isnan(from->levels[i])) {
            into->levels[i] += share * (from->levels[i] - into->levels[i]);
            into->spreads[i] += share * (from->spreads[i] - into->spreads[i]);
        }
    }
    into->count += from->count;
    into->seconds += from->seconds;
}

double profile_contrast_in(const struct profile *a, const struct profile *b, size_t series) {
    double difference = fabs(a->levels[series] - b->levels[series]);
    /* A few points can agree by chance, so their own spread is no guide, and they must stand further off. */
    const struct profile *longer = a->count > b->count ? a : b;
    double doubt = 2 / (double)MIN(a->count, b->count);
    double least = LEAST_CHANGE + SPREADS_APART * (a->spreads[series] + b->spreads[series]) +
                   doubt * (LEAST_CHANGE + 2 * longer->spreads[series]);

    return isnan(difference) ? 0 : difference / least;
}

double profile_contrast(const struct profile *a, const struct profile *b, size_t series) {
    double most = 0;

    for (size_t i = 0; i < series; i++)
        most = fmax(most, profile_contrast_in(a, b, i));
    return most;
}

/* A possible start of the last segment, with the sums of the points since. */
struct candidate {
    size_t first;
    double total; /* the cost of all points, if it is that */
    struct {
        double count, sum, squares;
    } sums[SERIES_MAX];
};

/* Adds a point. The cost is twice the negative log-likelihood of normal series, each with its own variance.
 */
static double extend(struct candidate *candidate, const struct point *point, size_t series) {
    double cost = 0;

    for (size_t i = 0; i < series; i++) {
        __auto_type sums = &candidate->sums[i];
        if (!isnan(point->values[i])) {
            sums->count++;
            sums->sum += point->values[i];
            sums->squares += point->values[i] * point->values[i];
        }
        if (sums->count == 0)
            continue;
        double variance = (sums->squares - sums->sum * sums->sum / sums->count) / sums->count;
        if (variance > LEAST_VARIANCE / 1e6)
            cost += sums->count * log(1 + variance / LEAST_VARIANCE);
    }
    return cost;
}

/* For each number of points, where the last segment of their best partition starts. */
static void pelt(const struct points *points, size_t starts[POINTS_MAX + 1]) {
    struct candidate candidates[POINTS_MAX];
    double best[POINTS_MAX + 1] = { 0 };
    /* Schwarz's criterion for a place, a mean and a variance: a change may well be in one series alone. */
    double penalty = 3 * log((double)MAX(points->count, 8U));
    size_t count = 0;

    for (size_t end = 1; end <= points->count; end++) {
        if (isfinite(best[end - 1]))
            candidates[count++] = (struct candidate){ .first = end - 1 };
        best[end] = INFINITY;
        starts[end] = 0;
        for (struct candidate *it = candidates; it < candidates + count; it++) {
            it->total = best[it->first] + extend(it, &points->at[end - 1], points->series);
            if (end - it->first >= SEGMENT_MIN && it->total + penalty < best[end]) {
                best[end] = it->total + penalty;
                starts[end] = it->first;
            }
        }
        /* The best one always stays, since its total lacks the penalty. */
        for (size_t i = count; i-- > 0;)
            if (candidates[i].total > best[end])
                candidates[i] = candidates[--count];
    }
}

static struct segment segment_of(const struct points *points, size_t first, size_t end) {
    return (struct segment){ first, end, profile_of(points, first, end) };
}

/* How much more a point is like `b` than like `a`, in the series that tell them apart. */
static double leaning(const struct point *point, const struct profile *a, const struct profile *b,
                      size_t series) {
    double sum = 0;

    for (size_t i = 0; i < series; i++) {
        double value = point->values[i];
        double contrast = profile_contrast_in(a, b, i);
        if (contrast > 0 && !isnan(value))
            sum += contrast * (fabs(value - a->levels[i]) - fabs(value - b->levels[i])) /
                   fabs(a->levels[i] - b->levels[i]);
    }
    return sum;
}

/* Moves the boundary between a segment and the next to where the fewest points are on the wrong side. */
static void refine(const struct points *points, struct segment *pair) {
    size_t boundary = pair[0].end;
    double least = INFINITY;
    double sum = 0;

    for (size_t i = pair[0].first; i + 1 < pair[1].end; i++) {
        sum += leaning(&points->at[i], &pair[0].profile, &pair[1].profile, points->series);
        if (sum < least) {
            least = sum;
            boundary = i + 1;
        }
    }
    if (boundary == pair[0].end)
        return;
    pair[0] = segment_of(points, pair[0].first, boundary);
    pair[1] = segment_of(points, boundary, pair[1].end);
}

/* Joins the most alike neighbours until all are distinct and long enough. */
static size_t join_alike(const struct points *points, struct segment *segments, size_t count) {
    while (count > 1) {
        struct segment *weakest = NULL;
        double least = INFINITY;
        for (struct segment *pair = segments; pair + 1 < segments + count; pair++) {
            double contrast = profile_contrast(&pair[0].profile, &pair[1].profile, points->series);
            bool too_short = MIN(pair[0].profile.count, pair[1].profile.count) < SEGMENT_MIN;
            if ((contrast <= 1 || too_short) && contrast < least) {
                least = contrast;
                weakest = pair;
            }
        }
        if (!weakest)
            break;
        weakest[0] = segment_of(points, weakest[0].first, weakest[1].end);
        count--;
        memmove(weakest + 1, weakest + 2, (size_t)(segments + count - weakest - 1) * sizeof(*segments));
    }
    return count;
}

size_t changepoints_find(const struct points *points, struct segment segments[POINTS_MAX / 2]) {
    size_t starts[POINTS_MAX + 1];
    size_t count = 0;

    pelt(points, starts);
    for (size_t end = points->count; end > 0; end = starts[end])
        count++;
    for (size_t end = points->count, i = count; end > 0; end = starts[end])
        segments[--i] = segment_of(points, starts[end], end);

    /* A joint can leave its neighbours' boundaries out of place, and a move can leave a single point. */
    for (size_t before = 0; before != count;) {
        before = count;
        for (size_t i = 0; i + 1 < count; i++)
            refine(points, &segments[i]);
        count = join_alike(points, segments, count);
    }
    return count;
}
