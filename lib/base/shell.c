#include "lib/base/shell.h"

#include <stdbool.h>
#include <string.h>

static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@,";

static bool fits_single_quotes(const char *raw) {
    for (const unsigned char *c = (const unsigned char *)raw; *c; c++) {
        /* Even there, fish lets a backslash escape another one, or the closing quote. */
        if (*c < ' ' || *c > '~' || *c == '\'' || (*c == '\\' && (c[1] == '\\' || c[1] == '\0')))
            return false;
    }
    return true;
}

void shell_write_word(const char *raw, FILE *out) {
    if (*raw && raw[strspn(raw, plain)] == '\0') {
        fputs(raw, out);
        return;
    }
    if (fits_single_quotes(raw)) {
        fprintf(out, "'%s'", raw);
        return;
    }
    fputs("$'", out);
    for (const char *c = raw; *c; c++) {
        if (strchr(plain, *c))
            fputc(*c, out);
        else
            fprintf(out, "\\%03o", (unsigned char)*c);
    }
    fputc('\'', out);
}
