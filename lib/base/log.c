#include "lib/base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include "lib/base/text.h"

enum {
    LINE_MAX_BYTES = 2048
};

static void (*redirect_sink)(const char *line, void *context);
static void *redirect_context;
static void (*current_route)(int priority, const char *line);

void log_redirect(void (*sink)(const char *line, void *context), void *context) {
    redirect_sink = sink;
    redirect_context = context;
}

void log_route(void (*route)(int priority, const char *line)) {
    current_route = route;
}

bool log_stderr_is_journal(void) {
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[48];

    if (!stream || fstat(STDERR_FILENO, &status) < 0)
        return false;
    (void)snprintf(own, sizeof(own), "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(stream, own) == 0;
}

void log_to_stderr(int priority, const char *line) {
    /* Not through stdio, whose lock a thread that is stuck on a full pipe would keep from the others. */
    if (log_stderr_is_journal())
        (void)dprintf(STDERR_FILENO, "<%d>%s\n", priority, line);
    else
        (void)dprintf(STDERR_FILENO, "%s: %s\n", program_invocation_short_name, line);
}

PRINTF_LIKE(3, 0) static void emit(int priority, int error, const char *format, va_list arguments) {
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
    else if (current_route)
        current_route(priority, line);
    else
        log_to_stderr(priority, line);
}

void log_notice(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    emit(LOG_NOTICE, 0, format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    emit(LOG_WARNING, 0, format, arguments);
    va_end(arguments);
}

int log_error(int error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    emit(LOG_ERR, 0, format, arguments);
    va_end(arguments);
    return error;
}

int log_errno(int error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    emit(LOG_ERR, error, format, arguments);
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
