#include "lib/query/code.h"

#include <inttypes.h>
#include <string.h>

static const struct code_reader *reader_in_use;

void code_use_reader(const struct code_reader *reader) {
    reader_in_use = reader;
}

static bool is_readable(const struct address *address) {
    return reader_in_use && *address->binary == '/' && address->offset != OFFSET_UNKNOWN;
}

const char *code_function(const struct address *address) {
    return is_readable(address) ? reader_in_use->function(address) : NULL;
}

const char *code_source(const struct address *address, unsigned *ret_line) {
    return is_readable(address) ? reader_in_use->source(address, ret_line) : NULL;
}

char *code_label(const struct address *address, char out[CODE_LABEL_SIZE]) {
    const char *function = code_function(address);
    char offset[32] = "";

    if (!function && address->offset != OFFSET_UNKNOWN)
        snprintf(offset, sizeof(offset), "+0x%" PRIx64, address->offset);
    if (!*address->binary)
        snprintf(out, CODE_LABEL_SIZE, "(kernel)");
    else
        snprintf(out, CODE_LABEL_SIZE, "%s%.960s%s%s", address->in_kernel ? "(kernel, from " : "",
                 function ? function : basename(address->binary), offset, address->in_kernel ? ")" : "");
    return out;
}

char *code_source_label(const struct address *address, char out[CODE_LABEL_SIZE]) {
    unsigned line = 0;
    const char *file = code_source(address, &line);

    *out = '\0';
    if (file)
        snprintf(out, CODE_LABEL_SIZE, "%.960s:%u", basename(file), line);
    return out;
}
