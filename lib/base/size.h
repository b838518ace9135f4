/* Sizes in bytes, as people type them. */
#pragma once

#include <stdint.h>

/* Reads "500K", "1.5 GiB" or "4096". K, M, G and T are powers of 1024, with or without "B" or "iB". */
int size_parse(const char *text, uint64_t *ret);
