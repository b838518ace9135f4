/* The source lines of one binary. */
#pragma once

#include "tui/symbols/binary.h"

struct lines;

/* May take over the binary, and leave it closed. NULL when neither it nor a debug file has lines that can be
 * read. */
struct lines *lines_new(struct elf_file *binary);
void lines_free(struct lines *lines); /* accepts NULL */

/* The source file's path, which lives as long as `lines`; or NULL. */
const char *lines_find(struct lines *lines, uint64_t address, unsigned *ret_line);
