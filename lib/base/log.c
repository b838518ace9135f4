#include "lib/base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"

enum {
    LINE_MAX_BYTES = 2048
};

static void (*redirect_sink)(const char *line, void *context);
static void *redirect_context;

void log_redirect(void (*sink)(const char *line, void *context), void *context) {
    redirect_sink = sink;
    redirect_context = context;
}

PRINTF_LIKE(2, 0) static void emit(int error, const char *format, va_list arguments) {
    char raw[LINE_MAX_BYTES];
    char line[TEXT_ESCAPED_SIZE(LINE_MAX_BYTES)];

    (void)vsnprintf(raw, sizeof(raw), format, arguments);
    if (error != 0) {
        size_t used = strlen(raw);
        (void)snprintf(raw + used, sizeof(raw) - used, ": %s", strerror(-error));
    }
    text_escape(raw, TEXT_TERMINAL, line, sizeof(line));
    if (redirect_sink)
        redirect_sink(line, redirect_context);
    else
        (void)fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}

void log_notice(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    emit(0, format, arguments);
    va_end(arguments);
}

int log_error(int error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    emit(0, format, arguments);
    va_end(arguments);
    return error;
}

int log_errno(int error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    emit(error, format, arguments);
    va_end(arguments);
    return error;
}

int reason_set(struct reason *reason, int error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason->text, sizeof(reason->text), format, arguments);
    va_end(arguments);
    return error;
}
