#include "tui/export/palette.h"

#include <math.h>

#include "lib/base/cleanup.h"

enum {
    DECADES_MAX = 6
};

void spread_add(struct spread *spread, double number) {
    spread->min = spread->count ? fmin(spread->min, number) : number;
    spread->max = spread->count ? fmax(spread->max, number) : number;
    spread->count++;
    if (number > 0) {
        spread->positive_count++;
        spread->log_sum += log10(number);
    }
}

double round_step(double number) {
    double power = pow(10, floor(log10(number)));
    double digit = number / power * (1 - 1e-9);

    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

struct palette palette_fit(const struct spread *spread) {
    if (spread->min == 0 && spread->max == 0)
        return (struct palette){ 0, 1, .ticks = 1 };

    double typical = spread->positive_count ? spread->log_sum / (double)spread->positive_count : 0;
    if (spread->min >= 0 && log10(spread->max) - typical > 1.5) {
        double top = ceil(log10(spread->max));
        double decades = fmin(top - floor(typical - 0.5), DECADES_MAX);
        return (struct palette){ pow(10, top - decades), pow(10, top), true, (unsigned)decades };
    }

    /* Clocks and temperatures stay far from zero, where all their differences would be lost. */
    bool is_narrow = spread->min > spread->max / 3 && spread->max - spread->min > spread->max / 100;
    double low = is_narrow ? spread->min : fmin(spread->min, 0);
    double high = spread->max > low ? spread->max : 0;
    double step = round_step(high / 5 - low / 5);
    double first = floor(low / step);
    double last = ceil(high / step - 1e-9);
    return (struct palette){ first * step, last * step,
                             .ticks = (unsigned)fmin(fmax(last - first, 1), PALETTE_TICKS_MAX) };
}

unsigned palette_shade(const struct palette *palette, double number) {
    double share = palette->logarithmic ? log(number / palette->low) / log(palette->high / palette->low)
                                        : (number - palette->low) / (palette->high - palette->low);

    return (unsigned)fmin(fmax(share * SHADES, 0), SHADES - 1);
}

double palette_tick(const struct palette *palette, unsigned tick) {
    double share = (double)tick / palette->ticks;

    return palette->logarithmic ? palette->low * pow(palette->high / palette->low, share)
                                : palette->low + (palette->high - palette->low) * share;
}

unsigned shade_colour(unsigned shade) {
    static const double stops[][3] = {
        { 255, 250, 205 }, { 190, 228, 160 }, { 80, 182, 180 }, { 36, 112, 172 }, { 20, 32, 96 },
    };
    size_t last = ARRAY_SIZE(stops) - 1;
    double position = (double)(shade * last) / (SHADES - 1);
    size_t stop = (size_t)fmin(position, (double)last - 1);
    unsigned colour = 0;

    for (size_t i = 0; i < 3; i++)
        colour = colour << 8 | (unsigned)lround(stops[stop][i] + (stops[stop + 1][i] - stops[stop][i]) *
                                                                     (position - (double)stop));
    return colour;
}
