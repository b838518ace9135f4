/* Runs an evaluator's steps on a frame. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "lib/monitor/gathering.h"
#include "lib/monitor/plan.h"

static void *resize(struct table *table, size_t count) {
    if (count > table->count && !table_append(table, count - table->count))
        return NULL;
    return table->rows;
}

static int run_sheet(struct evaluator *evaluator, struct sheet *sheet, const struct frame *frame,
                     const struct filter *filter) {
    if (query_run_after(sheet->query, evaluator->earlier, evaluator->epoch, frame, filter) < 0)
        return -ENOMEM;
    if (!evaluator->earlier || !grouping_is_by_cpu(query_grouping(evaluator->earlier)))
        evaluator->earlier = sheet->query;
    sheet->row_count = query_group_count(sheet->query);
    sheet->has_everyone = !filter_selects_tasks(filter) && !filter->has_cpus && !filter->skipped_cgroup;
    if (!sheet->needs_identities)
        return 0;
    uint64_t *identities = resize(&sheet->identities, sheet->row_count + 1);
    if (!identities)
        return -ENOMEM;
    for (size_t row = 0; row < sheet->row_count; row++)
        identities[row] = query_group_identity(sheet->query, row);
    identities[sheet->row_count] = IDENTITY_QUIET;
    return 0;
}

static uint32_t find_holder(const struct link *link, const struct sheet *inner, const struct sheet *outer,
                            size_t row) {
    size_t holder = 0;
    size_t own = 0;

    if (!query_find_holder(outer->query, inner->query, row, link->object, &holder))
        return NO_ROW;
    if (link->only_within &&
        !(query_find_holder(outer->query, inner->query, row, NULL, &own) && own == holder))
        return NO_ROW;
    return (uint32_t)holder;
}

static int run_link(const struct evaluator *evaluator, struct link *link) {
    const struct sheet *inner = plan_sheet_at(evaluator, link->inner);
    const struct sheet *outer = plan_sheet_at(evaluator, link->outer);
    uint32_t *holders = resize(&link->holders, inner->row_count + 1);
    uint32_t *nexts = resize(&link->nexts, inner->row_count + 1);
    uint32_t *firsts = resize(&link->firsts, outer->row_count + 1);

    if (!holders || !nexts || !firsts)
        return -ENOMEM;
    for (size_t row = 0; row <= outer->row_count; row++)
        firsts[row] = NO_ROW;
    for (size_t row = inner->row_count + 1; row-- > 0;) {
        holders[row] = find_holder(link, inner, outer, row);
        if (holders[row] != NO_ROW && query_group_is_object(inner->query, row)) {
            nexts[row] = firsts[holders[row]];
            firsts[holders[row]] = (uint32_t)row;
        }
    }
    return 0;
}

static struct value across(const struct evaluator *evaluator, const struct step *step,
                           const struct value *operand, size_t row) {
    const struct link *link = table_at(&evaluator->links, step->link);
    const struct query *inner = plan_sheet_at(evaluator, link->inner)->query;
    const uint32_t *nexts = table_at(&link->nexts, 0);
    struct gathering gathering = { .samples = { table_at(&evaluator->scratch, 0), .share = step->number } };

    for (uint32_t below = *(uint32_t *)table_at(&link->firsts, row); below != NO_ROW; below = nexts[below])
        if (step->readings & READS_CGROUPS || !query_group_has_only_readings(inner, below))
            gathering_add(&gathering, operand[below]);
    if (gathering.samples.count == 0 && !gathering.of_missing)
        gathering.of_missing = query_group_presence(plan_sheet_at(evaluator, step->sheet)->query, row);
    return gathering_result(&gathering, step->function);
}

static struct value step_value(const struct evaluator *evaluator, const struct step *step,
                               const struct sheet *sheet, const struct value *const operands[], size_t row) {
    switch (step->kind) {
    case STEP_METRIC:
        return metric_value(&step->metric, sheet->query, row);
    case STEP_POINTWISE: {
        struct value values[OPERANDS_MAX];
        for (unsigned i = 0; i < OPERANDS_MAX && i < step->function->operands; i++)
            values[i] = operands[i][row];
        return function_apply(step->function, values);
    }
    case STEP_LOOKUP: {
        const struct link *link = table_at(&evaluator->links, step->link);
        uint32_t holder = *(uint32_t *)table_at(&link->holders, row);
        return holder == NO_ROW ? value_missing(QUALITY_UNDEFINED) : operands[0][holder];
    }
    case STEP_ACROSS:
        return across(evaluator, step, operands[0], row);
    case STEP_OVER:
        return history_value(step->history, *(uint64_t *)table_at(&sheet->identities, row));
    case STEP_SUSPECTS:
        return suspects_answer(step->suspects, *(uint64_t *)table_at(&sheet->identities, row),
                               step->function->question, step->suspects_column);
    default:
        return (struct value){ .number = step->number };
    }
}

static void find_operands(const struct evaluator *evaluator, const struct step *step,
                          const struct value *operands[OPERANDS_MAX]) {
    for (size_t i = 0; i < OPERANDS_MAX; i++)
        operands[i] = table_at(&evaluator->values, plan_step_at(evaluator, step->operands[i])->column);
}

static struct value choose(const struct evaluator *evaluator, const struct step *step, size_t row) {
    struct value values[OPERANDS_MAX] = { plan_cell(evaluator, step->operands[0], row) };
    enum quality ignored;
    size_t taken = (size_t)(step->function->choose(values, &ignored) - values);

    values[taken] = plan_cell(evaluator, step->operands[taken], row);
    return function_apply(step->function, values);
}

static struct value work_out(const struct evaluator *evaluator, const struct step *step, size_t row) {
    const struct value *operands[OPERANDS_MAX] = { 0 };

    if (step->absence)
        return value_missing(step->absence);
    if (step->kind == STEP_POINTWISE) {
        struct value values[OPERANDS_MAX];
        if (step->function->choose)
            return choose(evaluator, step, row);
        for (unsigned i = 0; i < OPERANDS_MAX && i < step->function->operands; i++)
            values[i] = plan_cell(evaluator, step->operands[i], row);
        return function_apply(step->function, values);
    }
    if (step->kind == STEP_LOOKUP || step->kind == STEP_ACROSS) {
        const struct link *link = table_at(&evaluator->links, step->link);
        const uint32_t *nexts = table_first(&link->nexts);
        uint32_t other =
            *(uint32_t *)table_at(step->kind == STEP_LOOKUP ? &link->holders : &link->firsts, row);
        /* All of them first, since each may need the scratch that across() fills. */
        for (; other != NO_ROW; other = step->kind == STEP_LOOKUP ? NO_ROW : nexts[other])
            plan_cell(evaluator, step->operands[0], other);
        find_operands(evaluator, step, operands);
    }
    return step_value(evaluator, step, plan_sheet_at(evaluator, step->sheet), operands, row);
}

struct value plan_cell(const struct evaluator *evaluator, step_ref position, size_t row) {
    const struct step *step = plan_step_at(evaluator, position);
    size_t cell = step->column + row;
    struct value *value = (struct value *)evaluator->values.rows + cell;
    bool *known = (bool *)evaluator->known.rows;

    if (step->kind == STEP_CONSTANT && !step->absence)
        return *value = (struct value){ .number = step->number };
    if (cell < evaluator->known.count && !known[cell]) {
        *value = work_out(evaluator, step, row);
        known[cell] = true;
    }
    return *value;
}

struct operand {
    const struct evaluator *evaluator;
    step_ref step;
};

static struct value operand_in_row(const void *context, size_t row) {
    const struct operand *operand = context;
    return plan_cell(operand->evaluator, operand->step, row);
}

static int gather_suspects(const struct evaluator *evaluator, const struct step *step,
                           const struct frame *sample) {
    const struct sheet *sheet = plan_sheet_at(evaluator, step->sheet);
    bool is_first = step->function->question == SUSPECT_CONFIDENCE;
    struct operand operand = { evaluator, step->operands[is_first ? 0 : 1] };
    struct suspect_values values = { operand_in_row, &operand };

    if (is_first)
        return suspects_add(step->suspects, evaluator->epoch, sample,
                            sheet->has_everyone ? sheet->query : NULL, sheet->row_count,
                            table_at(&sheet->identities, 0), values);
    if (step->suspects_column > 0)
        suspects_add_column(step->suspects, step->suspects_column, values);
    return 0;
}

static int take_sample(const struct evaluator *evaluator, const struct step *step,
                       const struct frame *sample) {
    const struct sheet *sheet = plan_sheet_at(evaluator, step->sheet);
    const struct value *operands[OPERANDS_MAX];

    if (!step->history)
        return step->suspects ? gather_suspects(evaluator, step, sample) : 0;
    for (unsigned i = 0; evaluator->known.count && i < step->function->operands; i++)
        for (size_t row = 0; row <= sheet->row_count; row++)
            plan_cell(evaluator, step->operands[i], row);
    find_operands(evaluator, step, operands);
    return history_add(step->history, sample->start_ns, sample->end_ns, sheet->row_count,
                       table_at(&sheet->identities, 0), operands);
}

static int run_step(const struct evaluator *evaluator, const struct step *step, const struct frame *sample) {
    const struct sheet *sheet = plan_sheet_at(evaluator, step->sheet);
    struct value *column = table_at(&evaluator->values, step->column);
    const struct value *operands[OPERANDS_MAX];

    if (sample && take_sample(evaluator, step, sample) < 0)
        return -ENOMEM;
    find_operands(evaluator, step, operands);
    for (size_t row = 0; row <= sheet->row_count; row++)
        column[row] =
            step->absence ? value_missing(step->absence) : step_value(evaluator, step, sheet, operands, row);
    return 0;
}

static int run(struct evaluator *evaluator, const struct frame *frame, const struct filter *filter,
               bool is_sample) {
    size_t most_rows = 0;
    size_t cells = 0;

    table_truncate(&evaluator->known, 0);
    evaluator->earlier = NULL;
    TABLE_FOREACH(struct sheet, sheet, &evaluator->sheets)
        if (sheet->query && grouping_is_by_cpu(&sheet->grouping) &&
            run_sheet(evaluator, sheet, frame, filter) < 0)
            return -ENOMEM;
    TABLE_FOREACH(struct sheet, sheet, &evaluator->sheets) {
        if (sheet->query && !grouping_is_by_cpu(&sheet->grouping) &&
            run_sheet(evaluator, sheet, frame, filter) < 0)
            return -ENOMEM;
        most_rows = MAX(most_rows, sheet->row_count);
    }
    TABLE_FOREACH(struct link, link, &evaluator->links)
        if (run_link(evaluator, link) < 0)
            return -ENOMEM;
    TABLE_FOREACH(struct step, step, &evaluator->steps) {
        step->column = cells;
        cells += plan_sheet_at(evaluator, step->sheet)->row_count + 1;
    }
    if (!resize(&evaluator->values, cells + 1) || !resize(&evaluator->scratch, most_rows + 1))
        return -ENOMEM;
    TABLE_FOREACH(const struct step, step, &evaluator->steps)
        if (run_step(evaluator, step, is_sample ? frame : NULL) < 0)
            return -ENOMEM;
    return 0;
}

int evaluator_sample(struct evaluator *evaluator, const struct frame *frame, const struct filter *filter) {
    return run(evaluator, frame, filter, true);
}

int evaluator_run(struct evaluator *evaluator, const struct frame *frame, const struct filter *filter) {
    return run(evaluator, frame, filter, false);
}

void evaluator_begin(struct evaluator *evaluator, const struct frame *frame, const struct filter *filter) {
    evaluator->round++;
    evaluator->earlier = NULL;
    evaluator->frame = frame;
    evaluator->filter = filter;
    table_truncate(&evaluator->known, 0);
}

static int compute_sheet(struct evaluator *evaluator, struct sheet *sheet) {
    if (sheet->round == evaluator->round)
        return 0;
    sheet->round = evaluator->round;
    if (run_sheet(evaluator, sheet, evaluator->frame, evaluator->filter) < 0)
        return -ENOMEM;
    return resize(&evaluator->scratch, sheet->row_count + 1) ? 0 : -ENOMEM;
}

static int compute_step(struct evaluator *evaluator, step_ref position) {
    struct step *step = plan_step_at(evaluator, position);
    struct sheet *sheet = plan_sheet_at(evaluator, step->sheet);

    if (step->round == evaluator->round)
        return 0;
    step->round = evaluator->round;
    if (compute_sheet(evaluator, sheet) < 0)
        return -ENOMEM;
    /* Unused operands are step 0, which costs less to compute than to tell apart. */
    for (size_t i = 0; i < OPERANDS_MAX; i++)
        if (compute_step(evaluator, step->operands[i]) < 0)
            return -ENOMEM;
    if (step->kind == STEP_LOOKUP || step->kind == STEP_ACROSS) {
        struct link *link = table_at(&evaluator->links, step->link);
        if (link->round != evaluator->round && run_link(evaluator, link) < 0)
            return -ENOMEM;
        link->round = evaluator->round;
    }
    step->column = evaluator->known.count;
    if (!table_append(&evaluator->known, sheet->row_count + 1) ||
        !resize(&evaluator->values, evaluator->known.count))
        return -ENOMEM;
    return take_sample(evaluator, step, evaluator->frame);
}

int evaluator_compute(struct evaluator *evaluator, const struct measure *measure) {
    return compute_step(evaluator, measure->step);
}
