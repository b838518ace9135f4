#include "tui/screens/help.h"

#include <sys/param.h>

#include "tui/screens/header.h"
#include "tui/screens/paragraph.h"

enum {
    TERM_WIDTH = 11,
    COLUMN_WIDTH = 40,
    COLUMNS_MAX = 3,
};

static const char *const section_names[SECTION_COUNT] = {
    [SECTION_VIEWS] = "Views",   [SECTION_MOVES] = "Selecting", [SECTION_METRICS] = "Metrics",
    [SECTION_TABLES] = "Tables", [SECTION_FILTERS] = "Filters", [SECTION_TIME] = "Time",
};

static const struct {
    const char *term;
    const char *meaning;
} glossary[] = {
    { "RUN, WAIT", "Time on a CPU, and time ready but kept off one; 100% is one CPU" },
    { "-", "Not measured, and never zero. Select it to read why" },
    { "~  *  ?", "After a number: estimated, scaled up from part of the time, stale" },
    { "x  off", "An offline CPU" },
    { "(P) (E)", "Performance and efficiency cores; of more kinds, (k0) is the slowest" },
    { "Memory", "The share of each NUMA node that is in use, cached files aside" },
    { "A B C", "On a time axis, where phases begin. View 7 lists them, with b" },
    { "Mouse", "Click a place, row, tab, key or the time bar; click again to zoom in" },
};

static void put_entry(struct pen pen, const char *term, const char *meaning) {
    struct pen field = pen_take(&pen, TERM_WIDTH);
    pen_format(&field, STYLE_ACCENT, " %s", term);
    pen_text(&pen, STYLE_PLAIN, meaning);
}

/* Both take the first line, which may lie above the area, and return the next free one. */

static int paint_section(struct canvas *canvas, struct rect area, int line, enum section section) {
    struct pen pen = pen_at(canvas, area, line++);

    pen_text(&pen, STYLE_STRONG, section_names[section]);
    for (size_t i = 0; i < binding_count; i++)
        if (bindings[i].section == section)
            put_entry(pen_at(canvas, area, line++), bindings[i].key_name, bindings[i].help);
    return line;
}

static int paint_page(struct canvas *canvas, struct rect area, int line, const struct screen *screen) {
    int columns = MAX(1, MIN(area.width / COLUMN_WIDTH, COLUMNS_MAX));
    struct rect rest = area;
    struct notes notes;

    header_notes(screen, &notes);
    for (size_t i = 0; i < notes.count; i++)
        line = paragraph_paint(canvas, area, line, STYLE_WARNING, notes.lines[i].text);
    int top = line;
    for (int column = 0, section = 0; column < columns; column++) {
        struct rect part = rect_take_left(
            &rest, column + 1 < columns ? MIN(area.width / columns, COLUMN_WIDTH + 4) : rest.width);
        for (int next = top; section < SECTION_COUNT * (column + 1) / columns; section++) {
            next = paint_section(canvas, part, next, (enum section)section);
            line = MAX(line, next);
        }
    }
    struct pen pen = pen_at(canvas, area, line++);
    pen_text(&pen, STYLE_STRONG, "Signs");
    for (size_t i = 0; i < ARRAY_SIZE(glossary); i++)
        put_entry(pen_at(canvas, area, line++), glossary[i].term, glossary[i].meaning);
    return line;
}

void help_paint(struct canvas *canvas, struct rect area, struct screen *screen) {
    int height = paint_page(canvas, (struct rect){ .width = area.width }, 0, screen);

    screen->help_scroll = MAX(0, MIN(screen->help_scroll, height - area.height));
    paint_page(canvas, area, -screen->help_scroll, screen);
}
