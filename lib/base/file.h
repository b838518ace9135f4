/* Small text files, as /proc and /sys have them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "lib/base/log.h"

/* Reads the file at the formatted path, without its trailing newline. -EFBIG when it does not fit. */
int file_read(char *out, size_t size, const char *path_format, ...) PRINTF_LIKE(3, 4);

/* The number after `key` at the start of a line of `text`, as in "key 12" and "key:\t12". */
int text_field_u64(const char *text, const char *key, uint64_t *ret);
