/* One --fail-on: a limit on how far a metric of the whole run may move. */
#pragma once

#include "tui/commands/diff_model.h"

enum gate_result {
    GATE_PASSED,
    GATE_NOISE, /* past the limit, but noise explains it; this passes */
    GATE_FAILED,
    GATE_MISSING, /* this fails */
};

struct gate {
    const char *text; /* borrowed */
    size_t metric;
    bool on_rise;
    bool is_relative;
    double limit; /* not negative */
    struct change change;
    enum gate_result result;
};

/* Adds the gate and its metric. Logs its errors. */
int gate_add(struct diff *diff, const char *text);
void gate_judge(struct gate *gate, const struct change *change);
const char *gate_result_name(enum gate_result result);
/* Logs each gate that did not simply pass, and returns whether any failed. */
bool gates_report(const struct diff *diff);

/* Reads "10%" as 0.1, or a plain number. False for anything else. */
bool amount_parse(const char *text, double *ret, bool *ret_is_relative);
