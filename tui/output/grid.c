#include "tui/output/grid.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "tui/output/units.h"

enum {
    COLUMN_GAP = 2
};

struct cell {
    char *text;
    int width;
    enum alignment alignment;
};

struct grid grid_empty(size_t columns) {
    return (struct grid){ .columns = columns, .cells = ARRAY_OF(struct cell) };
}

void grid_release(struct grid *grid) {
    TABLE_FOREACH(struct cell, cell, &grid->cells)
        free(cell->text);
    table_release(&grid->cells);
}

static int display_width(const char *text) {
    mbstate_t state = { 0 };
    int width = 0;

    for (size_t left = strlen(text); left > 0;) {
        wchar_t character = 0;
        size_t length = mbrtowc(&character, text, left, &state);
        if (length > left)
            return width + (int)left;
        width += wcwidth(character) < 0 ? 1 : wcwidth(character);
        text += length;
        left -= length;
    }
    return width;
}

void grid_add(struct grid *grid, enum alignment alignment, const char *text) {
    char escaped[KEY_TEXT_SIZE];
    struct cell *cell = table_append(&grid->cells, 1);

    text_escape(text, terminal_text_target(), escaped, sizeof(escaped));
    if (cell)
        *cell = (struct cell){ strdup(escaped), display_width(escaped), alignment };
    grid->out_of_memory |= !cell || !cell->text;
}

static void print_row(const struct cell *cells, const int *widths, size_t columns, FILE *stream) {
    /* Blanks are written only once text follows them, so that no line ends in any. */
    int blanks = 0;

    for (size_t column = 0; column < columns; column++) {
        const struct cell *cell = &cells[column];
        int padding = widths[column] - cell->width;
        int length = (int)strlen(cell->text);
        int trailing = 0;

        while (trailing < length && cell->text[length - trailing - 1] == ' ')
            trailing++;
        blanks += cell->alignment == ALIGN_RIGHT ? padding : 0;
        if (trailing < length) {
            fprintf(stream, "%*s%.*s", blanks, "", length - trailing, cell->text);
            blanks = 0;
        }
        blanks += trailing + COLUMN_GAP + (cell->alignment == ALIGN_LEFT ? padding : 0);
    }
    fputc('\n', stream);
}

int grid_print(const struct grid *grid, FILE *stream) {
    AUTO_FREE int *widths = calloc(grid->columns, sizeof(*widths));
    if (!widths || grid->out_of_memory)
        return -ENOMEM;

    TABLE_FOREACH(struct cell, cell, &grid->cells) {
        int *width = &widths[table_position(&grid->cells, cell) % grid->columns];
        *width = MAX(*width, cell->width);
    }
    for (size_t first = 0; first + grid->columns <= grid->cells.count; first += grid->columns)
        print_row(table_at(&grid->cells, first), widths, grid->columns, stream);
    return 0;
}
