/* What to call a sampled address. */
#pragma once

#include "lib/frame/samples.h"

enum {
    CODE_LABEL_SIZE = 1024
};

/*
 * Reads binaries, which only a viewer does. The strings are untrusted bytes, valid until the next call, and
 * NULL where nothing is known.
 */
struct code_reader {
    const char *(*function)(const struct address *address);
    const char *(*source)(const struct address *address, unsigned *ret_line);
};

/* For the whole process. Without one, every address is a library plus an offset. */
void code_use_reader(const struct code_reader *reader);

/* The function's name, also when the thread had entered the kernel from it; or NULL. */
const char *code_function(const struct address *address);
/* The path of the source file, or NULL. */
const char *code_source(const struct address *address, unsigned *ret_line);

/* "solve", "libm.so.6+0x1a2b", "(kernel, from write)" or "(kernel)", unescaped. Returns `out`. */
char *code_label(const struct address *address, char out[CODE_LABEL_SIZE]);
/* "solver.c:12", or else "". Returns `out`. */
char *code_source_label(const struct address *address, char out[CODE_LABEL_SIZE]);
