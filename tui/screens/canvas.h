/* A screen in memory. Everything is painted here, so that it can be tested without a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <wchar.h>

#include "lib/base/log.h"
#include "lib/base/table.h"

enum {
    HEAT_LEVELS = 8
};

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_HEADING,
    STYLE_WARNING,
    STYLE_ALERT,
    STYLE_ACCENT,   /* keys and titles */
    STYLE_SELECTED, /* the row or place under the cursor; must show without colour too */
    STYLE_HEAT,     /* the first of HEAT_LEVELS, from cold to hot */
    STYLE_COUNT = STYLE_HEAT + HEAT_LEVELS,
};

struct rect {
    int x, y, width, height;
};

static inline bool rect_holds(struct rect rect, int x, int y) {
    return x >= rect.x && x < rect.x + rect.width && y >= rect.y && y < rect.y + rect.height;
}

/* These cut up to that much off an edge of `area`, and return it. */
struct rect rect_take_top(struct rect *area, int height);
struct rect rect_take_bottom(struct rect *area, int height);
struct rect rect_take_left(struct rect *area, int width);

/* The second cell of a wide character. */
#define CELL_COVERED ((wchar_t)1)

struct cell {
    wchar_t character; /* 0 where nothing was painted */
    enum style style;
};

struct canvas {
    int width, height;
    bool unicode; /* needs a UTF-8 locale; without it only ASCII is painted */
    struct table cells;
    unsigned misplaced; /* characters painted outside the canvas or over others: always a bug */
    unsigned shortened; /* texts that did not fit their room */
};

struct canvas canvas_empty(bool unicode);
void canvas_release(struct canvas *canvas);
/* Leaves a blank canvas of that size. */
int canvas_reset(struct canvas *canvas, int width, int height);

static inline struct cell *canvas_at(const struct canvas *canvas, int x, int y) {
    return table_at(&canvas->cells, (size_t)y * (size_t)canvas->width + (size_t)x);
}

/* The columns that the pen needs for these untrusted bytes. */
int canvas_text_width(const struct canvas *canvas, const char *text);

/* Writes along one line, and never at or past `end`. */
struct pen {
    struct canvas *canvas;
    int x, y, end;
};

/* A pen for a line of `area`. Outside the area it has no room. */
struct pen pen_at(struct canvas *canvas, struct rect area, int line);

static inline int pen_room(const struct pen *pen) {
    return pen->end - pen->x;
}

/* Hands the next `width` columns, or as many as there are, to a new pen. */
struct pen pen_take(struct pen *pen, int width);
void pen_skip(struct pen *pen, int width);
void pen_symbol(struct pen *pen, enum style style, wchar_t unicode, char ascii);
void pen_fill(struct pen *pen, enum style style, wchar_t unicode, char ascii);

/* These take untrusted bytes, and show where they had to shorten. */
void pen_text(struct pen *pen, enum style style, const char *text);
void pen_format(struct pen *pen, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);
void pen_right(struct pen *pen, enum style style, const char *text);
/* Shortens at the start, for paths. */
void pen_tail(struct pen *pen, enum style style, const char *text);
/* Shortens a path at the start, and any other name at the end. */
void pen_name(struct pen *pen, enum style style, const char *name);
