/* The functions of one binary. It keeps no file open. */
#pragma once

#include "lib/base/names.h"
#include "tui/symbols/binary.h"

struct symbols {
    struct table segments;  /* ranges of file offsets, each with its address */
    struct table functions; /* ranges of addresses, each with its number in `names` */
    struct names names;
    uint64_t last; /* the name that was last asked for, and its C++ spelling or NULL */
    char *demangled;
};

struct symbols symbols_empty(void);
void symbols_release(struct symbols *symbols);
/* What cannot be read is left out. */
void symbols_read(struct symbols *symbols, const struct elf_file *binary);

/* From an offset in the file to the address that its symbols and lines go by. */
bool symbols_address(const struct symbols *symbols, uint64_t offset, uint64_t *ret);
/* Valid until the next call; NULL when no function holds the address. */
const char *symbols_function(struct symbols *symbols, uint64_t address);
