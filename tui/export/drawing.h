/* SVG's shapes and text, and what the parts of one metric's picture share. */
#pragma once

#include "tui/export/export.h"
#include "tui/export/palette.h"

enum {
    PAGE_WIDTH = 1200, /* between the margins; here and below, pixels */
    LINE_HEIGHT = 18,
    FILL_SIZE = 16,
};

#define FILL_MISSING "url(#missing)"

struct rectangle {
    double x;
    double y;
    double width;
    double height;
};

struct drawing {
    FILE *stream;
    const struct export *export;
    size_t index; /* of the metric */
    const struct readout_metric *metric;
    struct palette palette;
    double y; /* where the next part starts */
};

/* Returns `out`. */
const char *shade_fill(unsigned shade, char out[FILL_SIZE]);

/* `style` is a class of the page's, or NULL. `tip` and the formatted text may be any bytes. */
void draw_rectangle(FILE *stream, struct rectangle rectangle, const char *fill, const char *style,
                    const char *tip);
void draw_text(FILE *stream, double x, double y, const char *style, const char *format, ...)
    PRINTF_LIKE(5, 6);
/* From the left margin, over as many lines as it takes. */
void draw_paragraph(struct drawing *drawing, const char *style, const char *format, ...) PRINTF_LIKE(3, 4);
/* Room enough for text of the usual size in the usual fonts. */
double text_width(const char *text);

/* Writes the page around a body of that height. */
void draw_page(FILE *stream, const char *title, const char *body, size_t size, double height);

/* "250ms", "40s", "2min 30s", "6h". Returns `out`. */
char *duration_label(double seconds, char out[LABEL_SIZE]);
