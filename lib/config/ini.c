/* One INI text, through inih. */
#include <errno.h>
#include <ini.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/config/sections.h"

/* inih says nothing of a header until a key follows it, so one is slipped in. No text can hold this key. */
#define HEADER_KEY "\x01"

struct parser {
    struct config *config;
    const char *rest;
    const char *end;
    unsigned lines_read;
    struct config_origin origin; /* of the line that inih has */
    bool after_header;
    size_t section; /* a position, or SIZE_MAX */
    int error;
    struct reason *why;
};

static int check_line(struct parser *parser, const char *line, size_t length) {
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line[i] < ' ' && line[i] != '\t')
            return config_error(parser->why, parser->origin,
                                "control character 0x%02x; save the file as UTF-8, with LF or CRLF line ends",
                                (unsigned)line[i]);
    return 0;
}

/* A backslash at the end of a line continues it, as in systemd's files. */
static int join_lines(struct parser *parser, char *out, size_t size) {
    size_t used = 0;

    for (bool continued = true; continued && parser->rest < parser->end;) {
        const char *line = parser->rest;
        const char *newline = memchr(line, '\n', (size_t)(parser->end - line));
        size_t length = (size_t)((newline ? newline : parser->end) - line);

        parser->rest = newline ? newline + 1 : parser->end;
        parser->lines_read++;
        while (length > 0 && line[length - 1] && strchr(" \t\r", line[length - 1]))
            length--;
        if (check_line(parser, line, length) < 0)
            return -EINVAL;
        if (used + length >= size)
            return config_error(parser->why, parser->origin, "the line passes the limit of %d bytes",
                                CONFIG_LINE_MAX);
        *(char *)mempcpy(out + used, line, length) = '\0';
        used += length;
        continued = length > 0 && out[used - 1] == '\\' && !strchr("#;", out[strspn(out, " \t")]);
        if (continued)
            out[used - 1] = ' ';
    }
    return 0;
}

static int check_header(struct parser *parser, const char *header) {
    size_t length = strcspn(header + 1, "]");
    const char *after = header + 1 + length;

    if (*after != ']')
        return config_error(parser->why, parser->origin, "the section's header lacks its ]");
    if (length > CONFIG_HEADER_MAX)
        return config_error(parser->why, parser->origin, "the section's header passes the limit of %d bytes",
                            CONFIG_HEADER_MAX);
    after += 1 + strspn(after + 1, " \t");
    if (*after && *after != '#' && *after != ';')
        return config_error(parser->why, parser->origin, "unexpected '%s' after the section's header", after);
    return 0;
}

static char *next_line(char *out, int size, void *context) {
    struct parser *parser = context;

    if (parser->after_header) {
        parser->after_header = false;
        return memcpy(out, HEADER_KEY "=", sizeof(HEADER_KEY "="));
    }
    if (parser->rest == parser->end)
        return NULL;
    parser->origin.line = parser->lines_read + 1;
    parser->error = join_lines(parser, out, (size_t)size);
    if (parser->error < 0)
        return NULL;
    const char *start = out + strspn(out, " \t");
    parser->after_header = *start == '[';
    if (parser->after_header)
        parser->error = check_header(parser, start);
    return parser->error < 0 ? NULL : out;
}

static int take_entry(void *context, const char *header, const char *key, const char *value) {
    struct parser *parser = context;
    char copy[CONFIG_HEADER_MAX + 1];

    if (strcmp(key, HEADER_KEY) == 0) {
        snprintf(copy, sizeof(copy), "%s", header);
        parser->error =
            config_open_section(parser->config, copy, parser->origin, &parser->section, parser->why);
    } else if (parser->section == SIZE_MAX) {
        parser->error = config_error(parser->why, parser->origin, "'%s' comes before any [section]", key);
    } else {
        parser->error =
            config_add_entry(parser->config, parser->section, key, value, parser->origin, parser->why);
    }
    return parser->error >= 0;
}

int config_read_text(struct config *config, const char *label, const char *text, size_t size,
                     struct reason *why) {
    static const char byte_order_mark[3] = "\xef\xbb\xbf";
    struct parser parser = { .config = config,
                             .rest = text,
                             .end = text + size,
                             .origin.file = config_keep(config, label),
                             .section = SIZE_MAX,
                             .why = why };

    if (!parser.origin.file)
        return reason_set(why, -ENOMEM, "out of memory");
    if (size >= sizeof(byte_order_mark) && memcmp(text, byte_order_mark, sizeof(byte_order_mark)) == 0)
        parser.rest += sizeof(byte_order_mark);
    /* Indented lines are keys too, and cgroup paths keep their semicolons. */
    ini_allow_multiline = false;
    ini_allow_inline_comments = false;
    ini_stop_on_first_error = true;
    ini_use_stack = false;
    ini_initial_alloc = CONFIG_LINE_MAX + 1;

    int failed_line = ini_parse_stream(next_line, &parser, take_entry, &parser);
    if (parser.error < 0 || failed_line == 0)
        return parser.error;
    return failed_line < 0 ? reason_set(why, -ENOMEM, "out of memory")
                           : config_error(why, parser.origin, "expected KEY = VALUE, [SECTION] or # comment");
}
