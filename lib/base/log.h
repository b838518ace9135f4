/* Diagnostics: one line each on stderr, safe for a terminal whatever the arguments hold. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

void log_notice(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
/* Both return `error`, a negative errno. log_errno() also appends its description. */
int log_error(int error, const char *format, ...) PRINTF_LIKE(2, 3);
int log_errno(int error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Sends lines to `sink` instead of stderr, for as long as a screen owns the terminal. NULL undoes it. */
void log_redirect(void (*sink)(const char *line, void *context), void *context);

/* Likewise for a daemon's log, which needs the syslog priority. Call it before there are threads that log. */
void log_route(void (*route)(int priority, const char *line));

/* Whether systemd has connected stderr to the journal. */
bool log_stderr_is_journal(void);
/* Writes an escaped line to stderr, whatever the redirection. The journal also gets its priority. */
void log_to_stderr(int priority, const char *line);

/* Why something failed, for callers that show or store the cause instead of logging it. */
struct reason {
    char text[512];
};
int reason_set(struct reason *reason, int error, const char *format, ...) PRINTF_LIKE(3, 4);
