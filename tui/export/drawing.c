#include "tui/export/drawing.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum {
    MARGIN = 24,
    TEXT_MAX = 1024,
    LINE_BYTES = 165,
};

static void put_escaped(FILE *stream, const char *raw) {
    char text[TEXT_ESCAPED_SIZE(TEXT_MAX)];

    for (const char *c = text_escape(raw, TEXT_TERMINAL, text, sizeof(text)); *c; c++) {
        /* U+FFFE and U+FFFF are valid UTF-8, but not XML. */
        if (strncmp(c, "\xef\xbf\xbe", 3) == 0 || strncmp(c, "\xef\xbf\xbf", 3) == 0) {
            c += 2;
            fprintf(stream, "\\xef\\xbf\\x%02x", (unsigned char)*c);
        } else if (strchr("<>&", *c)) {
            fprintf(stream, "&#%d;", *c);
        } else {
            fputc(*c, stream);
        }
    }
}

const char *shade_fill(unsigned shade, char out[FILL_SIZE]) {
    snprintf(out, FILL_SIZE, "#%06x", shade_colour(shade));
    return out;
}

void draw_rectangle(FILE *stream, struct rectangle rectangle, const char *fill, const char *style,
                    const char *tip) {
    fprintf(stream, "<rect x=\"%.6g\" y=\"%.7g\" width=\"%.6g\" height=\"%.7g\" fill=\"%s\"", rectangle.x,
            rectangle.y, rectangle.width, rectangle.height, fill);
    if (style)
        fprintf(stream, " class=\"%s\"", style);
    if (!tip) {
        fputs("/>\n", stream);
        return;
    }
    fputs("><title>", stream);
    put_escaped(stream, tip);
    fputs("</title></rect>\n", stream);
}

void draw_text(FILE *stream, double x, double y, const char *style, const char *format, ...) {
    char text[TEXT_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(stream, "<text x=\"%.6g\" y=\"%.7g\"", x, y);
    if (style)
        fprintf(stream, " class=\"%s\"", style);
    fputc('>', stream);
    put_escaped(stream, text);
    fputs("</text>\n", stream);
}

/* Up to a space if there is one, and never into a character. */
static size_t line_length(const char *text) {
    size_t length = strnlen(text, LINE_BYTES);
    const char *space = memrchr(text, ' ', length);

    if (!text[length])
        return length;
    if (space && space > text + LINE_BYTES / 2)
        return (size_t)(space - text) + 1;
    while (length > LINE_BYTES - 3 && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

void draw_paragraph(struct drawing *drawing, const char *style, const char *format, ...) {
    char text[TEXT_MAX];
    va_list arguments;

    va_start(arguments, format);
    if (vsnprintf(text, sizeof(text), format, arguments) >= TEXT_MAX)
        memcpy(text + TEXT_MAX - sizeof("..."), "...", sizeof("..."));
    va_end(arguments);
    for (const char *line = text; *line; line += line_length(line)) {
        drawing->y += LINE_HEIGHT;
        draw_text(drawing->stream, 0, drawing->y - 4, style, "%.*s", (int)line_length(line), line);
    }
}

double text_width(const char *text) {
    return ceil(6.8 * (double)strlen(text));
}

void draw_page(FILE *stream, const char *title, const char *body, size_t size, double height) {
    int width = PAGE_WIDTH + 2 * MARGIN;

    height = ceil(height) + 2 * MARGIN;
    fprintf(stream,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" viewBox=\"0 0 %d %.0f\" "
            "font-family=\"sans-serif\" font-size=\"11\">\n<title>",
            width, height, width, height);
    put_escaped(stream, title);
    fprintf(stream,
            "</title>\n<style>\n"
            ".title { font-size: 20px; font-weight: bold }\n"
            ".heading { font-size: 14px; font-weight: bold }\n"
            ".prose { font-size: 12px }\n"
            ".warning { fill: #a03000; font-weight: bold }\n"
            ".strong { font-weight: bold }\n"
            ".light { fill: #fff }\n"
            ".faint { fill: #666 }\n"
            ".middle { text-anchor: middle }\n"
            ".end { text-anchor: end }\n"
            ".box { stroke: #555 }\n"
            ".absent { stroke: #999; stroke-dasharray: 3 2 }\n"
            "text { pointer-events: none }\n"
            "</style>\n"
            "<pattern id=\"missing\" width=\"6\" height=\"6\" patternUnits=\"userSpaceOnUse\">"
            "<rect width=\"6\" height=\"6\" fill=\"#f2f2f2\"/>"
            "<path d=\"M-1 1l2-2M0 6l6-6M5 7l2-2\" stroke=\"#b8b8b8\"/></pattern>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<g transform=\"translate(%d %d)\" shape-rendering=\"crispEdges\">\n",
            MARGIN, MARGIN);
    fwrite(body, 1, size, stream);
    fputs("</g>\n</svg>\n", stream);
}

char *duration_label(double seconds, char out[LABEL_SIZE]) {
    double whole = round(seconds);
    bool in_hours = whole >= 3600;
    double small = in_hours ? round(whole / 60) : whole;

    if (seconds > 0 && seconds < 0.9995)
        snprintf(out, LABEL_SIZE, "%.3gms", seconds * 1e3);
    else if (whole < 60)
        snprintf(out, LABEL_SIZE, "%.3gs", seconds);
    else if (fmod(small, 60) == 0)
        snprintf(out, LABEL_SIZE, "%.0f%s", small / 60, in_hours ? "h" : "min");
    else
        snprintf(out, LABEL_SIZE, in_hours ? "%.0fh %.0fmin" : "%.0fmin %.0fs", floor(small / 60),
                 fmod(small, 60));
    return out;
}
