/* The [signal] sections: the metrics that phases are told apart by, and the words for their levels. */
#pragma once

#include "lib/analysis/changepoints.h"
#include "lib/monitor/evaluator.h"

enum {
    SIGNAL_WORDS_MAX = 8,
    SIGNAL_WORD_SIZE = 40,
    SIGNAL_TEXT_SIZE = 64,
};

struct signal {
    const struct config_section *section; /* named after its metric */
    double floor;                         /* changes well below it are noise; 0 until it is known */
    size_t word_count;
    struct {
        double from;
        char text[SIGNAL_WORD_SIZE];
    } words[SIGNAL_WORDS_MAX];

    bool measured; /* in this epoch */
    struct measure measure;
    bool is_share;
    char unit[SIGNAL_WORD_SIZE];
};

struct signals {
    size_t count;
    struct signal all[SERIES_MAX];
};

/* Borrows the configuration. */
int signals_read(const struct config *config, struct signals *ret, struct reason *why);
/* Measures them for the evaluator's whole selection. One that this epoch lacks has no values. */
int signals_bind(struct signals *signals, struct evaluator *evaluator);

/* After the evaluator ran on `seconds` of frames: a total as a rate, on the scale of a point. */
double signal_take(struct signal *signal, double seconds);
/* These two take a level on that scale. The word may be "". */
const char *signal_word(const struct signal *signal, double level);
char *signal_format(const struct signal *signal, double level, char out[SIGNAL_TEXT_SIZE]);
