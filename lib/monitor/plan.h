/* The inside of an evaluator: steps, each of which makes one column of values for the rows of one grouping.
 */
#pragma once

#include "lib/monitor/evaluator.h"
#include "lib/monitor/history.h"
#include "lib/monitor/suspects.h"

/* Positions in the evaluator's tables. They are 64 bits wide to be part of keys. */
typedef uint64_t sheet_ref;
typedef uint64_t link_ref;
typedef uint64_t step_ref;

#define NO_ROW UINT32_MAX

/* The rows of a grouping. Every column has one more, the quiet row, which stands for tasks that did not run.
 */
struct sheet {
    struct grouping grouping;
    struct query *query; /* NULL while nothing is computed for it */
    size_t row_count;
    bool has_everyone; /* the filter left nothing out */
    bool needs_identities;
    struct table identities; /* of uint64_t */
    uint64_t round;          /* here and below: the evaluator's, once it is computed in that round */
};

/* Which row of an outer sheet holds each row of an inner one. */
struct link {
    sheet_ref inner;
    sheet_ref outer;
    const struct hwloc_obj *object; /* if set, the outer row is this object's, wherever the inner row is */
    uint64_t only_within;           /* unless this is set too: then rows elsewhere have none */
    struct table holders;           /* of uint32_t */
    /* Of uint32_t. The objects below an outer row are a list, from its first through each one's next. */
    struct table firsts;
    struct table nexts;
    uint64_t round;
};

enum step_kind {
    STEP_CONSTANT,
    STEP_METRIC,
    STEP_POINTWISE,
    STEP_LOOKUP,
    STEP_ACROSS,
    STEP_OVER,
    STEP_SUSPECTS,
};

/* Equal steps are made once. A step's operands come before it. */
struct step {
    uint64_t kind;
    sheet_ref sheet;
    const struct function *function;
    step_ref operands[OPERANDS_MAX];
    link_ref link;
    double number;
    double window_s;
    const char *text; /* a metric's name, or why a constant is missing */

    enum quality absence; /* if it never has a value, else QUALITY_EXACT */
    const char *cause;    /* of that */
    unsigned readings;    /* of enum readings_used */
    struct metric metric;
    struct history *history;
    struct suspects *suspects; /* its first operand's; the step that asks for the confidence owns it */
    unsigned suspects_column;
    size_t column;           /* its start in evaluator.values */
    bool looks_back;         /* it or an operand has a history */
    double longest_window_s; /* among those */
    uint64_t round;
};

struct evaluator {
    const struct monitors *monitors;
    const struct epoch *epoch;
    uint64_t interval_ns;
    bool is_lean;
    struct table sheets;
    struct table links;
    struct table steps;
    struct table bound;   /* the steps of monitors */
    struct table texts;   /* of char * */
    struct table values;  /* of struct value */
    struct table known;   /* of bool, for each of the values. Empty after a run, which works out all. */
    struct table scratch; /* of double */
    const struct query *earlier; /* has run on this frame, and saves the next one work; or NULL */

    /* Since evaluator_begin(). */
    uint64_t round;
    const struct frame *frame;
    const struct filter *filter;
};

/* Finds or adds the sheet. With `computed`, it gets its query. */
int plan_sheet(struct evaluator *evaluator, const struct grouping *grouping, bool computed, sheet_ref *ret);
/* Adds the steps for a name, in a view of this sheet. */
int plan_name(struct evaluator *evaluator, sheet_ref sheet, const char *name, step_ref *ret);
int plan_expression(struct evaluator *evaluator, sheet_ref sheet, const struct monitor *monitor,
                    step_ref *ret);
/* Works it out if need be. */
struct value plan_cell(const struct evaluator *evaluator, step_ref position, size_t row);
/* Sets up evaluator.bound. */
struct table plan_no_monitors(void);

static inline struct sheet *plan_sheet_at(const struct evaluator *evaluator, sheet_ref sheet) {
    return table_at(&evaluator->sheets, sheet);
}

static inline struct step *plan_step_at(const struct evaluator *evaluator, step_ref step) {
    return table_at(&evaluator->steps, step);
}
