/* What the doctor found out, as the records that topotop prints. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "lib/base/log.h"

enum check_status {
    CHECK_OK,
    CHECK_LIMITED, /* topotop works, but measures less or less well */
    CHECK_FAILED,
    CHECK_UNKNOWN, /* another failure kept it from being tried */
};

struct findings {
    json_t *records;
    bool out_of_memory;
};

/* `remedy` may be NULL. */
void findings_add(struct findings *findings, const char *check, enum check_status status, const char *remedy,
                  const char *format, ...) PRINTF_LIKE(5, 6);

/* A JSON string of any bytes, or null for NULL and "". */
json_t *record_text(const char *raw);
