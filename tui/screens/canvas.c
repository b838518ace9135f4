#include "tui/screens/canvas.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/text.h"

/* Text that is safe to show: every character takes one or two columns. */
struct safe_text {
    wchar_t characters[PATH_MAX];
    size_t count;
    int width;
};

struct rect rect_take_top(struct rect *area, int height) {
    struct rect top = *area;

    top.height = MAX(0, MIN(height, area->height));
    area->y += top.height;
    area->height -= top.height;
    return top;
}

struct rect rect_take_bottom(struct rect *area, int height) {
    struct rect bottom = *area;

    *area = rect_take_top(&bottom, area->height - height);
    return bottom;
}

struct rect rect_take_left(struct rect *area, int width) {
    struct rect left = *area;

    left.width = MAX(0, MIN(width, area->width));
    area->x += left.width;
    area->width -= left.width;
    return left;
}

struct canvas canvas_empty(bool unicode) {
    return (struct canvas){ .unicode = unicode, .cells = ARRAY_OF(struct cell) };
}

void canvas_release(struct canvas *canvas) {
    table_release(&canvas->cells);
}

int canvas_reset(struct canvas *canvas, int width, int height) {
    size_t count = (size_t)width * (size_t)height;

    table_truncate(&canvas->cells, 0);
    *canvas = (struct canvas){ .unicode = canvas->unicode, .cells = canvas->cells };
    if (count > 0 && !table_append(&canvas->cells, count))
        return -ENOMEM;
    canvas->width = width;
    canvas->height = height;
    return 0;
}

static void make_safe(const struct canvas *canvas, const char *raw, struct safe_text *text) {
    char escaped[PATH_MAX];

    text_escape(raw, canvas->unicode ? TEXT_TERMINAL : TEXT_ASCII, escaped, sizeof escaped);
    size_t count = mbstowcs(text->characters, escaped, PATH_MAX);
    text->count = count == (size_t)-1 ? 0 : count;
    text->width = 0;
    for (size_t i = 0; i < text->count; i++) {
        /* Terminals disagree on what joiners and combining marks do to the width of their neighbours. */
        if (wcwidth(text->characters[i]) < 1)
            text->characters[i] = L'?';
        text->width += wcwidth(text->characters[i]);
    }
}

int canvas_text_width(const struct canvas *canvas, const char *text) {
    struct safe_text safe;
    make_safe(canvas, text, &safe);
    return safe.width;
}

struct pen pen_at(struct canvas *canvas, struct rect area, int line) {
    bool inside = line >= 0 && line < area.height && area.width > 0;
    return (struct pen){ canvas, area.x, area.y + line, area.x + (inside ? area.width : 0) };
}

struct pen pen_take(struct pen *pen, int width) {
    struct pen part = *pen;
    pen_skip(pen, width);
    part.end = pen->x;
    return part;
}

void pen_skip(struct pen *pen, int width) {
    if (width > 0)
        pen->x += width < pen_room(pen) ? width : pen_room(pen);
}

static void put_cell(struct pen *pen, enum style style, wchar_t character) {
    struct canvas *canvas = pen->canvas;
    int x = pen->x++;

    if (x < 0 || x >= canvas->width || pen->y < 0 || pen->y >= canvas->height ||
        canvas_at(canvas, x, pen->y)->character)
        canvas->misplaced++;
    else
        *canvas_at(canvas, x, pen->y) = (struct cell){ character, style };
}

void pen_symbol(struct pen *pen, enum style style, wchar_t unicode, char ascii) {
    if (pen_room(pen) > 0)
        put_cell(pen, style, pen->canvas->unicode ? unicode : (wchar_t)ascii);
    else
        pen->canvas->shortened++;
}

void pen_fill(struct pen *pen, enum style style, wchar_t unicode, char ascii) {
    while (pen_room(pen) > 0)
        pen_symbol(pen, style, unicode, ascii);
}

/* Writes from character `first` on, while more than `reserve` columns remain. */
static void put_text(struct pen *pen, enum style style, const struct safe_text *text, size_t first,
                     int reserve) {
    for (size_t i = first; i < text->count; i++) {
        int width = wcwidth(text->characters[i]);
        if (width + reserve > pen_room(pen))
            break;
        put_cell(pen, style, text->characters[i]);
        if (width > 1)
            put_cell(pen, style, CELL_COVERED);
    }
}

void pen_text(struct pen *pen, enum style style, const char *text) {
    struct safe_text safe;

    make_safe(pen->canvas, text, &safe);
    bool fits = safe.width <= pen_room(pen);
    put_text(pen, style, &safe, 0, fits ? 0 : 1);
    if (!fits) {
        pen->canvas->shortened++;
        pen_symbol(pen, style, L'…', '>');
        pen->x = pen->end;
    }
}

void pen_format(struct pen *pen, enum style style, const char *format, ...) {
    char text[PATH_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    pen_text(pen, style, text);
}

void pen_right(struct pen *pen, enum style style, const char *text) {
    pen_skip(pen, pen_room(pen) - canvas_text_width(pen->canvas, text));
    pen_text(pen, style, text);
}

void pen_tail(struct pen *pen, enum style style, const char *text) {
    struct safe_text safe;
    size_t first = 0;

    make_safe(pen->canvas, text, &safe);
    if (safe.width > pen_room(pen)) {
        pen->canvas->shortened++;
        pen_symbol(pen, style, L'…', '<');
        for (int width = safe.width; width > pen_room(pen); first++)
            width -= wcwidth(safe.characters[first]);
    }
    put_text(pen, style, &safe, first, 0);
}

/* The end of a path tells more than its start, and a cut at a slash leaves whole names. */
void pen_name(struct pen *pen, enum style style, const char *name) {
    const char *end = NULL;

    if (*name != '/' || canvas_text_width(pen->canvas, name) <= pen_room(pen)) {
        pen_text(pen, style, name);
        return;
    }
    for (const char *slash = name + strlen(name); (slash = memrchr(name, '/', (size_t)(slash - name))) &&
                                                  canvas_text_width(pen->canvas, slash) < pen_room(pen);)
        end = slash;
    if (end)
        pen_symbol(pen, style, L'…', '<');
    pen_tail(pen, style, end ? end : name);
}
