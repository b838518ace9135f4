#include "tui/output/records.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "tui/output/csv.h"
#include "tui/output/grid.h"
#include "tui/output/json.h"
#include "tui/output/output.h"
#include "tui/output/units.h"

enum {
    COLUMN_GAP = 2, /* that of a grid */
    WRAP_WIDTH_MIN = 24
};

struct listing {
    json_t *records;
    const char *name;
    const struct record_field *fields;
};

static int print_json(const struct listing *listing, FILE *stream) {
    json_auto_t *object = json_pack("{sO}", listing->name, listing->records);
    return object ? json_print_line(object, stream) : -ENOMEM;
}

static int print_csv(const struct listing *listing, FILE *stream) {
    struct csv csv = { .stream = stream };

    for (const struct record_field *field = listing->fields; field->name; field++)
        csv_text(&csv, field->name);
    csv_end_row(&csv);
    for (size_t i = 0; i < json_array_size(listing->records); i++) {
        for (const struct record_field *field = listing->fields; field->name; field++) {
            const json_t *value = json_object_get(json_array_get(listing->records, i), field->name);
            if (json_is_number(value))
                csv_number(&csv, "%.15g", json_number_value(value));
            else if (json_is_boolean(value))
                csv_text(&csv, json_is_true(value) ? "true" : "false");
            else
                csv_text(&csv, json_is_string(value) ? json_string_value(value) : "");
        }
        csv_end_row(&csv);
    }
    return 0;
}

static const char *cell_text(const json_t *record, const struct record_field *field,
                             char buffer[VALUE_TEXT_SIZE]) {
    const json_t *value = json_object_get(record, field->name);

    if (json_is_string(value))
        return json_string_value(value);
    if (json_is_boolean(value))
        return json_is_true(value) ? "yes" : "no";
    if (!json_is_number(value))
        return field->kind == FIELD_TEXT ? "" : "-";
    if (field->kind == FIELD_SIGNED_SHARE)
        snprintf(buffer, VALUE_TEXT_SIZE, "%+.3f%%", 100 * json_number_value(value));
    else
        snprintf(buffer, VALUE_TEXT_SIZE, "%.15g", json_number_value(value));
    return buffer;
}

/* What the other columns leave of a terminal's line. 0 for no wrapping, which suits grep. */
static size_t last_column_width(const struct listing *listing, const struct record_field *last,
                                FILE *stream) {
    char buffer[VALUE_TEXT_SIZE];
    struct winsize terminal;
    size_t used = 0;

    if (ioctl(fileno(stream), TIOCGWINSZ, &terminal) < 0)
        return 0;
    for (const struct record_field *field = listing->fields; field < last; field++) {
        size_t width = strlen(field->name);
        for (size_t i = 0; i < json_array_size(listing->records); i++)
            width = MAX(width, strlen(cell_text(json_array_get(listing->records, i), field, buffer)));
        used += field->place == PLACE_COLUMN ? width + COLUMN_GAP : 0;
    }
    return terminal.ws_col >= used + WRAP_WIDTH_MIN ? terminal.ws_col - used : 0;
}

static void skip_to_last_column(struct grid *grid) {
    for (size_t i = 1; i < grid->columns; i++)
        grid_add(grid, ALIGN_LEFT, "");
}

static void add_wrapped(struct grid *grid, const char *text, size_t width) {
    while (width > 0 && strlen(text) > width) {
        const char *gap = memrchr(text, ' ', width + 1);
        char line[KEY_TEXT_SIZE];
        if (!gap && !(gap = strchr(text, ' ')))
            break;
        snprintf(line, sizeof(line), "%.*s", (int)(gap - text), text);
        grid_add(grid, ALIGN_LEFT, line);
        skip_to_last_column(grid);
        text = gap + 1;
    }
    grid_add(grid, ALIGN_LEFT, text);
}

/* A NULL record stands for the headings. */
static void add_row(struct grid *grid, const struct record_field *field, const json_t *record, size_t width) {
    char buffer[VALUE_TEXT_SIZE];

    for (size_t column = 0; field->name; field++) {
        if (field->place != PLACE_COLUMN)
            continue;
        const char *text = record ? cell_text(record, field, buffer) : field->name;
        if (++column == grid->columns && field->kind == FIELD_TEXT)
            add_wrapped(grid, text, width);
        else
            grid_add(grid, field->kind == FIELD_TEXT ? ALIGN_LEFT : ALIGN_RIGHT, text);
    }
}

static void add_lines_below(struct grid *grid, const struct record_field *field, const json_t *record,
                            size_t width) {
    for (; field->name; field++) {
        const char *text = json_string_value(json_object_get(record, field->name));
        char line[KEY_TEXT_SIZE];
        if (field->place != PLACE_BELOW || !text)
            continue;
        snprintf(line, sizeof(line), "%s: %s", field->name, text);
        skip_to_last_column(grid);
        add_wrapped(grid, line, width);
    }
}

static int print_table(const struct listing *listing, FILE *stream) {
    const struct record_field *last = listing->fields;
    size_t columns = 0;

    for (const struct record_field *field = listing->fields; field->name; field++) {
        columns += field->place == PLACE_COLUMN;
        last = field->place == PLACE_COLUMN ? field : last;
    }
    CLEANUP(grid_release) struct grid grid = grid_empty(columns);
    size_t width = last_column_width(listing, last, stream);

    add_row(&grid, listing->fields, NULL, width);
    for (size_t i = 0; i < json_array_size(listing->records); i++) {
        add_row(&grid, listing->fields, json_array_get(listing->records, i), width);
        add_lines_below(&grid, listing->fields, json_array_get(listing->records, i), width);
    }
    return grid_print(&grid, stream);
}

int records_write(json_t *records, const char *name, const struct record_field *fields,
                  const struct output_options *where) {
    static int (*const printers[FORMAT_COUNT])(const struct listing *listing, FILE *stream) = {
        [FORMAT_TABLE] = print_table,
        [FORMAT_JSON] = print_json,
        [FORMAT_CSV] = print_csv,
    };
    struct output output;

    int r = output_open(&output, where->path);
    if (r < 0)
        return r;
    r = printers[where->format](&(struct listing){ records, name, fields }, output.stream);
    r = r < 0 ? log_errno(r, "cannot list the %s", name) : output_flush(&output);
    int closed = output_close(&output);
    return r < 0 ? r : closed;
}
