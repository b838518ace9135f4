#include "daemon/doctor/findings.h"

#include <stdarg.h>

#include "lib/base/text.h"

enum {
    TEXT_BYTES = 4096
};

json_t *record_text(const char *raw) {
    char escaped[TEXT_ESCAPED_SIZE(TEXT_BYTES)];
    return raw && *raw ? json_string(text_escape(raw, TEXT_UNICODE, escaped, sizeof(escaped))) : json_null();
}

void findings_add(struct findings *findings, const char *check, enum check_status status, const char *remedy,
                  const char *format, ...) {
    static const char *const names[] = {
        [CHECK_OK] = "ok", [CHECK_LIMITED] = "limited", [CHECK_FAILED] = "failed", [CHECK_UNKNOWN] = "unknown"
    };
    char finding[TEXT_BYTES];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(finding, sizeof(finding), format, arguments);
    va_end(arguments);
    json_t *record = json_pack("{ss ss so so}", "check", check, "status", names[status], "finding",
                               record_text(finding), "remedy", record_text(remedy));
    findings->out_of_memory |= json_array_append_new(findings->records, record) < 0;
}
