/* What people read in stat's table. */
#include <string.h>

#include "tests/unit/sample.h"
#include "tui/output/report.h"
#include "tui/output/units.h"

static void assert_shows(double number, const char *expected) {
    struct metric metric = { .unit = UNIT_NUMBER, .unit_label = "" };
    char text[VALUE_TEXT_SIZE];

    assert_string_equal(value_format((struct value){ .number = number }, &metric, text, sizeof(text)),
                        expected);
}

static void numbers_of_any_size_keep_their_digits(void **state) {
    (void)state;
    assert_shows(0, "0");
    assert_shows(0.0143, "0.0143");
    assert_shows(-0.5, "-0.500");
    assert_shows(0.9999, "1.00");
    assert_shows(1.234e-7, "1.2e-07");
    assert_shows(12.34e6, "12.3M");
    assert_shows(1e300, "1e+300");
}

static void the_legend_has_the_lowest_coverage_of_a_scaled_counter(void **state) {
    CLEANUP(epoch_freep) struct epoch *epoch = sample_epoch("core:2 pu:1");
    CLEANUP(frame_freep) struct frame *frame = sample_empty_frame(epoch, 1);
    CLEANUP(evaluator_freep) struct evaluator *evaluator = NULL;
    CLEANUP(table_release) struct table columns = ARRAY_OF(struct column);
    CLEANUP(filter_release) struct filter filter = filter_empty();
    struct grouping by_pu = { 1, { { DIMENSION_LEVEL, HWLOC_OBJ_PU } } };
    struct column *column = table_append(&columns, 1);
    char name[] = "cycles";
    char text[1024] = "";
    struct reason why;

    (void)state;
    for (uint64_t cpu = 0; cpu < 2; cpu++) {
        struct work_row *row = sample_work(frame, cpu, sample_task(frame, 100 + cpu, "t"), "/");
        row->run_ns = SAMPLE_INTERVAL_NS;
        row->counts[0].value = 1000;
        row->counts[0].missed_ns = (cpu + 2) * SAMPLE_INTERVAL_NS / 4;
    }
    column->name = name;
    assert_int_equal(evaluator_new(sample_shipped_monitors(), epoch, SAMPLE_INTERVAL_NS, &evaluator), 0);
    assert_int_equal(evaluator_measure(evaluator, &by_pu, name, &column->measure, &why), 0);
    assert_int_equal(evaluator_run(evaluator, frame, &filter), 0);

    struct report report = { .epoch = epoch,
                             .frame = frame,
                             .query = column->measure.query,
                             .columns = &columns,
                             .rows = ARRAY_OF(struct report_row) };
    FILE *stream = fmemopen(text, sizeof(text), "w");
    assert_int_equal(report_sort_rows(&report), 0);
    assert_int_equal(report_print_table(&report, stream), 0);
    fclose(stream);
    table_release(&report.rows);
    assert_non_null(strstr(text, "scaled up; lowest coverage: cycles 25.0%\n"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_any_size_keep_their_digits),
        cmocka_unit_test(the_legend_has_the_lowest_coverage_of_a_scaled_counter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
