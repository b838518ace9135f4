/* Finds where several series change their level. Plain numbers: nothing here knows of frames. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SERIES_MAX = 16,
    POINTS_MAX = 256
};

/* Values are on a scale where a difference of 0.3 is just worth telling, and NAN where missing. */
struct point {
    double seconds;
    double values[SERIES_MAX];
};

struct points {
    const struct point *at;
    size_t count; /* at most POINTS_MAX */
    size_t series;
};

/* What is typical of some points, whatever their highest and lowest quarter hold. */
struct profile {
    size_t count;
    double seconds;
    double levels[SERIES_MAX]; /* NAN for a series that most of them lack */
    double spreads[SERIES_MAX];
};

struct profile profile_of(const struct points *points, size_t first, size_t end);
void profile_merge(struct profile *into, const struct profile *from, size_t series);
/* The difference in one series, over the least that counts. 0 if either lacks it. */
double profile_contrast_in(const struct profile *a, const struct profile *b, size_t series);
/* The largest of those in the first `series`: above 1, the two are distinct. */
double profile_contrast(const struct profile *a, const struct profile *b, size_t series);

struct segment {
    size_t first;
    size_t end;
    struct profile profile;
};

/* Covers the points with segments, each distinct from the next, and returns how many. */
size_t changepoints_find(const struct points *points, struct segment segments[POINTS_MAX / 2]);
