#include "tui/screens/paragraph.h"

#include <stdio.h>
#include <string.h>

enum {
    PIECE_SIZE = 1024,
    CHARACTER_BYTES_MAX = 4,
};

static size_t character_length(const char *text) {
    size_t length = 1;

    while (length < CHARACTER_BYTES_MAX && (text[length] & 0xc0) == 0x80)
        length++;
    return length;
}

/* The bytes of the first line: up to a space if there is one, and one character at least. */
static size_t first_line_length(const struct canvas *canvas, const char *text, int width) {
    char character[CHARACTER_BYTES_MAX + 1];
    size_t length = 0;
    size_t last_space = 0;

    while (text[length]) {
        size_t size = character_length(text + length);
        snprintf(character, sizeof character, "%.*s", (int)size, text + length);
        last_space = text[length] == ' ' ? length : last_space;
        width -= canvas_text_width(canvas, character);
        if (length > 0 && (width < 0 || length + size >= PIECE_SIZE))
            return last_space ? last_space : length;
        length += size;
    }
    return length;
}

int paragraph_paint(struct canvas *canvas, struct rect area, int line, enum style style, const char *text) {
    char piece[PIECE_SIZE];

    for (; *text; line++) {
        size_t length = first_line_length(canvas, text, area.width);
        if (line >= 0 && line < area.height) {
            struct pen pen = pen_at(canvas, area, line);
            snprintf(piece, sizeof piece, "%.*s", (int)length, text);
            pen_text(&pen, style, piece);
        }
        text += length + strspn(text + length, " ");
    }
    return line;
}
