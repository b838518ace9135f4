#include "tui/commands/diff_gate.h"

#include <math.h>
#include <string.h>

#include "tui/commands/runs_condition.h"

bool amount_parse(const char *text, double *ret, bool *ret_is_relative) {
    char *end = NULL;

    *ret = strtod(text, &end);
    if (end == text || !isfinite(*ret))
        return false;
    end += strspn(end, " \t");
    *ret_is_relative = *end == '%';
    if (*ret_is_relative)
        *ret /= 100;
    return end[*ret_is_relative] == '\0';
}

int gate_add(struct diff *diff, const char *text) {
    struct gate gate = { .text = text };
    struct condition condition;
    struct reason ignored;

    int r = condition_parse(text, &condition, &ignored);
    AUTO_FREE char *parts = condition.text;
    gate.on_rise = condition.accepted == ORDER_GREATER;
    if (r != -ENOMEM &&
        (r < 0 || (!gate.on_rise && condition.accepted != ORDER_LESS) ||
         !amount_parse(condition.value, &gate.limit, &gate.is_relative) || (gate.on_rise && gate.limit < 0)))
        return log_error(ERROR_USAGE,
                         "'%s' is not a limit such as 'run_s>10%%' for a rise or 'ipc<-5%%' for a fall; "
                         "a shell needs the quotes",
                         text);
    struct diff_metric *metric = parts ? diff_add_metric(diff, condition.key) : NULL;
    if (metric) {
        metric->asked_for = true;
        gate.metric = table_position(&diff->metrics, metric);
        gate.limit = fabs(gate.limit);
    }
    return metric && table_extend(&diff->gates, &gate, 1) >= 0 ? 0
                                                               : log_errno(-ENOMEM, "cannot read '%s'", text);
}

/* Where the noise is not known the limit alone decides, so that a short run cannot slip through. */
void gate_judge(struct gate *gate, const struct change *change) {
    double moved = gate->is_relative ? change->relative : change->value[1].number - change->value[0].number;

    gate->change = *change;
    if (isnan(change->relative))
        gate->result = GATE_MISSING;
    else if ((gate->on_rise ? moved : -moved) <= gate->limit)
        gate->result = GATE_PASSED;
    else
        gate->result = change->p > DIFF_ALPHA ? GATE_NOISE : GATE_FAILED;
}

const char *gate_result_name(enum gate_result result) {
    static const char *const names[] = { "passed", "noise", "failed", "missing" };
    return names[result];
}

bool gates_report(const struct diff *diff) {
    bool failed = false;

    TABLE_FOREACH(const struct gate, gate, &diff->gates) {
        const struct value *values = gate->change.value;
        size_t lacking = value_present(values[0]);
        failed |= gate->result >= GATE_FAILED;
        if (gate->result == GATE_MISSING)
            log_notice("%s cannot be checked: in %s the metric is %s", gate->text, diff->sides[lacking].path,
                       quality_name(values[lacking].quality));
        else if (gate->result != GATE_PASSED)
            log_notice("%s %s: from %.4g to %.4g (%+.1f%%)%s", gate->text,
                       gate->result == GATE_FAILED ? "fails" : "is exceeded, but within the noise",
                       values[0].number, values[1].number, 100 * gate->change.relative,
                       isnan(gate->change.p) ? ", not tested against noise" : "");
    }
    return failed;
}
