#include "tui/output/csv.h"

#include <stdarg.h>
#include <string.h>

#include "tui/output/units.h"

static void begin_cell(struct csv *csv) {
    if (csv->in_row)
        fputc(',', csv->stream);
    csv->in_row = true;
}

void csv_text(struct csv *csv, const char *text) {
    char escaped[KEY_TEXT_SIZE];

    text_escape(text, TEXT_TERMINAL, escaped, sizeof(escaped));
    /* In many locales a spreadsheet splits at semicolons. */
    const char *quote = strpbrk(escaped, ",\";") ? "\"" : "";
    char first = escaped[strspn(escaped, " ")];

    begin_cell(csv);
    fputs(quote, csv->stream);
    if (first && strchr("=+-@", first))
        fputc('\'', csv->stream);
    for (const char *c = escaped; *c; c++) {
        if (*c == '"')
            fputc('"', csv->stream);
        fputc(*c, csv->stream);
    }
    fputs(quote, csv->stream);
}

void csv_number(struct csv *csv, const char *format, ...) {
    va_list arguments;

    begin_cell(csv);
    va_start(arguments, format);
    vfprintf(csv->stream, format, arguments);
    va_end(arguments);
}

void csv_end_row(struct csv *csv) {
    fputc('\n', csv->stream);
    csv->in_row = false;
}
